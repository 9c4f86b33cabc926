"""What the report says of a method. The words are the method's own, or else follow from its options."""

from collections.abc import Mapping
from dataclasses import fields
from typing import NamedTuple

from mixedwood.data.words import counted, in_words
from mixedwood.selection.options import Boosting, describe_boosting
from mixedwood.strategies import Mixing
from mixedwood.strategies.base.method import Method, Wrapper

# These are told in words, or say nothing to a reader.
TOLD_OPTIONS = {"strategy", "code", "select", "adapt", "max_donors", "max_alpha", "alpha_step"}


class Description(NamedTuple):
    title: str
    explanation: str
    limits: str  # what tells it from other restrictions of the same strategy
    settings: str  # all those that it runs with
    references: tuple[str, ...]
    searches: bool  # for the best donors and α


def _innermost(method: Method) -> Method:
    return _innermost(method.inner) if isinstance(method, Wrapper) else method


def _shown(value: object) -> str:
    if not isinstance(value, list | tuple):
        return f"{value:g}" if isinstance(value, float) else str(value).replace("_first", " first")
    is_band = len(value) == 2 and all(isinstance(one, float) for one in value)
    return "–".join(map(_shown, value)) if is_band else in_words(map(_shown, value), len(value))


def _settings(method: Method, inner: Method, with_defaults: bool) -> str:
    options, parts = method.options(), []
    if isinstance(inner, Mixing):
        if most := inner.options().get("max_donors"):
            parts.append(f"up to {counted(most, 'donor')}")
        parts.append(f"α from 0 to {inner.max_alpha:g} by {inner.options()['alpha_step']:g}")
    defaults = {option.name: option.default for option in fields(inner)}
    for key, value in options.items():
        if key not in TOLD_OPTIONS and value is not None and (with_defaults or value != defaults.get(key)):
            label = "on the features" if key == "features" else f"{key.replace('_', ' ')}:"
            parts.append(f"{label} {_shown(value)}{' Hz' * (key in ('band', 'bands'))}")
    if selection := options.get("select"):
        kept = f"on up to {counted(selection['n_features_to_select'], 'feature')}, picked by boosting in each fold"
        boosting = Boosting(**{key: value for key, value in selection.items() if key != "fit_to"})
        whose = "everyone's" if selection["fit_to"] == "everyone" else "the subject's"
        parts.append(f"from {whose} training cases, {describe_boosting(boosting)}" if with_defaults else kept)
    if method.adapts:
        parts.append("adapting to each block from its unlabelled cases")
    return ", ".join(parts)


def describe_method(method: Method) -> Description:
    inner = _innermost(method)
    searches = isinstance(inner, Mixing)
    # A subclass is another method, so it does not inherit the words.
    words = vars(type(inner))
    kind = "search for donors" if searches else "classifier"
    return Description(
        title=words.get("title", f"custom {kind}") + (", adapting" if method.adapts else ""),
        explanation=words.get("explanation", f"a {kind} that was supplied with the study"),
        limits=_settings(method, inner, with_defaults=False),
        settings=_settings(method, inner, with_defaults=True),
        references=(*words.get("references", ()), *(["rosa"] if "select" in method.options() else [])),
        searches=searches,
    )


def by_explanation(methods: Mapping[str, Method]) -> list[dict[str, Description]]:
    """Restrictions of one strategy come together, so that it is explained once."""
    groups: dict[str, dict[str, Description]] = {}
    for name, method in methods.items():
        description = describe_method(method)
        groups.setdefault(description.explanation, {})[name] = description
    return list(groups.values())
