"""`global`: one forest on all subjects' cases."""

from dataclasses import dataclass

from mixedwood.strategies.base.forest_method import ForestMethod


@dataclass(frozen=True, kw_only=True)
class Global(ForestMethod):
    name = "global"
    version = 1
    pooled = True
