"""The `mixedwood` command. Each subcommand imports what it needs, so that --help is instant."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mixedwood import __version__
from mixedwood.errors import InputError, plain_errors

if TYPE_CHECKING:
    from mixedwood.study.config import Config
    from mixedwood.study.study import Study

# The keys under `data` that say what a recording's file cannot, for the commands that have no config.
FILE_OPTIONS = {
    "unit": "of files that state none, such as uV",
    "encoding": "of text that is not in UTF-8, such as latin-1",
    "sampling_rate": "in Hz, of a text file that gives none",
    "trigger": "the channel whose codes are events",
    "scale": "the factor that puts a file's wrong unit right, such as 1e-6",
    "stream": "the one with the EEG, of an XDF file that has several",
}


def _config(args: argparse.Namespace) -> tuple[Config, list[Path]]:
    from mixedwood.study.config import DEFAULT_FILE, read_config, read_overrides

    files = [Path(name) for name in args.configfile] or [DEFAULT_FILE]
    return read_config(files, read_overrides(args.config)), files


def _study(args: argparse.Namespace) -> Study:
    from mixedwood.study.inputs import gather_inputs
    from mixedwood.study.study import Study

    config, files = _config(args)
    return Study(config, gather_inputs(config, files))


def _file_options(args: argparse.Namespace) -> dict[str, Any]:
    return {key: getattr(args, key) for key in [*FILE_OPTIONS, "columns"] if getattr(args, key) is not None}


def init(args: argparse.Namespace) -> str:
    """lay out a study folder"""
    from mixedwood.cli.scaffold import create_study

    return create_study(args.folder, args.source, _file_options(args) | ({"label": args.label} if args.label else {}))


def fetch(args: argparse.Namespace) -> str:
    """download what the study lacks of MOABB's data sets"""
    from mixedwood.study.inputs import moabb_copies

    copies = moabb_copies(_config(args)[0])
    for copy in copies:
        copy.fetch()
    return "\n".join(f"{copy.name} is in {copy.folder}/" for copy in copies) or "The config names none of MOABB's."


def check(args: argparse.Namespace) -> str:
    """check the config, and show what was read from the data"""
    from mixedwood.report.text.data_summary import describe_data

    return describe_data(_study(args))


def plan(args: argparse.Namespace) -> str:
    """estimate what the cells still to run will cost"""
    from mixedwood.study.progress.plan import describe_plan

    return describe_plan(_study(args))


def status(args: argparse.Namespace) -> str:
    """show how far the study is, and why any cell has failed"""
    from mixedwood.study.progress.status import as_json, as_text, current_status

    options = ["--configfile", *args.configfile] if args.configfile else []
    options += ["--config", *args.config] if args.config else []
    found = current_status(_study(args))
    return as_json(found) if args.json else as_text(found, options)


def partial(args: argparse.Namespace) -> str:
    """make tables, figures and a report of the cells finished so far"""
    from mixedwood.report.writing import write_results
    from mixedwood.study.output_files import PARTIAL
    from mixedwood.study.results.survey import Survey

    study = _study(args)
    done = Survey(study).done
    if not done:
        raise InputError("No cell is finished yet.")
    folder, notice = study.results / PARTIAL, f"PARTIAL: {len(done)} of {len(study.cells)} cells."
    write_results(study, done, folder, notice)
    return f"{notice} See {folder}/"


def fit(args: argparse.Namespace) -> str:
    """train a model on all of the study's data, and save it"""
    from mixedwood.cli import models

    cell = args.dataset, args.problem, args.restriction, args.forest_size, args.seed
    return models.fit(_study(args), *cell, args.output, args.keep_cases)


def predict(args: argparse.Namespace) -> str:
    """label a recording, or a new table, with a saved model"""
    from mixedwood.cli import predicting

    placing = {"markers": args.markers, "events": args.events, "step": args.step}
    return predicting.predict(args.model, args.file, args.output, args.subject, placing, _file_options(args))


def calibrate(args: argparse.Namespace) -> str:
    """add a person to a saved model, or recalibrate one, from a few labelled cases"""
    from mixedwood.cli import predicting

    return predicting.calibrate(args.model, args.file, args.output, args.subject, _file_options(args))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mixedwood", description="Helpers for a study that Snakemake runs.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(run: Callable[[argparse.Namespace], str], reads_config: bool = True) -> argparse.ArgumentParser:
        command = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        command.set_defaults(run=run)
        if reads_config:
            command.add_argument("--configfile", nargs="+", default=[], metavar="FILE", help="default: config.yaml")
            command.add_argument("--config", nargs="+", default=[], metavar="KEY=VALUE", help="as Snakemake takes it")
        return command

    def add_file_options(command: argparse.ArgumentParser) -> None:
        group = command.add_argument_group("what a recording's file may not say")
        for key, meaning in FILE_OPTIONS.items():
            group.add_argument(f"--{key.replace('_', '-')}", help=meaning)
        group.add_argument("--columns", nargs="+", metavar="NAME", help="of a text file that does not name them all")

    command = add(init, reads_config=False)
    command.add_argument("folder", type=Path)
    data = "a table, a manifest, a BIDS folder or a folder of recordings, for which to write the config"
    command.add_argument("--from", dest="source", type=Path, metavar="PATH", help=data)
    command.add_argument("--label", help="the column of a BIDS data set's events that holds the classes")
    add_file_options(command)
    add(fetch)
    add(check)
    add(plan)
    add(status).add_argument("--json", action="store_true", help="print it for a program to read")
    add(partial)
    command = add(fit)
    command.add_argument("--dataset", help="needed if the config has several")
    command.add_argument("--problem", help="needed if the config has several")
    command.add_argument("--restriction", help="needed if the config has several")
    command.add_argument("--forest-size", type=int, help="default: the config's largest")
    command.add_argument("--seed", type=int, default=1, help="default: 1")
    keeping = "store everyone's features and labels too, if the method needs them to calibrate a new person"
    command.add_argument("--keep-cases", action="store_true", help=keeping)
    command.add_argument("-o", "--output", type=Path, required=True, help="the model file to write")
    command = add(predict, reads_config=False)
    command.add_argument("model", type=Path)
    command.add_argument("file", type=Path, help="a recording, or a table of features")
    command.add_argument("--subject", help="whose recording it is, or whose rows in place of a subject column")
    formats = "for a recording, .tsv is BIDS events, and .csv, .txt and .fif are MNE annotations"
    command.add_argument("-o", "--output", type=Path, help=f"default: FILE_predictions.tsv or .csv, here; {formats}")
    command.add_argument("--events", type=Path, metavar="FILE", help="the recording's markers or bad time")
    placing = command.add_mutually_exclusive_group()
    placing.add_argument("--markers", nargs="+", default=[], metavar="NAME", help="make a segment at each of these")
    placing.add_argument("--step", type=float, metavar="SECONDS", help="start a segment this often")
    add_file_options(command)
    command = add(calibrate, reads_config=False)
    command.add_argument("model", type=Path)
    command.add_argument("file", type=Path, help="the person's labelled recording, or a table of their cases")
    command.add_argument("--subject", help="whose recording it is, or whose rows in place of a subject column")
    command.add_argument("-o", "--output", type=Path, required=True, help="the model file to write")
    add_file_options(command)
    return parser


def main(arguments: list[str] | None = None) -> None:
    args = _parser().parse_args(arguments)
    with plain_errors():
        print(args.run(args))
