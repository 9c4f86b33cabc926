"""The report: one page that needs no other file and runs no script."""

import base64
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jinja2
import pandas as pd
import yaml

from mixedwood import __version__
from mixedwood.data.words import counted, in_words
from mixedwood.evaluation.statistics import FEWEST_SUBJECTS, LEVEL
from mixedwood.report import answers
from mixedwood.report.analyses import AnalysisSection
from mixedwood.report.dataset_verdicts import notes_across, verdict_across
from mixedwood.report.figures.labels import letters_of, without_font
from mixedwood.report.figures.panels import Picture
from mixedwood.report.tables.datasets import DatasetResults
from mixedwood.report.tables.methods import MethodResults
from mixedwood.report.text import data_facts, design_notes, wording
from mixedwood.report.text.data_summary import data_sets
from mixedwood.report.text.descriptions import by_explanation
from mixedwood.report.text.downloads import MEANINGS
from mixedwood.report.text.methods_paragraph import MethodsParagraph, reference_text
from mixedwood.report.text.overfit_verdicts import overfit_verdict
from mixedwood.report.text.wording import change, number, p_value, percent, points, protocol_title
from mixedwood.selection.options import OPTIMISTIC, RESULT
from mixedwood.study.study import Study

STYLES = [number, percent, points, change, p_value, counted, in_words, protocol_title]  # the templates' filters
LARGEST_DOWNLOAD = 2_000_000  # bytes; a larger table would make the page slow to open
LIKE_AN_ELECTRODE = re.compile(r"(?i)(Fp|AF|F|FC|FT|C|T|CP|TP|P|PO|O|A)(\d\d?|z)")


class Contents(NamedTuple):
    """The templates know each of these by its name."""

    study: Study
    notice: str
    forests: MethodResults | None
    across: DatasetResults | None
    analyses: dict[str, AnalysisSection]
    selection: dict[str, pd.DataFrame]
    pictures: dict[str, Picture]
    paragraph: MethodsParagraph
    downloads: dict[Path, Path]  # by their place under the results folder, the tables and the files for a paper


def _data_url(content: bytes | str, media_type: str) -> str:
    data = content.encode() if isinstance(content, str) else content
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


class Download(NamedTuple):
    file: Path
    meaning: str
    content: bytes | None  # unless it is too large


def _downloads(files: dict[Path, Path]) -> list[Download]:
    return [
        Download(
            name,
            MEANINGS.get(name.name, "a table"),
            file.read_bytes() if file.stat().st_size < LARGEST_DOWNLOAD else None,
        )
        for name, file in files.items()
    ]


def render(contents: Contents) -> str:
    study = contents.study
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("mixedwood.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {
        "data_url": _data_url,
        **{style.__name__: style for style in STYLES},
        "problem_title": partial(wording.problem_title, study),
        "selection_title": partial(wording.selection_title, study),
        "reference_text": reference_text,
    }
    pages.globals |= contents._asdict()
    pages.globals |= {"percent_range": wording.percent_range, "change_range": wording.change_range}
    pages.globals |= {"answers": answers, "overfit_verdict": overfit_verdict, "in_how_many": wording.in_how_many}

    def told(sentences_of: Callable) -> str:
        return " ".join(design_notes.for_all_problems(study, sentences_of)) if study.problems else ""

    return pages.get_template("report.html").render(
        title=wording.study_title(study),
        problems=contents.forests.problems if contents.forests else [],
        verdict_across=contents.across and verdict_across(contents.across),
        notes_across=contents.across and list(notes_across(contents.across)),
        studied=study.problems and data_facts.what_was_studied(study),
        data_in_short=study.problems and data_facts.data_in_short(study),
        files=_downloads(contents.downloads),
        like_electrodes=list(filter(LIKE_AN_ELECTRODE.fullmatch, study.config.restrictions)),
        how_held_out=told(design_notes.how_held_out),
        who_adapted=" ".join(design_notes.who_adapted(study)),
        how_judged=told(design_notes.how_judged),
        what_chance_is=told(design_notes.what_chance_is),
        splitters=[design.splitter for design in study.designs.values()],
        method_groups=by_explanation(study.config.restrictions),
        data_sets=data_sets(study),
        without_font=without_font(letters_of(study)),
        config=yaml.safe_dump(study.settings, sort_keys=False, allow_unicode=True, default_flow_style=None),
        version=__version__,
        level=LEVEL,
        fewest_subjects=FEWEST_SUBJECTS,
        result_protocol=RESULT,
        optimistic_protocol=OPTIMISTIC,
    )
