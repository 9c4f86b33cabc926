"""How numbers, lists and problems are put into words, on the page and in the files for a paper."""

from collections.abc import Iterable

import numpy as np

from mixedwood.data.words import counted, in_words
from mixedwood.evaluation.metrics import Metric
from mixedwood.selection.options import DESCRIPTIONS
from mixedwood.study.study import Study

MISSING = "–"
LONGEST_TITLE = 60  # letters


def number(value: float, style: str) -> str:
    if not np.isfinite(value):
        return MISSING
    text = format(value, style)
    is_zero = not text.strip("+-0.%")
    return text.lstrip("+-") if is_zero else text.replace("-", "−")


def percent(share: float) -> str:
    return number(share, ".1%")


def points(difference: float, style: str = "+.1f") -> str:
    """Write a difference in percentage points."""
    return number(100 * difference, style)


def percent_range(lower: float, upper: float) -> str:
    return f"{points(lower, '.1f')} to {percent(upper)}" if np.isfinite(lower) else MISSING


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else number(value, ".3f")


def change(difference: float, unit: str = " points") -> str:
    """A difference in words, so that no reader has to remember which sign is good."""
    size = points(abs(difference), ".1f")
    if size in (MISSING, "0.0"):
        return size if size == MISSING else f"0.0{unit} higher" if unit else "0.0"
    return f"{size}{unit} {'lower' if difference < 0 else 'higher'}"


def change_range(lower: float, upper: float) -> str:
    if not np.isfinite(lower):
        return MISSING
    if lower < 0 < upper:
        return f"{change(lower, '')} to {change(upper, '')}"
    near, far = sorted([lower, upper], key=abs)
    return f"{points(abs(near), '.1f')} to {change(far, '')}"


def span_of(shares: Iterable[float]) -> str:
    """The least and the most of some differences, in points."""
    ordered = sorted(shares)
    return " to ".join(dict.fromkeys(points(share, ".1f") for share in (ordered[0], ordered[-1])))


def in_how_many(count: int, problems: int) -> str:
    """Words to end a claim with, which a study of one problem does without."""
    if problems == 1:
        return ""
    if count == problems:
        return " in both problems" if count == 2 else f" in all {count} problems"
    return f" in {count} of {problems} problems" if count else " in any problem"


def studied_classes(study: Study) -> list[str]:
    """The data may have others, which are in no problem."""
    return [name for name in study.segments.classes if any(name in classes for classes in study.problems.values())]


def study_title(study: Study) -> str:
    if study.parts:
        return f"{counted(len(study.config.restrictions), 'method')} on {counted(len(study.parts), 'data set')}"
    if not study.problems:
        return "Feature selection for AdaBoost"
    classes = studied_classes(study)
    names = in_words(classes)
    return f"Telling apart {names if len(names) <= LONGEST_TITLE else counted(len(classes), 'class')}"


def problem_title(study: Study, problem: str) -> str:
    """A problem is called by its classes, where they are few and tell it from the other problems."""
    classes = study.problems[problem]
    title = " vs ".join(classes)
    if len(title) <= LONGEST_TITLE and list(study.problems.values()).count(classes) == 1:
        return title
    return f"{problem.replace('_', ' ')} ({len(classes)} classes)"


def selection_title(study: Study, name: str) -> str:
    kind = "simulated table" if study.selections[name].simulated else "table"
    return kind if name in kind.split() else f"{kind} “{name.replace('_', ' ')}”"


def protocol_title(protocol: str) -> str:
    description = DESCRIPTIONS[protocol]
    return description[0].upper() + description[1:]


def source_of(study: Study) -> str:
    if study.config.data is None:
        return "Simulated data"
    return (
        f"{'Simulated data' if study.segments.simulated else 'Data'}: {study.dataset or study.config.data.source.name}"
    )


def caption(study: Study) -> str:
    """What every table and figure must say about its numbers."""
    held_out = dict.fromkeys(design.splitter.name for design in study.designs.values())
    return f"{source_of(study)}. Held out by {in_words(held_out, last='or')}."


def error_axis(metric: Metric) -> str:
    return f"{metric.title.capitalize()} (%)"
