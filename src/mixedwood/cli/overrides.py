"""`--config key=value`, as Snakemake takes it."""

import re
from collections.abc import Sequence
from typing import Any

import yaml

from mixedwood.errors import InputError
from mixedwood.study.config import overlay


def read_overrides(entries: Sequence[str]) -> dict[str, Any]:
    """A value is YAML whose scalars stay text, for the keys to convert."""
    overrides: Any = {}
    for entry in entries:
        key, equals, text = entry.partition("=")
        if not equals or not re.fullmatch(r"[\w-]+", key):
            raise InputError(f"--config: {entry!r} should read key=value, as in seeds=2 or 'data={{rate: 100}}'.")
        try:
            value = yaml.load(text, yaml.BaseLoader)
        except yaml.YAMLError:
            value = text
        overrides = overlay(overrides, {key: value})
    return overrides
