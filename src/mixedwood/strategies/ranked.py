"""`ranked`, Klaschka's F-strategy: the first one, two, ... subjects by score."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Lt

from mixedwood.strategies import Mixing, group
from mixedwood.strategies.base.search import Proposals, Recipient

GOLDEN_SECTION = (5**0.5 - 1) / 2


@dataclass(frozen=True, kw_only=True)
class Ranked(Mixing):
    name = "ranked"
    title = "ranked donors"
    explanation = (
        "Klaschka's F-strategy, which mixes the subject's own random forest with one grown on the first few donors, "
        "ranked by how well their forests predict other people"
    )
    references = ("breiman2001", "klaschka2011")
    version = 1
    needs_scores = True
    max_donors: Annotated[int, Ge(1)] = 9
    base: Annotated[float, Gt(0), Lt(1)] = GOLDEN_SECTION
    donor_order: Literal["best_first", "worst_first"] = "best_first"

    def propose(self, recipient: Recipient) -> Proposals:
        order = recipient.by_score(self.base, self.donor_order == "best_first")[: self.max_donors]
        yield [group(order[: count + 1]) for count in range(len(order))]
