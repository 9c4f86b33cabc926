"""The report: one page that needs no other file and runs no script."""

import base64
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jinja2
import pandas as pd
import yaml

from mixedwood import __version__
from mixedwood.evaluation.statistics import FEWEST_SUBJECTS, LEVEL
from mixedwood.report.analyses import AnalysisSection
from mixedwood.report.figures.labels import letters_of, without_font
from mixedwood.report.figures.panels import Picture
from mixedwood.report.tables.datasets import DatasetResults
from mixedwood.report.tables.methods import MethodResults
from mixedwood.report.text import design_notes, wording
from mixedwood.report.text.data_summary import data_sets
from mixedwood.report.text.dataset_verdicts import notes_across, verdict_across
from mixedwood.report.text.descriptions import by_explanation
from mixedwood.report.text.methods_paragraph import MethodsParagraph, reference_text, what_was_studied
from mixedwood.report.text.subject_findings import HARM
from mixedwood.report.text.wording import counted, in_words, number, p_value, percent, points, protocol_title
from mixedwood.selection.options import OPTIMISTIC, RESULT
from mixedwood.study.study import Study

STYLES = [number, percent, points, p_value, counted, in_words, protocol_title]  # the templates' filters of those names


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
    for_paper: dict[Path, str]  # files with their text


def _data_url(content: bytes | str, media_type: str) -> str:
    data = content.encode() if isinstance(content, str) else content
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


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
    pages.globals |= {"percent_range": wording.percent_range, "points_range": wording.points_range}

    def told(sentences_of: Callable) -> str:
        return " ".join(design_notes.for_all_problems(study, sentences_of)) if study.problems else ""

    return pages.get_template("report.html").render(
        title=wording.study_title(study),
        problems=contents.forests.problems if contents.forests else [],
        verdict_across=contents.across and verdict_across(contents.across),
        notes_across=contents.across and list(notes_across(contents.across)),
        studied=study.problems and what_was_studied(study),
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
        harm=HARM,
        result_protocol=RESULT,
        optimistic_protocol=OPTIMISTIC,
    )
