"""Where a run keeps its own copy of its config and data. Jobs read nothing else, so the user may edit both."""

import shutil
from pathlib import Path

from mixedwood.io.files import checksum

RUNS = Path(".snakemake/mixedwood/runs")


def runs_folder(results: Path) -> Path:
    """The folder for all runs on this results folder. A copy of the study has another."""
    return RUNS / checksum(str(results.resolve()))


class Snapshot:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config_file = folder / "config.json"
        self.inputs_file = folder / "inputs.json"
        self.rules_file = folder / "rules.json"
        self.costs_file = folder / "costs.json"

    def recording_job_file(self, name: str) -> Path:
        return self.folder / f"recordings/{name}.json"

    def pack_file(self, number: int | str) -> Path:
        return self.folder / f"packs/{number}.json"

    def recipe_file(self, recipe: str) -> Path:
        return self.folder / f"recipes/{recipe}.json"

    def segments_file(self, dataset: str) -> Path:
        return self.folder / f"data/{dataset}.pickle"

    def delete_others(self) -> None:
        """Delete the snapshots that killed runs on the same results folder have left."""
        for folder in self.folder.parent.iterdir():
            if folder.is_dir() and folder != self.folder:
                shutil.rmtree(folder, ignore_errors=True)
