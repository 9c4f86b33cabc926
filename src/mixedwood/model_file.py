"""Save and load a fitted model as plain arrays, so that loading one runs no code. docs/outputs.md gives the format."""

import json
from pathlib import Path
from typing import Annotated, Any, NamedTuple
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np
from pydantic import BaseModel, Field

from mixedwood.errors import InputError
from mixedwood.files import atomic
from mixedwood.kernel.growing import LEAF, Trees
from mixedwood.mixture import Choice, Mixture, Names

FORMAT = 1
DTYPES = Trees(np.int64, np.int32, np.float64, np.int32)  # type: ignore[arg-type]


class About(BaseModel):
    classes: Annotated[list[str], Field(min_length=1)]
    features: Annotated[list[str], Field(min_length=1)]
    subject_column: str
    origin: dict[str, Any]  # the recipe and forest size


class _Header(BaseModel):
    format: int
    about: About
    seed: int
    choices: dict[str, Choice]
    forests: list[tuple[Names, Annotated[int, Field(ge=1)]]]  # each one's subjects, and its number of batches


class Model(NamedTuple):
    about: About
    mixture: Mixture


def _groups(choice: Choice) -> list[Names]:
    return [choice.own, choice.donors] if choice.share else [choice.own]


def save_model(path: Path, model: Model) -> None:
    mixture = model.mixture
    forests = {group: mixture.forests[group] for choice in mixture.choices.values() for group in _groups(choice)}
    sizes = [(group, len(forest)) for group, forest in forests.items()]
    header = _Header(format=FORMAT, about=model.about, seed=mixture.seed, choices=mixture.choices, forests=sizes)
    arrays: dict[str, Any] = {
        f"{number}/{batch}/{name}": array
        for number, forest in enumerate(forests.values())
        for batch, trees in enumerate(forest)
        for name, array in trees._asdict().items()
    }
    with atomic(path) as stream:
        np.savez(stream, header=np.array(header.model_dump_json()), **arrays)


def _checked(trees: Trees, about: About) -> Trees:
    """The kernel trusts its input, so every index is checked here: children must follow level by level."""
    roots, feature, _, target = trees
    nodes, splits = np.arange(len(feature)), feature != LEAF
    typed = all(array.ndim == 1 and array.dtype == dtype for array, dtype in zip(trees, DTYPES, strict=True))
    if not typed or len({len(array) for array in trees[1:]}) > 1 or roots[0] != 0:
        raise ValueError("its arrays do not fit together")
    tree = np.repeat(np.arange(len(roots)), np.diff(roots, append=len(nodes)))
    # Before a node's children come the roots so far, and two children for each earlier split.
    children = tree + 2 * np.cumsum(splits) - 1
    sound_split = (feature >= 0) & (feature < len(about.features)) & (target > 0) & (nodes + target == children)
    sound_leaf = (target >= 0) & (target < len(about.classes))
    whole = np.array_equal(np.bincount(tree, minlength=len(roots)), 1 + 2 * np.bincount(tree, splits, len(roots)))
    if not whole or not np.where(splits, sound_split, sound_leaf).all():
        raise ValueError("its trees are broken")
    return trees


def _read(arrays: Any, header: _Header) -> Model:
    mixture = Mixture(len(header.about.classes), header.seed, header.choices)
    for number, (group, batches) in enumerate(header.forests):
        parts = (Trees(*(arrays[f"{number}/{batch}/{name}"] for name in Trees._fields)) for batch in range(batches))
        mixture.forests[group] = [_checked(trees, header.about) for trees in parts]
    for choice in header.choices.values():
        if not 0 <= choice.share <= choice.whole <= 1000 or not set(_groups(choice)) <= set(mixture.forests):
            raise ValueError("a subject's choice is broken")
    return Model(header.about, mixture)


def load_model(path: Path) -> Model:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            header = json.loads(arrays["header"].item())
            if header["format"] == FORMAT:
                return _read(arrays, _Header.model_validate(header))
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror or error}.") from error
    except (ValueError, LookupError, TypeError, EOFError, BadZipFile, ZlibError) as error:
        raise InputError(f"{path} is not a mixedwood model, or is damaged.") from error
    raise InputError(f"The model {path} has format {header['format']}; this release reads {FORMAT}. Upgrade mixedwood.")
