"""Says what an op of a front end may return on given operands, without asking an importer.

A reduction is read back into its step, whose template holds its meaning. Other ops have a plain
reference in numpy or in onnx.reference, or else are not judged.
"""

from collections.abc import Callable, Mapping

from reducecheck.meanings import onnx, plain, stablehlo, torch, tosa
from reducecheck.meanings.judged import Allowed, allowed_by_step, allowed_near
from reducecheck.meanings.reading import Reading
from reducecheck.meanings.source import SourceOp, Unread, name_of

__all__ = ["Allowed", "SourceOp", "Unread", "allowed_for", "is_reduction", "name_of"]

_READERS: Mapping[str, Callable[[SourceOp], Reading]] = {
    **onnx.READERS, **torch.READERS, **stablehlo.READERS, **tosa.READERS,
}  # fmt: skip
_UNREAD_REDUCTIONS = {*onnx.UNREAD, *torch.UNREAD, *stablehlo.UNREAD, *tosa.UNREAD}


def is_reduction(name: str) -> bool:
    """Whether many elements make one in the op of this name, which is as `name_of` gives it."""
    return name in _READERS or name in _UNREAD_REDUCTIONS


def _reading(op: SourceOp) -> Reading:
    try:
        return _READERS[op.name](op)
    except (ValueError, LookupError) as error:  # a later opset may have other operands or modes
        raise Unread(f"it has a form that is not read: {error}") from None


def allowed_for(op: SourceOp) -> Allowed:
    """Raises Unread, with the reason, if nothing can be said of this op on these operands."""
    if op.name in _READERS and not plain.is_elementwise(op):
        return allowed_by_step(op, _reading(op))
    return allowed_near(op, plain.results_of(op))
