"""Hold out one block of one subject at a time: a run, a night, a stretch of time."""

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split, leave_one_block_out
from mixedwood.errors import InputError, listing
from mixedwood.evaluation.splitters import Splitter


class ByBlock(Splitter):
    name = "block"
    explanation = (
        "Each block of a subject's cases, such as a run or a night, was held out in turn, and predicted by a model "
        "that was built without it."
    )
    optimism_note = "With blocks held out it also counts the difference between blocks"

    def splits(self, cohort: Cohort) -> list[Split]:
        if not len(cohort.blocks):
            raise InputError("hold_out is 'block', but the data has no blocks. Give a block column, or use 'case'.")
        splits, with_one_block = [], []
        for subject, name in enumerate(cohort.subjects):
            own_splits = leave_one_block_out(cohort, subject)
            if len(own_splits) == 1:
                with_one_block.append(name)
            splits += own_splits
        if with_one_block:
            raise InputError(
                f"Holding out a block leaves nothing to train on for a subject with a single block: "
                f"{listing(with_one_block)}. Divide their segments into more blocks, or set hold_out to 'case'."
            )
        return splits
