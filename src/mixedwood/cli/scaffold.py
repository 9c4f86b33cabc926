"""Lay out a study folder."""

from pathlib import Path

from mixedwood.errors import InputError
from mixedwood.io.files import write_text
from mixedwood.layout import WORKFLOW

TEMPLATE = WORKFLOW.parent  # the top of a clone, or the installed package
FILES = ["Snakefile", "config.yaml", "profiles/default/config.yaml", "profiles/slurm/config.yaml"]


def create_study(folder: Path) -> str:
    """Add what is missing, overwrite nothing, and say what was done."""
    kept = [name for name in FILES if (folder / name).exists()]
    for name in FILES:
        if name not in kept:
            write_text(folder / name, (TEMPLATE / name).read_text(encoding="utf-8"))
    # Snakemake does not look for `--profile slurm` under profiles/.
    link = folder / "slurm"
    try:
        if not link.exists():
            link.symlink_to("profiles/slurm")
    except OSError as error:
        raise InputError(f"Cannot link {link} to profiles/slurm: {error.strerror}.") from error
    lines = [f"Kept {folder / name}, which was there." for name in kept]
    return "\n".join([*lines, f"Edit {folder / 'config.yaml'}, then run `snakemake --cores 2` in that folder."])
