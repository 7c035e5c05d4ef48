"""Opens the files that hold several tensors: .npz, .safetensors, and iree-run-module's streams."""

import itertools
import math
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import safetensors

from reducecheck.core.dtypes import Array, Tensor, element_type
from reducecheck.errors import BadInput
from reducecheck.files import read_bytes
from reducecheck.limits import require_file_within
from reducecheck.load.types import spelled_type

Given = str | Path | Array | float  # a tensor as the command line or the Python API gives it
_STREAMED = re.compile(r"(?:(\w+)=)?([@+*])(.+)")


def _npz(path: Path) -> dict[str, Array]:
    with zipfile.ZipFile(path) as archive:
        require_file_within(path, sum(member.file_size for member in archive.infolist()))
    with np.load(path) as archive:
        return dict(archive)


def _safetensors(path: Path) -> dict[str, Array]:
    """The library's own loader for numpy has no bf16."""
    found = {}
    for name, own in safetensors.deserialize(read_bytes(path)):  # type: ignore[no-untyped-call]
        if not (
            dtype := element_type(own["dtype"].lower().replace("bool", "i1").replace("u", "i"))
        ):
            raise ValueError(f"{name} has the type {own['dtype']}")
        found[name] = np.frombuffer(own["data"], dtype.numpy).reshape(own["shape"])
    return dict(sorted(found.items(), key=lambda item: (len(item[0]), item[0])))


def _named(given: Given) -> tuple[Path, dict[str, Array]] | None:
    path = Path(given.lstrip("@")).expanduser() if isinstance(given, str) else given
    if not isinstance(path, Path) or path.suffix.lower() not in (".npz", ".safetensors"):
        return None
    try:
        return path, _npz(path) if path.suffix.lower() == ".npz" else _safetensors(path)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror or error}") from None
    except (ValueError, EOFError, zipfile.BadZipFile, safetensors.SafetensorError) as error:
        raise BadInput(f"cannot read {path}: {error}") from None


def _in_order(
    path: Path, found: Mapping[str, Array], names: Sequence[str], types: Sequence[Tensor]
) -> list[Array]:
    if names and set(names) <= found.keys():
        return [found[name] for name in names]
    if len(found) > 1 and (shared := [name for name in names if name in found]):
        missing = ", ".join(name for name in names if name not in found)
        raise BadInput(f"{path} has {shared[0]}, but not {missing}; it holds {', '.join(found)}")
    numbered = len({name.rstrip("0123456789") for name in found}) == 1
    if path.suffix.lower() == ".npz" or numbered:
        return list(found.values())
    # A .safetensors file keeps no order, so only the types can tell.
    fitting = [[a for a in found.values() if type_.admits(a.shape)] for type_ in types]
    if len(found) != len(types) or any(len(own) != 1 for own in fitting):
        wanted = ", ".join(names) or "with numbers, such as 0 and 1"
        raise BadInput(
            f"{path} has no order, and holds {', '.join(found)}; name its tensors {wanted}"
        )
    return [own[0] for own in fitting]


def _from_stream(path: Path, offset: int, stated: str | None) -> tuple[Array, int]:
    type_ = spelled_type(stated or "")
    try:
        with path.open("rb") as file:
            file.seek(offset)
            if not type_ or path.suffix == ".npy":
                return np.load(file), file.tell()
            flat = np.fromfile(file, type_.dtype.numpy, math.prod(type_.shape))
            return flat.reshape(type_.shape), file.tell()
    except (OSError, ValueError, EOFError) as error:
        raise BadInput(f"cannot read a tensor at byte {offset:,} of {path}: {error}") from None


def _streamed(given: Sequence[Given]) -> Iterator[Given]:
    """Read `@file` from its start, `+file` from where it was left, and `*file` to its end."""
    specs = [_STREAMED.fullmatch(own) if isinstance(own, str) else None for own in given]
    offsets = {
        spec[3]: 0 for spec in specs if spec and spec[2] != "@" and not Path(spec[0]).exists()
    }
    for own, spec in zip(given, specs, strict=True):
        if not spec or spec[3] not in offsets or re.match(r"[\d.]+($|[\s,e])|inf", spec[3]):
            yield own  # also a number with its sign
            continue
        stated, mark, name = spec.groups()
        offsets[name], path = offsets[name] * (mark != "@"), Path(name).expanduser()
        for _ in itertools.count() if mark == "*" else [0]:
            values, offsets[name] = _from_stream(path, offsets[name], stated)
            yield values
            if offsets[name] >= path.stat().st_size:
                break


def one_by_one(
    given: Sequence[Given], names: Sequence[str], types: Sequence[Tensor]
) -> list[Given]:
    """Put in place of each such file its tensors. `names` are the program's, if it has any."""
    each: list[Given] = []
    for own in given:
        if not (named := _named(own)):
            each.append(own)
        elif len(given) == 1:
            each += _in_order(*named, names, types)
        else:
            each += named[1].values()
    return list(_streamed(each))
