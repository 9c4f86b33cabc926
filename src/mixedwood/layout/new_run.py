"""A run as the user's own Snakemake sees it: its study, its packs, and the files that it has to ask for."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from mixedwood.features.jobs import deal_recordings
from mixedwood.features.recording_file import lot_request
from mixedwood.io.files import write_text
from mixedwood.layout.run import RuleSettings, Run, cost_name
from mixedwood.parallel.costs import Cost
from mixedwood.study.cells import Cell, log_path
from mixedwood.study.config import DEFAULT_FILE, Config, read_config
from mixedwood.study.inputs import Inputs, gather_inputs, moabb_copies
from mixedwood.study.jobs.cell_job import PackedCell
from mixedwood.study.jobs.snapshot import Snapshot, runs_folder
from mixedwood.study.progress.packs import Pack, deal_into_packs
from mixedwood.study.results.runs import Ledger, lock_results, snakemake_holds_lock, wait_for_orphans
from mixedwood.study.results.survey import Survey
from mixedwood.study.results.tidying import Tidying, read_receipts
from mixedwood.study.study import Study


def _rule_settings(config: Config) -> RuleSettings:
    dask = config.dask
    processes = dask.workers if dask and dask.cluster == "local" else 0
    return RuleSettings(
        results=str(config.results),
        data_summary_files=list(map(str, config.data_summary_files)),
        result_files=list(map(str, config.result_files(config.results))),
        has_datasets=bool(config.datasets),
        pack=config.pack,
        dask=dask.model_dump_json(exclude_none=True) if dask else "",
        threads=processes or config.threads,
        extra_processes=processes,
        queue_minutes=round(dask.timeout / 60) if dask and dask.cluster == "slurm" else 0,
    )


class NewRun(Run):
    """Its snapshot lasts as long as this process, unless that is killed."""

    def __init__(self, config_files: Sequence[Path], overrides: Mapping[str, object]) -> None:
        self.config = read_config(config_files, overrides)
        self._config_files = config_files or [DEFAULT_FILE]
        self.unfetched = [copy for copy in moabb_copies(self.config) if not copy.is_whole]
        for copy in self.unfetched:
            copy.find_class()
        if not self.unfetched:
            _ = self.inputs  # so that a fault in the data is named at once
        runs = runs_folder(self.config.results)
        runs.mkdir(parents=True, exist_ok=True)
        self._folder = TemporaryDirectory(dir=runs, ignore_cleanup_errors=True)
        snapshot = Snapshot(runs / Path(self._folder.name).name)
        write_text(snapshot.config_file, self.config.model_dump_json(exclude_unset=True))
        write_text(snapshot.rules_file, json.dumps(_rule_settings(self.config)))
        super().__init__(snapshot)
        self.ledger = Ledger(self.config.results)

    @cached_property
    def inputs(self) -> Inputs:
        return gather_inputs(self.config, self._config_files)

    def deal_lots(self, also_finished: bool) -> list[str]:
        """The marks of the jobs that read the recordings whose segments are not stored yet."""
        jobs = self.inputs.all_recording_jobs.items()
        lots = deal_recordings({output: job for output, job in jobs if also_finished or not Path(output).exists()})
        for number, lot in enumerate(lots):
            request = lot_request([job["request"] for job in lot.values()])
            write_text(self.snapshot.recordings_file(number), json.dumps({"jobs": lot, "request": request}))
        return [self.lot_read.format(lot=number) for number in range(len(lots))]

    def take_over(self) -> None:
        """Become the only writer of the results folder. This comes before any look at what is in it."""
        lock_results(self.config.results)
        wait_for_orphans(self.ledger, self.config.results)
        if not snakemake_holds_lock(self.config.results):  # else Snakemake is about to refuse this run
            self.ledger.clear()

    @cached_property
    def study(self) -> Study:
        return Study(self.config, self.inputs)

    @cached_property
    def tidying(self) -> Tidying:
        return Tidying(Survey(self.study))

    @cached_property
    def packs(self) -> list[Pack]:
        return deal_into_packs(self.study, self.cells_to_run) if self.config.pack else []

    @cached_property
    def costs(self) -> dict[str, Cost]:
        examples = {cost_name(cell): cell for cell in self.study.cells}
        of_cells = {name: self.study.cost(cell) for name, cell in examples.items()}
        return of_cells | {str(number): pack.request for number, pack in enumerate(self.packs)}

    @property
    def cells_to_run(self) -> list[Cell]:
        return self.tidying.survey.to_run

    @cached_property
    def pack_numbers(self) -> dict[str, int]:
        """By the path of each packed cell."""
        return {cell.path(self.config.results): number for number, pack in enumerate(self.packs) for cell in pack.cells}

    def check(self) -> None:
        """Work out now all that can fail for a cause in the config, the data or the results folder."""
        _ = self.tidying, self.costs

    def _packed(self, cell: Cell) -> PackedCell:
        snapshot, results = self.snapshot, self.config.results
        segments, recipe = str(snapshot.segments_file(cell.segments_name)), str(snapshot.recipe_file(cell.recipe))
        return PackedCell(
            segments, recipe, cell.place, cell.path(results), log_path(cell, results), self.study.key(cell)
        )

    def save_study(self) -> None:
        self.study.save(self.snapshot)
        write_text(self.snapshot.costs_file, json.dumps(self.costs))
        for number, pack in enumerate(self.packs):
            write_text(self.snapshot.pack_file(number), json.dumps(list(map(self._packed, pack.cells))))

    @cached_property
    def right_files(self) -> set[str]:
        """The cells and outputs that need no job."""
        survey = self.tidying.survey
        cells = set(survey.done) - set(survey.misplaced)
        return {cell.path(self.config.results) for cell in cells} | set(map(str, self.tidying.current))

    @property
    def needs_tidying(self) -> bool:
        return self.tidying.is_needed or bool(self.snapshot.others())

    def cell_files(self, also_finished: bool) -> list[str]:
        """The cell files to ask for, or with `pack` the packs' marks. The `prepare` job brings any misplaced cell."""
        if self.packs and not also_finished:
            return [self.pack_done.format(number=number) for number in range(len(self.packs))]
        survey = self.tidying.survey
        left_out = set(survey.misplaced if also_finished else survey.done)
        return [cell.path(self.config.results) for cell in self.study.cells if cell not in left_out]

    def targets(self, also_finished: bool) -> list[str]:
        tidying = self.tidying
        files = [*self.cell_files(also_finished), *map(str, tidying.to_make)]
        if also_finished:
            files += map(str, tidying.current)
        if tidying.is_needed:
            files.append(self.prepared)
        # Snakemake always runs a rule that has no input. No job makes a receipt, so that leaves it nothing to do.
        return files or [str(receipt.path) for receipt in read_receipts(self.config.results)]
