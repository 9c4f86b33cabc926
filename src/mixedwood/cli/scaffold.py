"""Lay out a study folder."""

from pathlib import Path
from typing import Any

from mixedwood.errors import InputError
from mixedwood.io.files import write_text
from mixedwood.layout import WORKFLOW

TEMPLATE = WORKFLOW.parent  # the top of a clone, or the installed package
FILES = ["Snakefile", "config.yaml", "profiles/default/config.yaml", "profiles/slurm/config.yaml"]


def _draft(folder: Path, source: Path, file_options: dict[str, Any]) -> tuple[dict[str, str], list[str]]:
    """The files that are written for this data, by name, and what was found in it."""
    from mixedwood.cli.first_config import draft_study

    draft = draft_study(source, folder, file_options)
    files = {"config.yaml": draft.text(), **draft.files}
    for name in files:
        if (folder / name).exists():
            raise InputError(f"{folder / name} is there already. Move it, or name another folder.")
    return files, draft.findings


def create_study(folder: Path, source: Path | None, file_options: dict[str, Any]) -> str:
    """Add what is missing, overwrite nothing, and say what was done."""
    drafted, findings = _draft(folder, source, file_options) if source else ({}, [])
    texts = {name: (TEMPLATE / name).read_text(encoding="utf-8") for name in FILES} | drafted
    kept = [name for name in texts if (folder / name).exists()]
    for name, text in texts.items():
        if name not in kept:
            write_text(folder / name, text)
    # Snakemake does not look for `--profile slurm` under profiles/.
    link = folder / "slurm"
    try:
        if not link.exists():
            link.symlink_to("profiles/slurm")
    except OSError as error:
        raise InputError(f"Cannot link {link} to profiles/slurm: {error.strerror}.") from error
    lines = [f"Kept {folder / name}, which was there." for name in kept]
    step = f"Check the guesses in {' and '.join(str(folder / name) for name in drafted)}"
    if not source:
        step = f"Edit {folder / 'config.yaml'}"
    return "\n".join([*findings, *lines, f"{step}, then run `snakemake --cores 2` in that folder."])
