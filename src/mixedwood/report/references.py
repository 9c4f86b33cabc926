"""The works that the methods paragraph cites."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files


@cache
def _entries() -> dict[str, str]:
    """BibTeX, by key. In that file, each field and each closing brace has a line of its own."""
    text = files("mixedwood.report").joinpath("templates/references.bib").read_text(encoding="utf-8")
    return {key: entry for entry, key in re.findall(r"(?ms)^(@\w+\{(\w+),.*?^\})", text)}


def bibtex(keys: Iterable[str]) -> str:
    """A user's method may cite a key of their own bibliography, which is then left to them."""
    return "\n".join(f"{_entries()[key]}\n" for key in keys if key in _entries())


def reference_text(key: str) -> str:
    if key not in _entries():
        return key
    fields = dict(re.findall(r"(?m)^ +(\w+) = \{(.*)\},$", _entries()[key]))
    authors = fields["author"].replace(" and others", " et al").replace(" and ", "; ")
    year = f" ({fields['year']})" if "year" in fields else ""
    places = ["journal", "booktitle", "publisher", "school", "howpublished", "volume", "pages"]
    place = ", ".join(fields[name] for name in places if name in fields)
    return re.sub("[{}]", "", f"{authors}{year}. {fields['title']}. {place}.").replace("--", "–").replace("..", ".")
