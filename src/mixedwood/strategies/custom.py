"""`custom`: a user's own scikit-learn classifier or `Mixing` strategy, with no edit to mixedwood."""

import re
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from inspect import isclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import softmax

from mixedwood.data.cohort import Cohort
from mixedwood.data.groups import class_weights
from mixedwood.data.splits import Split
from mixedwood.data.validation import validate
from mixedwood.data.views import Views
from mixedwood.errors import InputError, check_known
from mixedwood.forest.task import Task
from mixedwood.io.files import checksum, content_checksum
from mixedwood.io.user_code import load_object, source_files, typed
from mixedwood.parallel.costs import Effort
from mixedwood.parallel.workers import Workers
from mixedwood.strategies.base.costs import Work, fitting_effort
from mixedwood.strategies.base.method import FitTo, Method, Model, Prediction, Wrapper
from mixedwood.strategies.base.split_by_split import InBatches

Input = Literal["features", "epochs"]
SLOW_FIT = 50  # plain ones; nothing is known of the classifier, so its job allows for a slow one
# The parameters by which scikit-learn's classifiers, and imbalanced-learn's samplers, weigh the classes.
WEIGHS_CLASSES = re.compile("(class_weight|priors|class_prior|sampling_strategy)$")


@contextmanager
def _naming_faults_of(factory: object) -> Iterator[None]:
    """Turn a fault in the user's code into one line that says where it arose."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        where = traceback.extract_tb(error.__traceback__)[-1]
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise InputError(
            f"the factory {factory!r} failed with {cause} ({where.filename}, line {where.lineno})"
        ) from error


class _Factory(NamedTuple):
    """It travels to Dask workers by name, and each loads the code for itself."""

    reference: Any  # "module:name", or in Python the object itself
    arguments: dict[str, Any]
    folder: Path

    def load(self) -> Any:
        return load_object(self.reference, self.folder) if isinstance(self.reference, str) else self.reference

    def make(self) -> Any:
        found = self.load()
        if isclass(found) and issubclass(found, Method):
            return found.from_options(self.arguments)
        if callable(found):
            return found(**typed(self.arguments))
        check_known("key", self.arguments, [], "the factory is no function")
        return found


def _balance(classifier: Any, counts: np.ndarray) -> dict[str, np.ndarray]:
    """Make every class count alike, unless the user has weighed them. Gives any weights for its probabilities."""
    settings = {name: value for name, value in classifier.get_params().items() if WEIGHS_CLASSES.search(name)}
    if any(value is not None for value in settings.values()):
        return {}
    if hasattr(classifier, "predict_proba"):
        return {"class_weights": class_weights(counts)}
    classifier.set_params(**{name: "balanced" for name in settings if name.endswith("class_weight")})
    return {}


@dataclass(frozen=True, kw_only=True)
class _ScikitLearn(InBatches, Method):
    """A new clone of the user's classifier for each split."""

    factory: _Factory
    fit_to: FitTo
    input: Input
    version = 2

    def _fit(self, cohort: Cohort, cases: np.ndarray) -> Model:
        from sklearn.base import clone
        from sklearn.dummy import DummyClassifier

        classes, labels = np.array(cohort.classes), cohort.labels[cases]
        if len(np.unique(labels)) < 2:  # most classifiers refuse that
            labels = labels if len(labels) else np.arange(len(classes))
            return Model({"classes": classes}, estimator=DummyClassifier().fit(labels[:, None], classes[labels]))
        classifier = clone(self.factory.make())
        # A cell is a pure function of its recipe.
        unseeded = [
            name for name, value in classifier.get_params().items() if name.endswith("random_state") and value is None
        ]
        classifier.set_params(**dict.fromkeys(unseeded, 0))
        arrays = {"classes": classes}
        if cohort.balanced:
            arrays |= _balance(classifier, np.bincount(labels, minlength=len(classes)))
        return Model(arrays, estimator=classifier.fit(cohort.view(self.input, cases), classes[labels]))

    def models(self, cohort: Cohort, splits: Sequence[Split]) -> Iterator[Model]:
        subjects = cohort.everyone if self.fit_to == "everyone" else None
        return (self._fit(cohort, split.training_cases(cohort, subjects)) for split in splits)

    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        return list(self.models(task.cohort, splits))  # here, since Dask may be unable to send a user's class

    def fit_newcomer(self, task: Task) -> Model | None:
        return self._fit(task.cohort, task.cohort.cases(task.cohort.everyone)) if self.fit_to == "everyone" else None

    def votes(self, model: Model, cases: Views, workers: Workers) -> np.ndarray:
        classes, classifier, features = model.arrays["classes"], model.estimator, cases.read(self.input)
        is_predicted = np.asarray(classifier.predict(features))[:, None] == classes
        known = np.asarray(getattr(classifier, "classes_", []))[:, None] == classes
        if hasattr(classifier, "predict_proba"):
            probabilities = classifier.predict_proba(features) @ known * model.arrays.get("class_weights", 1)
            # A tie goes the way that the classifier would have it. Tiny probabilities keep their order, for the AUC.
            return probabilities * (1 + 1e-12 * is_predicted)
        margins = classifier.decision_function(features) if hasattr(classifier, "decision_function") else None
        if margins is not None and margins.ndim == 1:
            margins = np.column_stack([-margins, margins])
        if margins is None or margins.shape[1] != len(known):
            return is_predicted.astype(float)
        # Margins are no probabilities, so they only put the cases in order.
        return is_predicted + 1e-6 * softmax(margins, axis=1) @ known

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        work = Work(everyone=SLOW_FIT) if self.fit_to == "everyone" else Work(own=SLOW_FIT)
        return fitting_effort(cohort, splits, self.input, work)


