"""Hold out one block of one subject at a time: a run, a night, a stretch of time."""

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split, leave_blocks_out
from mixedwood.errors import InputError, listing
from mixedwood.evaluation.splitters import Splitter, has_one_block_a_class


class ByBlock(Splitter):
    name = "block"
    explanation = (
        "Each block of a subject's cases, such as a run or a night, was held out in turn, and predicted by a model "
        "that was built without it."
    )
    evens_shares = True
    optimism_note = "With blocks held out it also counts the difference between blocks"

    def check(self, cohort: Cohort) -> None:
        super().check(cohort)
        if not len(cohort.blocks):
            raise InputError("hold_out is 'block', but the data has no blocks. Give a block column, or use 'case'.")
        alone = [name for one, name in enumerate(cohort.subjects) if len(set(cohort.blocks[cohort.span(one)])) == 1]
        if alone:
            raise InputError(
                f"Holding out a block leaves nothing to train on for a subject with a single block: "
                f"{listing(alone)}. Divide their segments into more blocks, or set hold_out to 'case'."
            )
        if has_one_block_a_class(cohort):
            raise InputError(
                "Each class is a single block, so holding it out leaves none of it to train on, and nothing can tell "
                "the state from the recording. Record each state more than once, or with several people set hold_out "
                "to 'subject'."
            )
        if not any(split.has_own_cases(cohort) for one in cohort.everyone for split in leave_blocks_out(cohort, one)):
            raise InputError(
                "Holding out a block leaves nothing to train on, since a subject's other blocks have other classes, "
                "are identical copies of it, or share its samples. Remove any copies, and make blocks that each class "
                "comes back in."
            )

    def splits(self, cohort: Cohort) -> list[Split]:
        return [split for subject in cohort.everyone for split in leave_blocks_out(cohort, subject)]
