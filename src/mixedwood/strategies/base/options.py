"""Make a method from a restriction, as a user gives it."""

from collections.abc import Mapping
from typing import Any

from mixedwood.data.validation import validate
from mixedwood.errors import InputError, check_known, listing
from mixedwood.strategies.base.method import METHODS, Method, option_names


def _refuse_unknown_options(name: str, options: Mapping[str, Any]) -> None:
    known = ["strategy", *option_names(METHODS[name])]
    for key in options:
        if key in known:
            continue
        takers = [other for other, method in METHODS.items() if key in option_names(method)]
        if takers:
            raise InputError(f"unknown key {key!r} for the strategy {name!r}. It goes with {listing(takers)}.")
        check_known("key", [key], known)


def make_method(options: object) -> Method:
    """A checked method from a restriction such as {"strategy": "ranked", "max_donors": 3}."""
    if not isinstance(options, Mapping) or "strategy" not in options:
        keys = options if isinstance(options, Mapping) else []
        check_known("key", keys, ["strategy", *option_names(*METHODS.values())])
        raise InputError("a restriction needs a strategy, as in {strategy: ranked}.")
    name = str(options["strategy"])
    if name not in METHODS:
        check_known("strategy", [name], METHODS)
    _refuse_unknown_options(name, options)
    given = {key: value for key, value in options.items() if key != "strategy"}
    return validate(METHODS[name], METHODS[name].tidy_options(given))
