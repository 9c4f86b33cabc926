"""The partition to which a study's SLURM profile sends a rule's jobs. Only `plan` reads it; a run asks Snakemake."""

from pathlib import Path
from typing import Any

import yaml

from mixedwood.errors import InputError
from mixedwood.parallel.slurm.commands import clusters_in
from mixedwood.parallel.slurm.limits import Limits, limits_of

PROFILE = Path("profiles/slurm/config.yaml")


def read_profile() -> dict[str, Any]:
    try:
        profile = yaml.safe_load(PROFILE.read_bytes())
    except FileNotFoundError:
        return {}
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {PROFILE}: {error}") from error
    return profile if isinstance(profile, dict) else {}


def _resources(section: dict | list | None, rule: str = "") -> dict[str, Any]:
    """Snakemake takes a mapping, or a list as on its command line: NAME=VALUE, or RULE:NAME=VALUE."""
    if isinstance(section, dict):
        return (section.get(rule) or {}) if rule else section
    prefix = f"{rule}:" if rule else ""
    entries = [str(entry).removeprefix(prefix) for entry in section or [] if str(entry).startswith(prefix)]
    return dict(entry.split("=", 1) for entry in entries if "=" in entry)


def profile_limits(profile: dict[str, Any], rule: str) -> Limits:
    resources = _resources(profile.get("default-resources")) | _resources(profile.get("set-resources"), rule)
    partitions = str(resources.get("slurm_partition", "")).strip("'\"")
    if not partitions and "slurm-partition-config" in profile:
        return Limits()  # the plugin chooses one for each job
    return limits_of(partitions, clusters_in(resources))
