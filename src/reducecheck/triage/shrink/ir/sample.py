"""Defines the IR shrinker's candidate, a function with its inputs and flags, and its passes."""

import contextlib
import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, Shape
from reducecheck.core.program import Config
from reducecheck.errors import ReducecheckError
from reducecheck.ir.edit import bodies, cuts, portable, ranks, resize
from reducecheck.ir.edit.axes import Axis
from reducecheck.ir.edit.graph import Captured, Graph
from reducecheck.ir.model import Operation
from reducecheck.ir.printer import printed
from reducecheck.ir.types import shape_of
from reducecheck.oracle.interpreter import evaluate
from reducecheck.oracle.interpreter.machine import Parameters
from reducecheck.oracle.interpreter.values import Bounded
from reducecheck.triage.shrink.loop import fewer

# numpy raises the last two where an edit has left dynamic extents that do not fit each other.
UNDEFINED = (ReducecheckError, ValueError, IndexError)
_MOST_PLACED = 4


def capture(graph: Graph, parameters: Parameters | None = None) -> Captured:
    """Run a function in the interpreter, and note every value as far as it gets."""
    if graph.inputs is None:
        return {}
    found: dict[str, Array] = dict(graph.inputs)

    def note(op: Operation, _: list[Any], results: list[Any]) -> None:
        for value, result in zip(op.results, results, strict=True):
            if isinstance(result, Bounded) and graph.makers.get(value.name) is op:
                found[value.name] = result.best[0, ...]

    with contextlib.suppress(*UNDEFINED):
        arguments = [graph.inputs[value.name] for value in graph.arguments]
        evaluate(graph.module("captured"), "captured", arguments, False, parameters, note)
    return found


@dataclass(frozen=True, eq=False)
class Sample:
    graph: Graph
    config: Config

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        inputs = [
            (a.shape, hash(np.asarray(a).tobytes())) for a in (self.graph.inputs or {}).values()
        ]
        return hash((printed(self.graph.module("f")), self.config, *inputs))

    @cached_property
    def captured(self) -> Captured:
        return capture(self.graph)

    @property
    def shapes(self) -> list[Shape]:
        """List the shapes of its values. A dynamic extent counts as 1, except in an argument."""
        inputs = self.graph.inputs or {}
        return [
            inputs[v.name].shape if v.name in inputs else tuple(map(abs, shape_of(v.type)))
            for v in self.graph.values
        ]

    @cached_property
    def order(self) -> tuple[int, ...]:
        """Simpler samples have smaller keys."""
        graph = self.graph
        ops = [inner for op in graph.ops for inner in op.walk()]
        frills = (graph.attributes, graph.surroundings.attributes, graph.surroundings.properties)
        return (
            len(graph.steps),
            len(cuts.weights(graph)),
            len(graph.results),
            sum(shape_of(value.type).count(-1) for value in graph.values),
            sum(op.name != "arith.constant" for op in ops),
            sum(map(math.prod, self.shapes)),
            sum(map(len, self.shapes)),
            len(self.config.flags),
            sum(portable.is_young(op) + len(portable.optional(op)) for op in ops)
            + sum(map(len, frills)),
        )

    def of(self, graphs: Iterator[Graph]) -> Iterator["Sample"]:
        return (Sample(graph, self.config) for graph in graphs)

    def islands(self) -> Iterator["Sample"]:
        return self.of(cuts.islands(self.graph, self.captured))

    def islands_at(self, places: Collection[str]) -> Iterator["Sample"]:
        """Propose what lies around the steps with these places in the source."""
        ops = [op for op in self.graph.steps if any(own in (op.location or "") for own in places)]
        return self.of(cuts.islands_around(self.graph, ops[:_MOST_PLACED], self.captured))

    def fewer_results(self) -> Iterator["Sample"]:
        return self.of(cuts.single_results(self.graph))

    def fewer_steps(self) -> Iterator["Sample"]:
        graph = self.graph
        return self.of(cuts.only(graph, steps, self.captured) for steps in fewer(graph.steps))

    def bypasses(self) -> Iterator["Sample"]:
        return self.of(cuts.bypasses(self.graph))

    def fewer_weights(self) -> Iterator["Sample"]:
        every = tuple(cuts.weights(self.graph))
        choices = (set(every) - set(kept) for kept in ((), *fewer(every)))
        return self.of(cuts.as_arguments(self.graph, ops, self.captured) for ops in choices if ops)

    def static(self) -> Iterator["Sample"]:
        return self.of(portable.static(self.graph, self.captured))

    def simpler_bodies(self) -> Iterator["Sample"]:
        return self.of(bodies.simpler_bodies(self.graph))

    def shorter(self, wrong: Mapping[Axis, int]) -> Iterator["Sample"]:
        return self.of(resize.shorter(self.graph, self.captured, wrong))

    def lower_ranks(self) -> Iterator["Sample"]:
        return self.of(ranks.lower_ranks(self.graph, self.captured))

    def plainer(self) -> Iterator["Sample"]:
        return self.of(portable.plainer(self.graph))

    def fewer_flags(self) -> Iterator["Sample"]:
        for flags in ((), *fewer(self.config.flags)):
            yield Sample(self.graph, replace(self.config, flags=flags))
