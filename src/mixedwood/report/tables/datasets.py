"""What a study of several data sets finds across them."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from mixedwood.evaluation.meta_analysis import MetaAnalysis
from mixedwood.io.export import write_csv
from mixedwood.report.tables.methods import MethodResults
from mixedwood.study.inputs import same_people
from mixedwood.study.output_files import META_ANALYSIS, METHOD_TABLES, table_file
from mixedwood.study.study import Study, choose_baseline


class DatasetResults:
    """`parts` has the results of each data set that has any."""

    def __init__(self, study: Study, parts: Mapping[str, MethodResults], notice: str) -> None:
        self.study, self.parts, self.notice = study, parts, notice
        self.rankings = {name: [problem.ranking for problem in part.problems] for name, part in parts.items()}
        self.same_people = same_people(study.config, study.inputs)
        methods = {name: method for name, method in study.config.restrictions.items() if self.where_run(name)}
        self.methods, self.baseline = list(methods), choose_baseline(methods, study.config.baseline)
        self.effects = self.against(self.baseline)
        self.is_simulated = any(part.study.segments.simulated for part in parts.values())

    def against(self, rival: str) -> MetaAnalysis:
        return MetaAnalysis(self.rankings, self.same_people, rival)

    def where_run(self, method: str) -> list[str]:
        return [name for name, problems in self.rankings.items() if any(method in one.methods for one in problems)]

    def where_above_chance(self, method: str) -> list[str]:
        """The data sets in at least half of whose problems it beats chance."""
        found = []
        for name in self.where_run(method):
            answers = [one.beats_chance(method) for one in self.rankings[name] if method in one.methods]
            if 2 * sum(answers) >= len(answers):
                found.append(name)
        return found

    def write(self, folder: Path) -> None:
        table = self.effects.table().assign(simulated=self.is_simulated)
        write_csv(folder / table_file(META_ANALYSIS), table, self.notice)
        for name in METHOD_TABLES:
            tables = [part.to_save(name) for part in self.parts.values()]
            for dataset, table in zip(self.parts, tables, strict=True):
                if "dataset" not in table:
                    table.insert(0, "dataset", dataset)
            write_csv(folder / table_file(name), pd.concat(tables), self.notice)
