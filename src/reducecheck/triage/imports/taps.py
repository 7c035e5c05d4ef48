"""Finds the value of every tensor of a front end's function, as its importer has it computed.

A copy of the function returns them all. It is imported once, and interpreted for each call.
"""

import contextlib
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, Tensor
from reducecheck.core.program import Program
from reducecheck.engine.execute import Engine
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.ir.constants import array_of
from reducecheck.ir.edit.graph import Graph
from reducecheck.ir.model import Operation, Value
from reducecheck.ir.printer import printed
from reducecheck.load.mlir import FRONT_ENDS, lowered
from reducecheck.load.parameters import Weights
from reducecheck.load.types import declared_type, is_runnable
from reducecheck.meanings import name_of
from reducecheck.meanings.source import as_declared, signless
from reducecheck.oracle.interpreter import evaluate
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.process import scratch

_HEAVY = 4096  # elements of a constant that is passed as an argument, to keep the copy small
_LITERALS = {
    "onnx.Constant": "torch.onnx.value", "torch.vtensor.literal": "value",
    "stablehlo.constant": "value", "tosa.const": "values",
}  # fmt: skip
# The ops of torch that make sizes, lists and other values which are not tensors.
_SCALARS: dict[str, Callable[..., Any]] = {
    "torch.prim.ListConstruct": lambda *items: list(items),
    "torch.derefine": lambda value: value,
    "torch.aten.size.int": lambda x, axis: x.shape[axis],
    "torch.aten.add.int": operator.add,
    "torch.aten.sub.int": operator.sub,
    "torch.aten.mul.int": operator.mul,
    "torch.aten.floordiv.int": operator.floordiv,
    "torch.aten.item": lambda x: x.item(),
    "torch.aten.Float.Scalar": float,
}


def tensor_type(value: Value) -> Tensor | None:
    """Give the type of a value that a function could return."""
    type_ = declared_type(value.type)
    return type_ if type_ and is_runnable(type_) else None


def literal_of(op: Operation) -> Array | None:
    found = op.attribute(_LITERALS.get(name_of(op), ""))
    if not found or not found.text.startswith("dense") or not tensor_type(op.results[0]):
        return None
    with contextlib.suppress(BadInput, CannotCheck):
        return array_of(found)
    return None


def _scalar(op: Operation, operands: Sequence[Any]) -> Any:
    """Raises KeyError for an op that is not known here."""
    if op.name == "torch.constant.float":
        return float(array_of(op.properties.get("value") or op.attributes["value"]))
    if op.name.startswith("torch.constant."):
        return op.get("value")
    return _SCALARS[op.name](*operands)


@dataclass
class Taps:
    """`graph` is the function of `program`, without dead ops."""

    engine: Engine
    graph: Graph
    program: Program
    weights: Weights

    @cached_property
    def literals(self) -> dict[Operation, Array]:
        return {op: v for op in self.graph.ops if (v := literal_of(op)) is not None}

    @cached_property
    def heavy(self) -> list[Operation]:
        return [op for op, values in self.literals.items() if values.size > _HEAVY]

    def used(self, op: Operation) -> list[int]:
        """List the tensor results that matter. An importer may get the others wrong unharmed."""
        graph = self.graph
        return [
            at
            for at, value in enumerate(op.results)
            if tensor_type(value) and (value.name in graph.users or value in graph.results)
        ]

    @cached_property
    def _copy(self) -> Graph:
        made = (op for op in self.graph.ops if op.dialect in FRONT_ENDS and op not in self.literals)
        ops = [op for op in made if op.name != "torch_c.to_builtin_tensor"]
        tapped = [op.results[at] for op in ops for at in self.used(op)]
        return self.graph.cut(tapped, self.graph.effects, self.heavy)

    @cached_property
    def _program(self) -> Program:
        sides = (self._copy.arguments, self._copy.results)
        arguments, results = (tuple(filter(None, map(tensor_type, side))) for side in sides)
        text = printed(self._copy.module(self.program.function))
        return replace(self.program, mlir=text, arguments=arguments, results=results, reference="")

    @cached_property
    def _imported(self) -> Operation | None:
        return lowered(self.engine, self._program.mlir, "", self._program.config)

    @cached_property
    def _compiled(self) -> bytes:
        with self.engine.compiled(self._program) as module:
            return module.read_bytes()

    def _run(self, arguments: list[Array]) -> list[Array]:
        with scratch() as folder:
            (folder / "module").write_bytes(self._compiled)
            with self.engine.loaded(folder / "module", self._program) as call:
                stacks = call([values[None] for values in arguments], 1, self._program.results)
        return [stack[0, ...] for stack in stacks]

    def _tapped(self, arguments: list[Array], by_running: bool) -> list[Array]:
        if not self._copy.results:
            return []
        if self._imported is None:
            raise CannotCheck("the importer fails on a copy that returns every tensor")
        try:
            if by_running:
                return self._run(arguments)
            return evaluate(self._imported, self.program.function, arguments, False, self.weights)
        except Fault as fault:
            raise CannotCheck(f"a copy that returns every tensor fails: {fault.gist}") from None

    def values(self, inputs: dict[str, Array], by_running: bool) -> dict[str, Any]:
        """Give every value that is known, by name. Raises CannotCheck if the tensors are not.

        With `by_running` the copy is compiled and run, and not interpreted.
        """
        known: dict[str, Any] = {op.results[0].name: v for op, v in self.literals.items()} | inputs
        arguments = [signless(np.asarray(known[value.name])) for value in self._copy.arguments]
        tapped = self._tapped(arguments, by_running)
        known.update(zip((value.name for value in self._copy.results), tapped, strict=True))
        for value in self.graph.values:
            if value.name in known and (type_ := tensor_type(value)):
                known[value.name] = as_declared(known[value.name], type_)
        known.update(self._scalars(known))
        return known

    def _scalars(self, known: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        """Yield each as soon as it is known, because the next may need it."""
        for op in self.graph.ops:
            if len(op.results) == 1 and op.results[0].name not in known:
                with contextlib.suppress(LookupError, ValueError, ZeroDivisionError):
                    yield op.results[0].name, _scalar(op, [known[v.name] for v in op.operands])
