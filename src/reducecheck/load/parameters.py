"""Reads the weights that a model keeps in files of their own, which `--parameters` names."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, Tensor
from reducecheck.core.program import Archive
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.ir import scan
from reducecheck.ir.constants import from_bytes
from reducecheck.ir.model import Operation
from reducecheck.ir.types import parse_type, tensor_of

_SUFFIXES = (".irpa", ".safetensors", ".gguf")
_STRING = r'"(?:[^"\\]|\\.)*"'
_NAMED = re.compile(rf"#\w+\.parameter\.named<(?:({_STRING})::)?({_STRING}).*> : (tensor<.*)")
_LISTED = 5


def parse_archive(spec: str | Path) -> Archive:
    """Read `[SCOPE=]FILE`. A file whose own path has `=` in it needs no scope."""
    scope, _, name = ("", "", spec) if _is_path(spec) else str(spec).partition("=")
    path = Path(name).expanduser()
    if not path.is_file():
        raise BadInput(f"--parameters: there is no file {path}")
    if path.suffix not in _SUFFIXES:
        raise BadInput(f"--parameters: {path} must end in {', '.join(_SUFFIXES)}")
    return Archive(path.absolute(), scope)


def _is_path(spec: str | Path) -> bool:
    return isinstance(spec, Path) or "=" not in spec or Path(spec).is_file()


def _entries(path: Path) -> list[tuple[str, Any]]:
    try:
        from iree.runtime import ParameterIndex  # slow to import, and most models do not need it
    except ImportError as error:
        raise CannotCheck(f"weights are read with iree-base-runtime: {error}") from None
    index = ParameterIndex()
    try:
        index.load(str(path))
    except (ValueError, RuntimeError, IndexError) as error:
        cause = str(error).rpartition("; ")[2]
        raise BadInput(f"--parameters: cannot read {path}: {cause}") from None
    return list(index.items())


def _label(scope: str, name: str) -> str:
    return f"{scope}::{name}" if scope else name


def external_weights(module: Operation) -> dict[tuple[str, str], Tensor | None]:
    """Give the type of each weight that a module loads, by scope and name."""
    named = filter(None, (_NAMED.match(attribute.text) for attribute in module.all_attributes()))
    return {
        (scan.unquoted(found[1] or '""'), scan.unquoted(found[2])): tensor_of(parse_type(found[3]))
        for found in named
    }


class Weights:
    """The contents of some archives. It is the interpreter's `parameters`."""

    def __init__(self, archives: Sequence[Archive] = ()) -> None:
        self._entries: dict[tuple[str, str], Any] = {}
        for archive in archives:
            for name, entry in _entries(archive.path):
                self._entries.setdefault((archive.scope, name), entry)  # as in the runtime

    def __call__(self, scope: str, name: str, type_: Tensor) -> Array:
        if (scope, name) not in self._entries:
            raise BadInput(self._lacking([(scope, name)]))
        entry = self._entries[scope, name]
        if entry.is_splat:
            data = np.resize(np.frombuffer(entry.splat_pattern, np.uint8), entry.length).tobytes()
        else:
            data = bytes(entry.file_view)
        return from_bytes(data, type_.shape, type_.dtype)

    def _lacking(self, keys: Sequence[tuple[str, str]]) -> str:
        names = ", ".join(_label(*key) for key in keys[:_LISTED])
        more = f" and {len(keys) - _LISTED} more" * (len(keys) > _LISTED)
        scope, name = keys[0]
        elsewhere = any(name == other for _, other in self._entries)
        spelling = f"--parameters {scope}=FILE" if scope else "--parameters FILE, with no scope"
        advice = "the file has them, but under another scope: pass" if elsewhere else "pass"
        return f"the model loads weights that were not given: {names}{more}; {advice} {spelling}"

    def require(self, module: Operation) -> None:
        """Refuse a model unless each weight that it loads is here, and has the right size."""
        wanted = external_weights(module)
        if missing := [key for key in wanted if key not in self._entries]:
            raise BadInput(self._lacking(missing))
        for key, type_ in wanted.items():
            have = self._entries[key].length
            if type_ and type_.dtype.bits >= 8 and have != type_.size * type_.dtype.numpy.itemsize:
                raise BadInput(
                    f"the weight {_label(*key)} is {type_}, but its file has {have} bytes"
                )
