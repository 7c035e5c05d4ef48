"""Describes each step of a small function in a few words, by which failures are grouped."""

from reducecheck.ir.edit.cuts import weights
from reducecheck.ir.edit.graph import Graph
from reducecheck.ir.edit.loops import maps_of, reduced_loops, reduces
from reducecheck.ir.model import Operation
from reducecheck.ir.types import element_of, shape_of

_WITH_A_BODY = ("linalg.generic", "linalg.reduce", "iree_linalg_ext.scan")
_STARTS = {"linalg.fill": "fill", "arith.constant": "splat", "tensor.empty": "empty"}


def _yields_a_constant(op: Operation) -> bool:
    *inner, end = op.body.operations
    computes = any(other.name != "arith.constant" for other in inner)
    return not computes and set(end.operands).isdisjoint(op.body.arguments)


def _adjectives(op: Operation) -> list[str]:
    maps = (maps_of(op) or ()) if op.name == "linalg.generic" else ()
    picks = [own.picked for own in maps]
    holds = {
        "reducing": bool(maps) and reduces(op),
        "windows": None in picks,
        "transposed": not reduces(op) and any(p and list(p) != sorted(p) for p in picks),
        "multi-result": bool(maps) and len(op.results) > 1,
        "uniform": bool(maps) and _yields_a_constant(op),
        "strided": any(stride != 1 for stride in op.get("static_strides", ())),
    }
    return [word for word, own in holds.items() if own]


def _start(graph: Graph, maker: Operation | None) -> str:
    if maker is None:
        return "argument"
    return "constant" if maker in weights(graph) else _STARTS.get(maker.name, "computed")


def kind_of_step(graph: Graph, op: Operation) -> str:
    """Give words such as `linalg.generic reducing arith.addf from fill`."""
    words = [op.name, *_adjectives(op)]
    if op.name in _WITH_A_BODY:
        inner = (o.name for o in op.body.operations if o.results and o.name != "arith.constant")
        words += dict.fromkeys(inner)
    if reduced_loops(op):
        read = (graph.makers.get(value.name) for value in op.operands[: -len(op.results)])
        words += ["of fill"] * any(maker and maker.name == "linalg.fill" for maker in read)
        makers = (graph.makers.get(init.name) for init in op.operands[-len(op.results) :])
        words += ["from", *sorted({_start(graph, maker) for maker in makers})]
    return " ".join(words)


def summary_of_step(graph: Graph, op: Operation) -> str:
    """Add the types to the kind, as in `tensor.pad on dynamic f32`."""
    types = [value.type for value in (*op.operands, *op.results)]
    elements = dict.fromkeys(name for t in types if (name := str(element_of(t))) != "index")
    dynamic = ["dynamic"] * any(-1 in shape_of(type_) for type_ in types)
    return " ".join([kind_of_step(graph, op), "on", *dynamic, *elements])
