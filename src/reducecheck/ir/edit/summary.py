"""Each step of a small function in a few words, by which failures are grouped and recognised."""

from reducecheck.ir.edit.cuts import weights
from reducecheck.ir.edit.graph import Graph
from reducecheck.ir.edit.loops import maps_of, reduced_loops, reduces
from reducecheck.ir.model import Operation
from reducecheck.ir.types import element_of, shape_of

_WITH_A_BODY = ("linalg.generic", "linalg.reduce", "iree_linalg_ext.scan")
_STARTS = {"linalg.fill": "fill", "arith.constant": "splat", "tensor.empty": "empty"}


def _adjectives(op: Operation) -> list[str]:
    maps = (maps_of(op) or ()) if op.name == "linalg.generic" else ()
    picks = [own.picked for own in maps]
    holds = {
        "reducing": bool(maps) and reduces(op),
        "windows": None in picks,
        "transposed": not reduces(op) and any(p and list(p) != sorted(p) for p in picks),
        "multi-result": bool(maps) and len(op.results) > 1,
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
        makers = (graph.makers.get(init.name) for init in op.operands[-len(op.results) :])
        words += ["from", *sorted({_start(graph, maker) for maker in makers})]
    return " ".join(words)


def summary_of_step(graph: Graph, op: Operation) -> str:
    """Add the types to the kind, as in `tensor.pad on dynamic f32`."""
    types = [value.type for value in (*op.operands, *op.results)]
    elements = dict.fromkeys(name for t in types if (name := str(element_of(t))) != "index")
    dynamic = ["dynamic"] * any(-1 in shape_of(type_) for type_ in types)
    return " ".join([kind_of_step(graph, op), "on", *dynamic, *elements])
