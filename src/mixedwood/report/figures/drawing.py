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


class _Order(NamedTuple):
    """A figure that is wanted, and the file in which it is kept under its key."""

    draw: Callable[[], PanelFigure]
    file: Path
    key: bytes

    def kept(self) -> Picture | None:
        with suppress(OSError, EOFError, ValueError, pickle.UnpicklingError), self.file.open("rb") as stream:
            if stream.readline() == self.key:
                return pickle.load(stream)
        return None

    def picture(self) -> Picture:
        """The job that shows the data may have drawn it while this one waited for its turn."""
        if picture := self.kept():
            return picture
        picture = finish(self.draw())
        with suppress(InputError), atomic(self.file) as stream:  # a read-only folder only costs time
            stream.write(self.key + pickle.dumps(picture))
        return picture


# A forked process inherits these, so the results that they draw need not be sent to it.
_waiting: dict[str, _Order] = {}


def _picture_of(name: str) -> Picture:
    return _waiting[name].picture()


def _side_by_side(orders: Mapping[str, _Order], processes: int) -> dict[str, Picture]:
    if processes < 2:
        return {name: order.picture() for name, order in orders.items()}
    _waiting.update(orders)
    try:
        with ProcessPoolExecutor(processes, multiprocessing.get_context("fork")) as pool:
            return dict(zip(orders, pool.map(_picture_of, orders), strict=True))
    finally:
        _waiting.clear()


def make_pictures(drawings: Mapping[str, Drawing], folder: Path, cores: int = 1) -> dict[str, Picture]:
    """The pictures for the page in this folder, in Matplotlib's present style."""
    software, orders = [__version__, matplotlib.__version__, str(matplotlib.rcParams)], {}
    for name, (draw, grounds) in drawings.items():
        orders[name] = _Order(draw, KEPT / checksum([str(folder), name]), f"{checksum([software, grounds])}\n".encode())
    kept = {name: picture for name, order in orders.items() if (picture := order.kept())}
    changed = {name: order for name, order in orders.items() if name not in kept}
    return kept | _side_by_side(changed, min(cores, len(changed)))


def save(picture: Picture, folder: Path, name: str) -> None:
    """Write its files under this results folder."""
    for kind, content in picture.files.items():
        with atomic(folder / figure_file(name, kind)) as stream:
            stream.write(content)
