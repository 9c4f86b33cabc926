"""The files that Snakemake makes of a study, and the recipes through which it knows what to redo.

A recipe is a small JSON file, named by the checksum of its content, that its cells take as input. An edit
that matters gives a new name, so those cells are redone; any other edit gives the same name. Unlike
Snakemake's own check of parameters, this survives the loss of the .snakemake folder.
"""

import hashlib
import json
import shlex
import sys
from itertools import product
from pathlib import Path
from typing import Any

from mixedwood.study import Study

WORKFLOW = (Path(__file__).parent / "workflow").resolve()
TABLES = ["subjects.csv", "summary.csv", "summary.md"]


def shell_prefix(in_conda: bool) -> str:
    """Bash that defines `run_script NAME ARGUMENTS`, with its braces doubled for Snakemake."""
    python = [sys.executable, "-P"]
    if in_conda:
        # A rule's environment has the dependencies only. This package goes last, so as to shadow none of them.
        add = f"import runpy, sys; sys.path.append({str(Path(__file__).parents[1])!r})"
        python = ["python", "-P", "-c", f"{add}; del sys.argv[0]; runpy.run_path(sys.argv[0])"]
    command = shlex.join([*python, str(WORKFLOW / "scripts")])
    return f'set -euo pipefail; run_script() {{ {command}/"$@"; }}; '.replace("{", "{{").replace("}", "}}")


class Layout:
    def __init__(self, study: Study) -> None:
        self.study, self.results = study, study.results
        self.recipe_texts: dict[str, str] = {}
        self.snapshot = self._add_recipe("study", study.snapshot())
        self.cell_recipes = {
            (problem, restriction): self._add_recipe(
                f"cells/{problem}/{restriction}", study.recipe(problem, restriction)
            )
            for problem, restriction in product(study.problems, study.config.restrictions)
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
