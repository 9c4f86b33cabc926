"""`global`: one forest on all subjects' cases."""

from dataclasses import dataclass

from mixedwood.data.splits import Split
from mixedwood.forest.task import Task
from mixedwood.strategies.base.forest_method import ForestMethod
from mixedwood.strategies.base.method import Model


@dataclass(frozen=True, kw_only=True)
class Global(ForestMethod):
    name = "global"
    title = "one forest for all"
    explanation = "one random forest grown on all subjects' cases"
    references = ("breiman2001",)
    version = 1
    pooled = True
    needs_own_cases = False
    borrows = True

    def fit_newcomer(self, task: Task) -> Model:
        """Everyone has the same model."""
        [model] = self.fit(task, [Split.with_all_cases(0)])
        return model
