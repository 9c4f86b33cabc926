"""Save and load a fitted model as plain arrays, so that loading one runs no code. docs/outputs.md gives the format."""

import json
from pathlib import Path
from typing import Annotated, Any, NamedTuple
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np
from pydantic import BaseModel, Field

from mixedwood.errors import InputError
from mixedwood.io.files import atomic
from mixedwood.kernel.aligning import Scale
from mixedwood.kernel.growing import LEAF, Trees
from mixedwood.strategies.base.mixture import Choice, Mixture

FORMAT = 1
DTYPES = Trees(np.int64, np.int32, np.float64, np.int32)  # type: ignore[arg-type]


class About(BaseModel):
    classes: Annotated[list[str], Field(min_length=1)]
    features: Annotated[list[str], Field(min_length=1)]
    subject_column: str
    origin: dict[str, Any]  # the recipe and forest size
    extraction: dict[str, Any] = {}  # how the features were made from recordings, if that is known


class _Header(BaseModel):
    format: int
    about: About
    seed: int
    choices: dict[str, Choice]
    scales: list[str]  # the subjects who have one
    forests: dict[str, Annotated[int, Field(ge=1)]]  # each one's number of batches


class Model(NamedTuple):
    about: About
    mixture: Mixture


def save_model(path: Path, model: Model) -> None:
    mixture = model.mixture
    forests = {name: mixture.forests[name] for choice in mixture.choices.values() for name in choice.voters}
    header = _Header(
        format=FORMAT,
        about=model.about,
        seed=mixture.seed,
        choices=mixture.choices,
        scales=list(mixture.scales),
        forests={name: len(forest) for name, forest in forests.items()},
    )
    parts: dict[str, Any] = {f"scales/{number}": scale for number, scale in enumerate(mixture.scales.values())}
    for number, forest in enumerate(forests.values()):
        parts |= {f"{number}/{batch}": trees for batch, trees in enumerate(forest)}
    arrays = {f"{place}/{name}": array for place, part in parts.items() for name, array in part._asdict().items()}
    with atomic(path) as stream:
        np.savez(stream, header=np.array(header.model_dump_json()), **arrays)


def _checked_trees(trees: Trees, about: About) -> Trees:
    """The kernel trusts its input, so every index is checked: children must follow level by level."""
    roots, feature, _, target = trees
    nodes, splits = np.arange(len(feature)), feature != LEAF
    typed = all(array.ndim == 1 and array.dtype == dtype for array, dtype in zip(trees, DTYPES, strict=True))
    if not typed or len({len(array) for array in trees[1:]}) > 1 or roots[0] != 0:
        raise ValueError("its arrays do not fit together")
    tree = np.repeat(np.arange(len(roots)), np.diff(roots, append=len(nodes)))
    # Before a node's children come the roots so far, and two children for each earlier split.
    children = tree + 2 * np.cumsum(splits) - 1
    sound_split = (feature >= 0) & (target > 0) & (nodes + target == children)
    sound_leaf = (target >= 0) & (target < len(about.classes))
    whole = np.array_equal(np.bincount(tree, minlength=len(roots)), 1 + 2 * np.bincount(tree, splits, len(roots)))
    if not whole or not np.where(splits, sound_split, sound_leaf).all():
        raise ValueError("its trees are broken")
    return trees


def _checked_scale(scale: Scale, about: About) -> Scale:
    features, cases = scale.values.shape
    fits = features == len(about.features) and scale.below.shape == (features, cases + 1)
    if not fits or any(array.dtype != np.float64 for array in scale):
        raise ValueError("a subject's scale is broken")
    return scale


def _read(arrays: Any, header: _Header) -> Model:
    def part(kind: Any, place: str) -> Any:
        return kind(*(arrays[f"{place}/{name}"] for name in kind._fields))

    about, mixture = header.about, Mixture(len(header.about.classes), header.seed, header.choices)
    for number, subject in enumerate(header.scales):
        mixture.scales[subject] = _checked_scale(part(Scale, f"scales/{number}"), about)
    for number, (name, batches) in enumerate(header.forests.items()):
        mixture.forests[name] = [_checked_trees(part(Trees, f"{number}/{batch}"), about) for batch in range(batches)]
    widest = {name: max(trees.feature.max() for trees in forest) for name, forest in mixture.forests.items()}
    for subject, choice in header.choices.items():
        columns = len(about.features) * (2 if subject in mixture.scales else 1)
        if max(map(widest.__getitem__, choice.voters)) >= columns or not all(
            0 < weight < 10**9 for weight in choice.voters.values()
        ):
            raise ValueError("a subject's choice is broken")
    return Model(about, mixture)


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
