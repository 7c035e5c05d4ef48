"""Reads `.onnx` files with the importer of the installed IREE."""

import importlib.util
import shutil
import sys
from pathlib import Path

from reducecheck.errors import BadInput, CannotCheck
from reducecheck.toolchain import process

_OPSET = 17  # IREE lowers many ops, such as Unsqueeze, only in the form that they have had since


def _opset(path: Path) -> int:
    import onnx
    from google.protobuf.message import DecodeError

    try:
        model = onnx.load(path, load_external_data=False)
    except (DecodeError, OSError) as error:
        raise BadInput(f"{path} is not an ONNX model: {error}") from None
    if not model.graph.output:
        raise BadInput(f"{path} is not an ONNX model: it has no graph")
    versions = (used.version for used in model.opset_import if used.domain in ("", "ai.onnx"))
    return int(max(versions, default=_OPSET))


def _with_plain_files(path: Path, folder: Path) -> Path:
    """ONNX refuses external data behind a link, and a Hugging Face cache has nothing else."""
    import onnx

    weights = onnx.load(path, load_external_data=False).graph.initializer
    places = {Path(e.value) for own in weights for e in own.external_data if e.key == "location"}
    inside = [own for own in places if not own.is_absolute() and ".." not in own.parts]
    if (
        not any((path.parent / own).is_symlink() for own in (Path(path.name), *inside))
        or not inside
    ):
        return path.absolute()
    for name in (Path(path.name), *inside):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            shutil.copyfile(path.parent / name, folder / name)
        except FileNotFoundError:
            raise BadInput(f"{path} keeps its weights in {name}, which is missing") from None
    return folder / path.name


def import_onnx(path: Path, timeout: float) -> str:
    """Give the model as MLIR. One of an old opset is upgraded first, if ONNX can do that."""
    if importlib.util.find_spec("onnx") is None:
        raise CannotCheck("reading .onnx needs the onnx package: pip install onnx")
    attempts = [["--opset-version", str(_OPSET)]] * (_opset(path) < _OPSET) + [[]]
    with process.scratch() as folder:
        plain = _with_plain_files(path, folder)
        command = [sys.executable, "-m", "iree.compiler.tools.import_onnx", str(plain)]
        for options in attempts:
            finished = process.run([*command, *options, "-o", folder / "model.mlir"], timeout)
            if finished.code == 0:
                return (folder / "model.mlir").read_text("utf-8")
    if finished.code is None:
        raise CannotCheck(f"importing {path} takes over {timeout:g} s; raise --timeout")
    cause = finished.stderr.strip().rpartition("\n")[2][:300] or finished.signal
    raise BadInput(f"IREE's importer cannot read {path}: {cause}")
