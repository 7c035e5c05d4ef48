"""Reads `.onnx` files with the importer of the installed IREE."""

import importlib.util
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


def import_onnx(path: Path, timeout: float) -> str:
    """Give the model as MLIR. One of an old opset is upgraded first, if ONNX can do that."""
    if importlib.util.find_spec("onnx") is None:
        raise CannotCheck("reading .onnx needs the onnx package: pip install onnx")
    attempts = [["--opset-version", str(_OPSET)]] * (_opset(path) < _OPSET) + [[]]
    with process.scratch() as folder:
        command = [sys.executable, "-m", "iree.compiler.tools.import_onnx", str(path.absolute())]
        for options in attempts:
            finished = process.run([*command, *options, "-o", folder / "model.mlir"], timeout)
            if finished.code == 0:
                return (folder / "model.mlir").read_text("utf-8")
    if finished.code is None:
        raise CannotCheck(f"importing {path} takes over {timeout:g} s; raise --timeout")
    cause = finished.stderr.strip().rpartition("\n")[2][:300] or finished.signal
    raise BadInput(f"IREE's importer cannot read {path}: {cause}")
