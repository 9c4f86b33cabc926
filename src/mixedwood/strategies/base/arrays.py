"""Between a model's nested NamedTuples and the flat arrays that a file stores."""

from functools import cache
from typing import Any, TypeVar, get_type_hints

import numpy as np

Arrays = dict[str, np.ndarray]
Parts = TypeVar("Parts")


def to_arrays(parts: Any, prefix: str = "") -> Arrays:
    arrays: Arrays = {}
    for name, part in parts._asdict().items():
        if isinstance(part, tuple):
            arrays |= to_arrays(part, f"{prefix}{name}.")
        else:
            arrays[prefix + name] = np.asarray(part)
    return arrays


_types_of_fields: Any = cache(get_type_hints)


def from_arrays(kind: type[Parts], arrays: Arrays, prefix: str = "") -> Parts:
    parts = {}
    for name, type_of_part in _types_of_fields(kind).items():
        if issubclass(type_of_part, tuple):
            parts[name] = from_arrays(type_of_part, arrays, f"{prefix}{name}.")
        else:
            parts[name] = arrays[prefix + name]
    return kind(**parts)
