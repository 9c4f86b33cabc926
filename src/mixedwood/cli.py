"""The `mixedwood` command. Each subcommand imports what it needs, so that --help is instant."""

import argparse
from pathlib import Path

from mixedwood import __version__
from mixedwood.errors import plain_errors


def _init(args: argparse.Namespace) -> None:
    from mixedwood.scaffold import create_study

    print(create_study(args.folder))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mixedwood", description="Helpers for a study that Snakemake runs.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    init = commands.add_parser("init", help="lay out a study folder")
    init.add_argument("folder", type=Path)
    init.set_defaults(run=_init)
    return parser


def main(arguments: list[str] | None = None) -> None:
    args = _parser().parse_args(arguments)
    with plain_errors():
        args.run(args)
