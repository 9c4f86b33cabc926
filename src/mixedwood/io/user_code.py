"""Load a user's own code by name, and take a checksum of it."""

import ast
import re
import sys
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from mixedwood.errors import InputError, suggest


def load_object(reference: str, folder: Path) -> Any:
    """`reference` reads "module:name". The module is installed, or else in `folder`."""
    module_name, colon, name = reference.partition(":")
    if not colon:
        raise InputError(f'the factory {reference!r} should read "module:name", as in "my_methods:make".')
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # last, so that a file called numpy.py shadows nothing
    # Python trusts its compiled copy of a module by the file's time, and we go by content.
    was_off, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        module = import_module(module_name)
    finally:
        sys.dont_write_bytecode = was_off
    if not hasattr(module, name):
        raise InputError(f"the module {module_name!r} has no {name!r}. {suggest(name, dir(module))}")
    return getattr(module, name)


def typed(value: Any) -> Any:
    """A config leaves its values as text, and only mixedwood's own keys know their types."""
    if isinstance(value, list):
        return [typed(item) for item in value]
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}
    if isinstance(value, str) and value.lower() in ("true", "false"):
        return value.lower() == "true"
    if isinstance(value, str) and re.fullmatch(r"[+-]?(0|[1-9]\d*)", value):
        return int(value)
    if isinstance(value, str) and re.fullmatch(r"[+-]?(\d+\.\d*|\.\d+|\d+(?=[eE]))([eE][+-]?\d+)?", value):
        return float(value)
    return value


def _source_file(module_name: str) -> Path | None:
    try:
        spec = find_spec(module_name)
    except ImportError, ValueError, AttributeError:  # it is a name inside a module
        return None
    return Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None


def _is_users_own(module_name: str) -> bool:
    package = module_name.partition(".")[0]
    if package == "mixedwood" or package in sys.stdlib_module_names:
        return False
    file = _source_file(package) or _source_file(module_name)
    return file is not None and not {"site-packages", "dist-packages"} & set(file.parts)


def _imported_names(module_name: str, file: Path) -> Iterator[str]:
    package = module_name if file.name == "__init__.py" else module_name.rpartition(".")[0]
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            yield source
            yield from (f"{source}.{alias.name}" for alias in node.names)


def source_files(*module_names: str) -> dict[str, Path]:
    """The files of these modules, and of every module of the user's own that they import, directly or not."""
    files: dict[str, Path] = {}
    waiting = list(module_names)
    while waiting:
        name = waiting.pop()
        file = None if name in files else _source_file(name)
        if file:
            files[name] = file
            waiting += filter(_is_users_own, _imported_names(name, file))
    return files
