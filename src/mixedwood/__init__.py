"""Per-subject EEG classification studies with mixed random forests."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mixedwood.estimators.adaboost import AdaBoostSelector
    from mixedwood.estimators.ensemble import EnsembleClassifier
    from mixedwood.estimators.forest import ForestClassifier
    from mixedwood.estimators.jackknifing import jackknife
    from mixedwood.estimators.mixed_forest import MixedForestClassifier
    from mixedwood.estimators.saved_model import load_model

__version__ = "0.8.0"
__all__ = [
    "AdaBoostSelector",
    "EnsembleClassifier",
    "ForestClassifier",
    "MixedForestClassifier",
    "jackknife",
    "load_model",
]

# Imported on first use: scikit-learn takes a second to load, which no cell job should pay.
_HOMES = {
    "AdaBoostSelector": "estimators.adaboost",
    "EnsembleClassifier": "estimators.ensemble",
    "ForestClassifier": "estimators.forest",
    "MixedForestClassifier": "estimators.mixed_forest",
    "jackknife": "estimators.jackknifing",
    "load_model": "estimators.saved_model",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mixedwood' has no attribute {name!r}")
    return getattr(import_module(f"mixedwood.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
