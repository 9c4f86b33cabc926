"""Per-subject EEG classification studies with mixed random forests."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mixedwood.api import jackknife
    from mixedwood.estimators import ForestClassifier, MixedForestClassifier
    from mixedwood.selector import AdaBoostSelector

__version__ = "0.2.0"
__all__ = ["AdaBoostSelector", "ForestClassifier", "MixedForestClassifier", "jackknife"]

# Imported on first use: scikit-learn takes a second to load, which no cell job should pay.
_HOMES = {
    "AdaBoostSelector": "selector",
    "ForestClassifier": "estimators",
    "MixedForestClassifier": "estimators",
    "jackknife": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mixedwood' has no attribute {name!r}")
    return getattr(import_module(f"mixedwood.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
