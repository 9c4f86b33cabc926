"""`stepwise`: a forward search, which each time adds the donor with the fewest inner errors."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge

from mixedwood.strategies import Mixing, group
from mixedwood.strategies.base.search import Proposals, Recipient


@dataclass(frozen=True, kw_only=True)
class Stepwise(Mixing):
    name = "stepwise"
    title = "stepwise donors"
    explanation = "the subject's own random forest, mixed with one grown on donors who are added one at a time"
    references = ("breiman2001", "klaschka2011")
    version = 1
    max_donors: Annotated[int, Ge(1)] | None = None

    def propose(self, recipient: Recipient) -> Proposals:
        chosen: list[int] = []
        rest = list(recipient.others.values())
        while rest and len(chosen) != self.max_donors:
            errors = yield [group([*chosen, donor]) for donor in rest]
            best = errors.index(min(errors))
            chosen.append(rest.pop(best))
