"""Removes steps. What a removed step made becomes an argument, with the value that it had."""

from collections.abc import Collection, Iterator

from reducecheck.ir.edit.graph import Captured, Graph, can_be_passed, is_step
from reducecheck.ir.edit.loops import reduces
from reducecheck.ir.model import Operation

_LOADS = ("util.global.load", "flow.tensor.constant", "util.unfoldable_constant")
_LITERALS = ("arith.constant", "stablehlo.constant", "tosa.const", "torch.vtensor.literal")
_REACH = 2  # of an island, in steps from its centre


def only(graph: Graph, steps: Collection[Operation], captured: Captured) -> Graph:
    """Keep just these steps. Their results are returned unless another of them takes them on."""
    chosen, returned = set(steps), {value.name for value in graph.results}
    results = [
        value
        for op in sorted(chosen, key=graph.positions.__getitem__)
        for value in op.results
        if value.name in returned
        or (value.name in graph.users and chosen.isdisjoint(graph.users[value.name]))
    ]
    effects = [op for op in chosen if not op.results]
    return graph.cut(results, effects, set(graph.steps) - chosen, captured)


def _around(graph: Graph, steps: Collection[Operation], after: bool) -> set[Operation]:
    """Add the steps that feed these, or those that they feed."""
    if after:
        near = (user for op in steps for v in op.results for user in graph.users.get(v.name, ()))
    else:
        near = (
            graph.makers[v.name] for op in steps for v in graph.uses[op] if v.name in graph.makers
        )
    return {*steps, *filter(is_step, near)}


def islands(graph: Graph, captured: Captured) -> Iterator[Graph]:
    """Propose each reduction alone, then with what is fused around it, then any step alone.

    Over a few steps the oracle's bounds stay tight, as they do not over a whole model.
    """
    yield from islands_around(graph, list(filter(reduces, graph.steps)), captured)
    yield from (only(graph, [op], captured) for op in graph.steps if not reduces(op))


def islands_around(graph: Graph, ops: Collection[Operation], captured: Captured) -> Iterator[Graph]:
    centres = [{op} for op in ops]
    yield from (only(graph, centre, captured) for centre in centres)
    before = after = centres
    for _ in range(_REACH):
        before = [_around(graph, steps, after=False) for steps in before]
        after = [_around(graph, steps, after=True) for steps in after]
        for one, other in zip(before, after, strict=True):
            yield from (only(graph, steps, captured) for steps in (one, other, one | other))


def single_results(graph: Graph) -> Iterator[Graph]:
    """Propose each result alone, and then all but each."""
    results = graph.results
    if len(results) > 1:
        yield from (graph.cut([value], graph.effects) for value in results)
        for index in range(len(results)):
            yield graph.cut(results[:index] + results[index + 1 :], graph.effects)


def bypasses(graph: Graph) -> Iterator[Graph]:
    """Propose each step replaced by one of its operands, which joins the steps on either side."""
    for op in graph.steps:
        for source in dict.fromkeys(graph.uses[op]) if len(op.results) == 1 else ():
            maker = graph.makers.get(source.name)
            outside = maker is not None or source in graph.arguments
            empty = maker is not None and maker.name == "tensor.empty"
            if source.type == op.results[0].type and outside and not empty:
                others = (other for other in graph.ops if other is not op)
                yield graph.rewritten(others, {op.results[0].name: source})


def weights(graph: Graph) -> list[Operation]:
    """List the constant tensors that hold more than one value."""

    def varies(op: Operation) -> bool:
        held = op.attribute("value") or op.attribute("values")
        start = held.text[:7] if held else ""
        if of_onnx := op.attribute("torch.onnx.value"):  # a small one may be an axis or a shape
            return of_onnx.text.startswith(("dense_r", 'dense<"')) and "xf" in of_onnx.text[-12:]
        return op.name in _LOADS or (
            op.name in _LITERALS and start in ('dense<"', "dense<[", "dense_r")
        )

    return [op for op in graph.ops if varies(op) and can_be_passed(op.results[0])]


def as_arguments(graph: Graph, ops: Collection[Operation], captured: Captured) -> Graph:
    return graph.cut(graph.results, graph.effects, ops, captured)
