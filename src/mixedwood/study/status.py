"""How far a study is."""

import time
from collections.abc import Iterable
from pathlib import Path

from mixedwood.study.cell_states import STATES, CellState, CellStates
from mixedwood.study.cells import Cell
from mixedwood.study.study import Study
from mixedwood.study.survey import Survey


class Status:
    """A look at the study as it is now.

    Attributes
    ----------
    unfinished : the state of each cell that is not done
    counts : the number of cells in each of `STATES`
    progress : the share of the estimated work that is done
    cpu_seconds_left : the estimate for the rest, at one job a cell
    seconds_left : at the pace of the run that is going on. None without one, and until it has finished a cell.
    """

    def __init__(self, study: Study) -> None:
        self.study = study
        states, survey = CellStates(study), Survey(study)
        self.unfinished: dict[Cell, CellState] = {}
        for cell in survey.to_run:
            state, file = states.of(cell), Path(cell.path(study.results))
            if file.exists() and cell not in survey.damaged and file not in survey.foreign:
                continue  # its job has ended since the survey
            if cell in survey.damaged and state.state == "missing":
                state = CellState("failed", survey.damaged[cell])
            self.unfinished[cell] = state
        self.notes, self.is_running = states.notes, states.run_began is not None
        found = [one.state for one in self.unfinished.values()]
        self.counts = {state: found.count(state) for state in STATES} | {"done": len(study.cells) - len(found)}
        self.cpu_seconds_left = self._work(self.unfinished)
        self.progress = 1 - self.cpu_seconds_left / self._work(study.cells) if self.unfinished else 1.0
        self.seconds_left = self._seconds_left(survey, states.run_began) if states.run_began else None

    def _work(self, cells: Iterable[Cell]) -> float:
        return sum(self.study.cost(cell).seconds for cell in cells)

    def _seconds_left(self, survey: Survey, run_began: float) -> float | None:
        # A run that has just begun may be moving files.
        made = [cell for cell, file in survey.done.items() if file.exists() and file.stat().st_mtime > run_began]
        to_come = [cell for cell, one in self.unfinished.items() if one.state != "failed"]
        return (time.time() - run_began) * self._work(to_come) / self._work(made) if made else None
