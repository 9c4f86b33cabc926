import numpy as np
import samples

from mixedwood.evaluation.splitters.block import ByBlock
from mixedwood.forest import forests as module
from mixedwood.forest.forests import Forests
from mixedwood.forest.identity import LeftOut
from mixedwood.forest.task import Task
from mixedwood.parallel.workers import serial
from mixedwood.strategies.blend import ALIGNED


def test_a_kept_forest_stands_in_for_no_other(monkeypatch):
    cohort = samples.cohort()
    task, queries = Task(cohort, 70, 1), np.arange(34)
    kept = task.forest_of((0, 1))
    task.forests.keep([kept], serial)
    without_block = LeftOut.of(cohort, ByBlock().splits(cohort)[0])
    changes = [{"trees": 200}, {"trees": 10}, {"seed": 2}, {"transform": ALIGNED}, {"subjects": ("s0",)}]
    for change in [*changes, {"left_out": without_block}]:
        other = kept._replace(**change)
        assert np.array_equal(task.forests.ballots(other, queries), Forests(cohort).ballots(other, queries))
        assert not np.array_equal(task.forests.votes(other, (3,)), task.forests.votes(kept, (3,)))

    expected = Forests(cohort).ballots(kept, queries)
    monkeypatch.delattr(module, "grow_trees")
    assert np.array_equal(task.forests.ballots(kept, queries), expected)
