"""Which of a study's cells are there already. Only a file's content counts, never its time.

Snakemake, `plan`, `status` and `partial` all ask this one survey, so they cannot disagree.
"""

from pathlib import Path

from mixedwood.study.cells import Cell, DamagedCell, cells_on_disk, read_key
from mixedwood.study.study import Study

# Under the results folder: what belongs to another config or other data, and would cost time to make again.
SUPERSEDED = "superseded"


class Survey:
    """What lies in the results folder.

    Attributes
    ----------
    done : each finished cell's file. One that is not yet at the cell's own path is moved there by the next run.
    to_run : the other cells
    damaged : those of them whose file cannot be read, with the cause
    foreign : the cell files that today's config would not write where they are, with their keys
    """

    def __init__(self, study: Study) -> None:
        self.study = study
        self.done: dict[Cell, Path] = {}
        self.to_run: list[Cell] = []
        self.damaged: dict[Cell, str] = {}
        self.foreign: dict[Path, str] = {}
        in_place = self._read_cells()
        spare = {key: path for path, key in self.foreign.items()}
        for cell in study.cells:
            if path := in_place.get(cell) or spare.get(study.key(cell)) or self._find_superseded(cell):
                self.done[cell] = path
            else:
                self.to_run.append(cell)

    def _read_cells(self) -> dict[Cell, Path]:
        """The files that are right where they are. That includes seeds and sizes that have left the grid."""
        study, grid, in_place = self.study, set(self.study.cells), {}
        for cell, path in cells_on_disk(study.results, ".json"):
            try:
                key = read_key(path)
            except DamagedCell as error:
                if cell in grid:  # any other may be a file of the user's own
                    self.damaged[cell] = str(error)
                continue
            if cell.recipe in study.recipes and key == study.key(cell):
                in_place[cell] = path
            else:
                self.foreign[path] = key
        return in_place

    def superseded_path(self, key: str) -> Path:
        return self.study.results / SUPERSEDED / f"cells/{key}.json"

    def _find_superseded(self, cell: Cell) -> Path | None:
        key = self.study.key(cell)
        path = self.superseded_path(key)
        try:
            return path if path.exists() and read_key(path) == key else None
        except DamagedCell:
            return None

    @property
    def misplaced(self) -> list[Cell]:
        """The finished cells that have to be moved to their own paths."""
        return [cell for cell, path in self.done.items() if path != Path(cell.path(self.study.results))]
