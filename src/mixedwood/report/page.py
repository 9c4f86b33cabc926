"""The report: one page that needs no other file and runs no script."""

import base64
import io
from typing import Any, NamedTuple

import jinja2
import numpy as np
import yaml
from matplotlib.image import imsave

from mixedwood import __version__
from mixedwood.evaluation.statistics import LEVEL, NO_GAIN, at_largest_size
from mixedwood.report.analyses import Shown
from mixedwood.report.cell_totals import CellTotals, Setting, caption
from mixedwood.report.data_summary import describe_data
from mixedwood.report.forest_tables import ForestResults
from mixedwood.report.verdicts import verdict
from mixedwood.study.output_files import SelectionTables
from mixedwood.study.study import Study


class Confusion(NamedTuple):
    shares: np.ndarray  # (true, predicted), each row summing to 1
    balanced_accuracy: float

    @classmethod
    def of(cls, counts: np.ndarray) -> "Confusion":
        shares = counts / counts.sum(axis=1, keepdims=True)
        return cls(shares, shares.diagonal().mean())


def _data_url(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _donor_map(totals: CellTotals, setting: Setting, cases: np.ndarray) -> bytes | None:
    """A pixel for each recipient and donor: the share of the recipient's cases for which the donor was chosen."""
    seeds, counts = totals.lending[setting], np.zeros((len(cases), len(cases)))
    for recipients, donors, times in seeds:
        counts[recipients, donors] += times
    if not counts.any():
        return None
    png = io.BytesIO()
    imsave(png, counts / cases[:, None] / len(seeds), vmin=0, vmax=1, cmap="Blues")
    return png.getvalue()


def _problem(forests: ForestResults, name: str) -> dict[str, Any]:
    errors, totals = forests.errors[name], forests.totals
    size, table = at_largest_size(errors)
    tables = {key: one[one["problem"] == name] for key, one in forests.tables._asdict().items()}
    subjects = tables["subjects"].query("forest_size == @size")
    cases = subjects.groupby("subject", sort=False)["cases"].first()
    settings = {str(restriction): (name, str(restriction), size) for restriction in table}
    maps = {key: _donor_map(totals, setting, cases.to_numpy()) for key, setting in settings.items()}
    slopes = tables["trends"].drop(columns="problem")
    return {
        "name": name,
        "classes": forests.study.problems[name],
        "size": size,
        "verdict": verdict(forests.study, errors, tables["comparisons"]),
        "comparisons": tables["comparisons"],
        "pairs": tables["pairs"],
        "chance": tables["chance"],
        "overfit": tables["overfit"].query("forest_size == @size").merge(slopes, "left", "restriction"),
        "cases": cases,
        "subjects": subjects.pivot_table("errors", "subject", "restriction", sort=False).div(cases, axis=0),
        "confusions": {key: Confusion.of(totals.confusion[setting]) for key, setting in settings.items()},
        "donors_notes": sorted({forests.study.config.restrictions[key].donors_note for key in settings}),
        "maps": {key: png for key, png in maps.items() if png},
    }


def _number(value: float, style: str) -> str:
    return format(value, style).replace("-", "−") if np.isfinite(value) else "–"


def render(
    study: Study,
    forests: ForestResults | None,
    analyses: dict[str, Shown],
    selection: SelectionTables | None,
    images: dict[str, bytes],
    notice: str,
) -> str:
    """`selection` holds the tables of feature selection, if any, and `images` the figures as PNG."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("mixedwood.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    pages.filters |= {"data_url": _data_url, "number": _number}
    return pages.get_template("report.html").render(
        study=study,
        notice=notice,
        forests=forests,
        caption=forests and caption(study),
        baseline=forests and study.baseline,
        problems=[_problem(forests, name) for name in forests.errors] if forests else [],
        analyses=analyses,
        selection=selection,
        images=images,
        data=describe_data(study),
        config=yaml.safe_dump(study.settings, sort_keys=False, allow_unicode=True, default_flow_style=None),
        version=__version__,
        level=LEVEL,
        no_gain=NO_GAIN,
    )
