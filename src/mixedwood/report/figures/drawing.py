"""Draw a page's figures side by side, and only those whose grounds have changed."""

import multiprocessing
import pickle
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import matplotlib

from mixedwood import __version__
from mixedwood.errors import InputError
from mixedwood.io.files import atomic, checksum
from mixedwood.report.figures.panels import PanelFigure, Picture, finish
from mixedwood.study.output_files import figure_file

KEPT = Path(".snakemake/mixedwood/figures")


class Drawing(NamedTuple):
    draw: Callable[[], PanelFigure]
    grounds: object  # JSON that changes whenever the figure may


# A forked process inherits these, so the results that they draw need not be sent to it.
_waiting: dict[str, Drawing] = {}


def _draw(name: str) -> Picture:
    return finish(_waiting[name].draw())


def _draw_all(drawings: Mapping[str, Drawing], cores: int) -> dict[str, Picture]:
    _waiting.update(drawings)
    try:
        if (processes := min(cores, len(drawings))) < 2:
            return {name: _draw(name) for name in drawings}
        with ProcessPoolExecutor(processes, multiprocessing.get_context("fork")) as pool:
            return dict(zip(drawings, pool.map(_draw, drawings), strict=True))
    finally:
        _waiting.clear()


def _kept(file: Path, key: str) -> Picture | None:
    with suppress(OSError, EOFError, ValueError, pickle.UnpicklingError), file.open("rb") as stream:
        if stream.readline() == key.encode():
            return pickle.load(stream)
    return None


def make_pictures(drawings: Mapping[str, Drawing], folder: Path, cores: int = 1) -> dict[str, Picture]:
    """The pictures for the page in this folder, in Matplotlib's present style."""
    software = [__version__, matplotlib.__version__, str(matplotlib.rcParams)]
    keys = {name: checksum([software, drawing.grounds]) + "\n" for name, drawing in drawings.items()}
    files = {name: KEPT / checksum([str(folder), name]) for name in drawings}
    kept = {name: picture for name in drawings if (picture := _kept(files[name], keys[name]))}
    drawn = _draw_all({name: one for name, one in drawings.items() if name not in kept}, cores)
    for name, picture in drawn.items():
        with suppress(InputError), atomic(files[name]) as stream:  # a read-only folder only costs time
            stream.write(keys[name].encode() + pickle.dumps(picture))
    return kept | drawn


def save(picture: Picture, folder: Path, name: str) -> None:
    """Write its files under this results folder."""
    for kind, content in picture.files.items():
        with atomic(folder / figure_file(name, kind)) as stream:
            stream.write(content)
