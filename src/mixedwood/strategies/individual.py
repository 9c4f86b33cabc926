"""`individual`: the subject's own forest, which borrows nothing."""

from dataclasses import dataclass

from mixedwood.strategies.base.forest_method import ForestMethod


@dataclass(frozen=True, kw_only=True)
class Individual(ForestMethod):
    name = "individual"
    title = "own forest"
    explanation = "a random forest grown on the subject's own cases alone"
    references = ("breiman2001",)
    version = 1
    is_baseline = True
