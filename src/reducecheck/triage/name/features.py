"""Describes a failing program in lines of a few words, which the catalogue's signs match."""

import re
from collections.abc import Iterator

from reducecheck.core.dtypes import Tensor
from reducecheck.core.program import Program
from reducecheck.errors import ReducecheckError
from reducecheck.ir.custom import parse
from reducecheck.ir.edit.build import Unfit
from reducecheck.ir.edit.graph import Graph
from reducecheck.ir.edit.inline import graph_of
from reducecheck.ir.edit.loops import reduces
from reducecheck.ir.edit.summary import kind_of_step
from reducecheck.ir.model import Operation
from reducecheck.load.types import declared_type
from reducecheck.meanings import name_of

MOST_CHARACTERS = 2**16  # a larger program has every feature somewhere, so they tell nothing
_AT_DEFAULT = re.compile(r"[^1-9]*|false")
_FROM_ONE = ("stride", "dilation", "group")


def _attributes(op: Operation) -> Iterator[str]:
    """Name those that are not 0, false or, for a factor, 1. A text is named with its value."""
    for name, own in {**op.properties, **op.attributes}.items():
        name, value = name.removeprefix("torch.onnx."), re.sub(r"s?i\d+", "", own.text)
        value = re.sub(r"\b1\b", "0", value) if any(word in name for word in _FROM_ONE) else value
        if value.startswith('"') and name != "name":
            yield f"{name}={value[1:-1]}"
        elif "true" in value or not _AT_DEFAULT.fullmatch(value):
            yield name


def _transposes(op: Operation) -> bool:
    """Whether a product reads its first operand by columns, or its second by rows."""
    picks = [own.picked for own in op.get("indexing_maps") or ()]
    if not reduces(op) or len(picks) != 3 or not all(own and len(own) > 1 for own in picks):
        return False
    first, second, result = picks
    return bool(first[-1] in result or second[-1] not in result)


def _is_uniform(graph: Graph, op: Operation | None) -> bool:
    """Whether it is a fill, or is computed from fills alone."""
    if op is None or op.name not in ("linalg.generic", "linalg.fill"):
        return False
    return op.name == "linalg.fill" or _reads_uniform(graph, op)


def _reads_uniform(graph: Graph, op: Operation) -> bool:
    inputs = op.operands[: len(op.operands) - len(op.results)]
    return bool(inputs) and all(_is_uniform(graph, graph.makers.get(own.name)) for own in inputs)


def _line(graph: Graph, op: Operation) -> str:
    """Give words such as `onnx.MaxPool ceil_mode pads on dynamic ui8`."""
    tensors = list(
        filter(None, (declared_type(value.type) for value in (*op.operands, *op.results)))
    )
    shapes = {extent for own in tensors for extent in own.shape}
    words = [word for word, extent in (("dynamic", -1), ("empty", 0)) if extent in shapes]
    words += dict.fromkeys(f"{'u' * own.unsigned}{own.dtype}" for own in tensors)
    if op.dialect in ("linalg", "tensor", "iree_linalg_ext"):
        kind = [kind_of_step(graph, op), *["unsigned"] * ("unsigned" in str(op.attribute("cast")))]
        maps = str(op.attribute("indexing_maps"))
        kind += ["of-uniform"] * (reduces(op) and _reads_uniform(graph, op))
        kind += ["transposed-operand"] * _transposes(op)
        kind += [word for word in ("floordiv", "mod") if f" {word} " in maps]
    else:
        inner = dict.fromkeys(own.name for own in op.walk() if own is not op and own.results)
        kind = [name_of(op), *sorted(_attributes(op)), *inner]
    return " ".join([*kind, "on", *words])


def _reduces_outer_axis(op: Operation) -> bool:
    if op.name == "linalg.softmax":
        operand = declared_type(op.operands[0].type)
        return bool(operand and op.get("dimension") < len(operand.shape) - 1)
    picks = [own.picked for own in op.get("indexing_maps") or ()]
    return bool(reduces(op) and picks and picks[0] and picks[-1] and picks[0][-1] in picks[-1])


def _ends_inside_a_word(tensor: Tensor) -> bool:
    width = tensor.dtype.numpy.itemsize
    return width < 4 and (-1 in tensor.shape or tensor.size * width % 4 > 0)


def features_of(program: Program, executor: str = "") -> list[str]:
    """Give a line for each op that makes a tensor, for each flag, and for the target.

    `executor` names the driver or the virtual machine that runs the code, if one does.
    """
    config = program.config
    lines = [*config.flags, f"target {config.target}", *[f"run by {executor}"] * bool(executor)]
    lines += ["partial word"] * any(
        map(_ends_inside_a_word, (*program.arguments, *program.results))
    )
    lines += re.findall(r"(?:transform\.[\w.]+|use_scaling_algorithm)", config.schedule)
    if len(program.mlir) > MOST_CHARACTERS:
        return lines
    try:
        graph = graph_of(parse(program.mlir, locations=False), program.function, None)
    except (ReducecheckError, Unfit):
        return lines
    lines += ["outer reduction"] * any(map(_reduces_outer_axis, graph.ops))
    making = (op for op in graph.ops if any("tensor" in str(own.type) for own in op.results))
    return [*(_line(graph, op) for op in making), *dict.fromkeys(lines)]
