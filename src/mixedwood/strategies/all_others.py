"""`all_others`: the donors' forest is grown on everyone else."""

from dataclasses import dataclass

from mixedwood.strategies import Mixing, group
from mixedwood.strategies.base.search import Proposals, Recipient


@dataclass(frozen=True, kw_only=True)
class AllOthers(Mixing):
    name = "all_others"
    title = "all others as donors"
    explanation = "the subject's own random forest, mixed with one grown on all the other subjects"
    references = ("breiman2001", "klaschka2011")
    version = 1

    def propose(self, recipient: Recipient) -> Proposals:
        yield [group(recipient.others.values())]
