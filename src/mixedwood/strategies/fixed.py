"""`fixed`: the donors are the named subjects, less the recipient."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from annotated_types import MinLen

from mixedwood.errors import check_known
from mixedwood.strategies import Mixing, group
from mixedwood.strategies.base.method import Method
from mixedwood.strategies.base.search import Proposals, Recipient


@dataclass(frozen=True, kw_only=True)
class Fixed(Mixing):
    name = "fixed"
    title = "fixed donors"
    explanation = "the subject's own random forest, mixed with one grown on donors who were named beforehand"
    references = ("breiman2001", "klaschka2011")
    version = 1
    donors: Annotated[tuple[str, ...], MinLen(1)]

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Method:
        donors = options.get("donors")
        if isinstance(donors, Iterable) and not isinstance(donors, str | Mapping):
            options = {**options, "donors": sorted(set(map(str, donors)))}
        return super().from_options(options)

    def check(self, subjects: list[str], place: str = "") -> None:
        check_known("donor", self.donors, subjects, place)

    def propose(self, recipient: Recipient) -> Proposals:
        yield [group(number for name, number in recipient.others.items() if name in self.donors)]
