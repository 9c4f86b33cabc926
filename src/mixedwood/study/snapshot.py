"""A run's own copy of its config and data. Jobs read nothing else, so the user may edit both while they run."""

import json
from pathlib import Path

from mixedwood.data.validation import validate
from mixedwood.io.files import write_text
from mixedwood.io.segments_file import load_segments, save_segments
from mixedwood.study.cells import Cell
from mixedwood.study.config import Config
from mixedwood.study.costs import Cost
from mixedwood.study.inputs import Inputs
from mixedwood.study.study import Study


def _cost_name(cell: Cell) -> str:
    """The same for every seed."""
    return f"{cell.recipe}/{cell.place.get('forest_size')}"


class Snapshot:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config_file = folder / "config.json"

    def recording_job_file(self, name: str) -> Path:
        return self.folder / f"recordings/{name}.json"

    def recipe_file(self, recipe: str) -> Path:
        return self.folder / f"recipes/{recipe}.json"

    def segments_file(self, dataset: str) -> Path:
        return self.folder / f"data/{dataset}.npz"

    def save_config(self, config: Config) -> None:
        write_text(self.config_file, config.model_dump_json(exclude_unset=True))

    def save_recording_jobs(self, jobs: dict[str, dict]) -> None:
        for output, job in jobs.items():
            write_text(self.recording_job_file(Path(output).stem), json.dumps(job))

    def save_study(self, study: Study) -> None:
        for name, segments in study.datasets.items():
            save_segments(segments, self.segments_file(name))
        for name, recipe in study.recipes.items():
            write_text(self.recipe_file(name), json.dumps(recipe))
        examples = {_cost_name(cell): cell for cell in study.cells}
        write_text(self.folder / "costs.json", json.dumps({name: study.cost(cell) for name, cell in examples.items()}))
        inputs = {
            "files": list(map(str, study.inputs.files)),
            "recording_jobs": study.inputs.recording_jobs,
            "datasets": list(study.datasets),
        }
        write_text(self.folder / "inputs.json", json.dumps(inputs))

    def load_config(self) -> Config:
        return validate(Config, json.loads(self.config_file.read_bytes()), str(self.config_file))

    def load_cost(self, cell: Cell) -> Cost:
        return Cost(*json.loads((self.folder / "costs.json").read_bytes())[_cost_name(cell)])

    def load_study(self) -> Study:
        saved = json.loads((self.folder / "inputs.json").read_bytes())
        datasets = {name: load_segments(self.segments_file(name)) for name in saved["datasets"]}
        return Study(self.load_config(), Inputs(list(map(Path, saved["files"])), saved["recording_jobs"], datasets))