class Custom(Wrapper):
    """Its options are `factory`, for a classifier `fit_to` and `input`, and the factory's own arguments."""

    name = "custom"

    def __init__(self, factory: _Factory, fit_to: str | None, view: str | None) -> None:
        made = factory.make()
        self.factory, self.fit_to, self.input = factory, fit_to, view
        if isinstance(made, Method):
            if fit_to or view:
                key = "fit_to" if fit_to else "input"
                raise InputError(f"{key} goes with a scikit-learn classifier, not with a strategy.")
            super().__init__(made)
        elif hasattr(made, "fit") and hasattr(made, "predict"):
            self.fit_to = fit_to or "subject"
            whom: FitTo = validate(FitTo, self.fit_to, "fit_to")
            super().__init__(
                _ScikitLearn(factory=factory, fit_to=whom, input=validate(Input, view or "features", "input"))
            )
            self.views = ("epochs",) if view == "epochs" else ("features",)
            self.needs_own_cases, self.borrows = self.fit_to == "subject", self.fit_to == "everyone"
        else:
            raise InputError(f"the factory gave {made!r}, which is no scikit-learn classifier and no strategy.")
        self.files: dict[str, Path] = {}
        if isinstance(factory.reference, str):
            module_name = factory.reference.partition(":")[0]
            self.files = source_files(module_name, getattr(factory.load(), "__module__", module_name))
        self.code = checksum({name: content_checksum(file) for name, file in self.files.items()})

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Method:
        arguments = dict(options)
        if "factory" not in arguments:
            raise InputError('factory: this key is required, as in factory: "my_methods:make".')
        reference, fit_to, code = arguments.pop("factory"), arguments.pop("fit_to", None), arguments.pop("code", None)
        view = arguments.pop("input", None)
        with _naming_faults_of(reference):
            method = cls(_Factory(reference, arguments, Path.cwd()), fit_to, view)
        if code not in (None, method.code):
            raise InputError(f"the code of {reference!r} has changed since the run began. Run again.")
        return method

    def options(self) -> dict[str, Any]:
        own = {key: value for key, value in {"fit_to": self.fit_to, "input": self.input}.items() if value}
        given = {"factory": self.factory.reference, **own, **self.factory.arguments}
        return {"strategy": self.name, **given, "code": self.code}

    def input_files(self) -> list[Path]:
        return list(self.files.values())

    def predict(self, task: Task, splits: Sequence[Split]) -> list[Prediction]:
        with _naming_faults_of(self.factory.reference):
            return self.inner.predict(task, splits)

    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        with _naming_faults_of(self.factory.reference):
            return self.inner.fit(task, splits)

    def fit_newcomer(self, task: Task) -> Model | None:
        with _naming_faults_of(self.factory.reference):
            return self.inner.fit_newcomer(task)

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        with _naming_faults_of(self.factory.reference):
            return self.inner.effort(cohort, splits)
