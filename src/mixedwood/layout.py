"""The files that Snakemake makes of a study, and the recipes through which it knows what to redo.

A recipe is a small JSON file, named by the checksum of its content, that its cells take as input. An edit
that matters gives a new name, so those cells are redone; any other edit gives the same name. Unlike
Snakemake's own check of parameters, this survives the loss of the .snakemake folder.
"""

import json
import shlex
import sys
from pathlib import Path

from mixedwood.cells import Cell
from mixedwood.config import OVERFIT_FIGURES, Config, Recordings
from mixedwood.files import checksum
from mixedwood.study import Study

WORKFLOW = (Path(__file__).parent / "workflow").resolve()
KINDS = ["pdf", "png"]


def shell_prefix(config: Config, in_conda: bool) -> str:
    """Bash that defines `run_script NAME ARGUMENTS`, with its braces doubled for Snakemake.

    Where the package lies and who does the work change no result. As `params` they would redo every cell.
    """
    python = [sys.executable, "-P"]
    if in_conda:
        # A rule's environment has the dependencies only. This package goes last, so as to shadow none of them.
        add = f"import runpy, sys; sys.path.append({str(Path(__file__).parents[1])!r})"
        python = ["python", "-P", "-c", f"{add}; del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"]
    lines = [
        "set -euo pipefail",
        # The study's folder is the one place where every node is sure to be able to write.
        'export NUMBA_CACHE_DIR="${NUMBA_CACHE_DIR:-$PWD/.snakemake/compiled}"',
        f"export MIXEDWOOD_DASK={shlex.quote(config.dask.model_dump_json(exclude_none=True) if config.dask else '')}",
        f'run_script() {{ {shlex.join([*python, str(WORKFLOW / "scripts")])}/"$@"; }}',
    ]
    return "".join(f"{line}; " for line in lines).replace("{", "{{").replace("}", "}}")


def _paths(config: Config, tables: list[str], figures: list[str]) -> list[str]:
    names = [f"tables/{name}" for name in tables] + [f"figures/{name}.{kind}" for name in figures for kind in KINDS]
    return [f"{config.results}/{name}" for name in names]


def data_summary_files(config: Config) -> list[str]:
    raw = isinstance(config.data, Recordings)
    return _paths(config, ["data.txt"] + ["segments.csv"] * raw, ["spectra"] * raw)


def result_files(config: Config) -> list[str]:
    tables = [f"{name}.csv" for name in ("subjects", "summary", "comparisons", "overfit", "trends")]
    forests = _paths(config, [*tables, "summary.md", "summary.tex"], [*config.figures, *OVERFIT_FIGURES])
    selection = _paths(config, ["selection.csv", "selected_features.csv"], ["selection_sizes", "selection_rounds"])
    return forests * bool(config.restrictions) + selection * bool(config.selection) + [f"{config.results}/report.html"]


class Layout:
    def __init__(self, study: Study) -> None:
        self.study, results = study, study.results
        contents = study.recipes | {"study": study.snapshot()}
        self.recipes = {name: f"{results}/recipes/{name}/{checksum(one)}.json" for name, one in contents.items()}
        self.recipe_texts = {self.recipes[name]: json.dumps(one) for name, one in contents.items()}
        self.cells = [cell.path(results) for cell in study.cells]
        # Snakemake remakes a missing file only if it is a target, so the cells and recipes are listed too.
        self.targets = [*self.recipe_texts, *self.cells, *data_summary_files(study.config), *result_files(study.config)]

    def segments(self, cell: Cell) -> str:
        return f"{self.study.results}/segments/{self.study.recipes[cell.recipe]['data']}.npz"
