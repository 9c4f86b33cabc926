"""Make a method from a restriction, as a config gives it."""

from collections.abc import Iterable, Mapping

from mixedwood.data.validation import validate
from mixedwood.errors import InputError, check_known, listing
from mixedwood.strategies import STRATEGIES, Strategy, option_names


def make_strategy(options: object) -> Strategy:
    """A checked strategy from a restriction as a config gives it, such as {"strategy": "ranked"}."""
    every_option = option_names(*STRATEGIES.values())
    if not isinstance(options, Mapping) or "strategy" not in options:
        check_known("key", options if isinstance(options, Mapping) else [], ["strategy", *every_option])
        raise InputError("a restriction needs a strategy, as in {strategy: ranked}.")
    name = str(options["strategy"])
    check_known("strategy", [name], STRATEGIES)
    for key in (key for key in options if key in every_option and key not in option_names(STRATEGIES[name])):
        takers = [other for other, strategy in STRATEGIES.items() if key in option_names(strategy)]
        raise InputError(f"unknown key {key!r} for the strategy {name!r}. It goes with {listing(takers)}.")
    check_known("key", options, ["strategy", *option_names(STRATEGIES[name])])
    given = {key: value for key, value in options.items() if key != "strategy"}
    if isinstance(given.get("donors"), Iterable) and not isinstance(given["donors"], str | Mapping):
        given["donors"] = sorted(set(map(str, given["donors"])))
    return validate(STRATEGIES[name], given)
