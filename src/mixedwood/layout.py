"""The files that Snakemake makes of a study, and the recipes through which it knows what to redo.

A recipe is a small JSON file, named by the checksum of its content, that its cells take as input. An edit
that matters gives a new name, so those cells are redone; any other edit gives the same name. Unlike
Snakemake's own check of parameters, this survives the loss of the .snakemake folder.
"""

import hashlib
import json
import shlex
import sys
from pathlib import Path
from typing import Any

from mixedwood.config import Config
from mixedwood.study import Study

WORKFLOW = (Path(__file__).parent / "workflow").resolve()
TABLES = ["subjects.csv", "summary.csv", "summary.md"]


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


class Layout:
    def __init__(self, study: Study) -> None:
        self.study, self.results = study, study.results
        self.recipe_texts: dict[str, str] = {}
        self.snapshot = self._add_recipe("study", study.snapshot())
        self.cell_recipes = {
            pair: self._add_recipe("/".join(["cells", *pair]), recipe) for pair, recipe in study.recipes.items()
        }
        self.segments = f"{self.results}/segments/{study.digest[:16]}.npz"
        self.cells = [cell.path(self.results) for cell in study.cells]
        self.tables = [f"{self.results}/tables/{name}" for name in TABLES]
        self.figures = [
            f"{self.results}/figures/{name}.{kind}" for name in study.config.figures for kind in ("pdf", "png")
        ]

    def _add_recipe(self, name: str, content: dict[str, Any]) -> str:
        text = json.dumps(content)
        path = f"{self.results}/recipes/{name}/{hashlib.sha256(text.encode()).hexdigest()[:16]}.json"
        self.recipe_texts[path] = text
        return path

    @property
    def targets(self) -> list[str]:
        """Snakemake remakes a missing file only if it is a target, so the cells and recipes are listed too."""
        return [*self.recipe_texts, *self.cells, *self.tables, *self.figures]
