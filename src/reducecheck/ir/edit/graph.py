"""Holds a function with one block, and its inputs, in the form that edits work on."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from reducecheck.core.dtypes import DTYPES, Array
from reducecheck.ir.attributes import Attribute, Symbol
from reducecheck.ir.edit.build import function_of, substituted, used_by, with_body
from reducecheck.ir.model import Operation, Value
from reducecheck.ir.types import ShapedType

Captured = Mapping[str, Array]  # by name, what each value was in one call


def can_be_passed(value: Value) -> bool:
    """Tell whether a value is a tensor that a caller could pass or be given."""
    if not isinstance(value.type, ShapedType):
        return str(value.type).startswith("!torch.vtensor<[")
    element = str(value.type.element).removeprefix("u").removeprefix("s")
    return value.type.kind == "tensor" and not value.type.extras and element in DTYPES


def is_step(op: Operation) -> bool:
    """Tell a step of the computation from what is repeated wherever it is needed.

    Constants, empty and filled tensors, and arithmetic on scalars are not steps.
    """
    if not op.results:
        return True
    reads = any(
        isinstance(value.type, ShapedType) or can_be_passed(value) for value in op.operands
    ) or any(str(value.type).startswith("!torch.list<vtensor") for value in op.operands)
    return reads and op.name != "linalg.fill" and all(map(can_be_passed, op.results))


def _symbols_in(ops: Iterable[Operation]) -> set[str]:
    return {
        attribute.value.path[0]
        for op in ops
        for attribute in op.all_attributes()
        if attribute.text.startswith("@") and isinstance(attribute.value, Symbol)
    }


@dataclass(frozen=True, eq=False)
class Graph:
    """Every value in it has a name of its own, even inside the regions of different ops."""

    arguments: tuple[Value, ...]
    ops: tuple[Operation, ...]  # without the return
    results: tuple[Value, ...]
    inputs: Captured | None  # the arguments' values, unless the function is only compiled
    attributes: Mapping[str, Attribute]  # of the function, such as an ONNX opset
    surroundings: Operation  # the module, without this function

    @cached_property
    def steps(self) -> tuple[Operation, ...]:
        return tuple(filter(is_step, self.ops))

    @cached_property
    def makers(self) -> dict[str, Operation]:
        return {value.name: op for op in self.ops for value in op.results}

    @cached_property
    def uses(self) -> dict[Operation, list[Value]]:
        return {op: used_by(op) for op in self.ops}

    @cached_property
    def users(self) -> dict[str, list[Operation]]:
        found: dict[str, list[Operation]] = {}
        for op, values in self.uses.items():
            for name in {value.name for value in values}:
                found.setdefault(name, []).append(op)
        return found

    @cached_property
    def positions(self) -> dict[Operation, int]:
        return {op: position for position, op in enumerate(self.ops)}

    @property
    def values(self) -> list[Value]:
        return [*self.arguments, *(value for op in self.ops for value in op.results)]

    def cut(
        self, results: Sequence[Value], effects: Iterable[Operation] = (),
        is_given: Iterable[Operation] | None = None, captured: Captured | None = None,
    ) -> Graph:  # fmt: skip
        """Keep what `results` and `effects` need. What `is_given` makes becomes an argument."""
        given, kept = set(is_given or ()), set(effects)
        waiting = [*results, *(value for op in kept for value in self.uses[op])]
        passed: dict[str, Value] = {}
        while waiting:
            value = waiting.pop()
            maker = self.makers.get(value.name)
            if maker is None or maker in given:
                passed[value.name] = value
            elif maker not in kept:
                kept.add(maker)
                waiting += self.uses[maker]
        made = sorted(
            (value for name, value in passed.items() if name in self.makers),
            key=lambda value: (self.positions[self.makers[value.name]], value.name),
        )
        arguments = (*(value for value in self.arguments if value.name in passed), *made)
        known = {**(captured or {}), **(self.inputs or {})}
        complete = self.inputs is not None and all(value.name in known for value in arguments)
        return replace(
            self,
            arguments=arguments,
            ops=tuple(sorted(kept, key=self.positions.__getitem__)),
            results=tuple(results),
            inputs={value.name: known[value.name] for value in arguments} if complete else None,
        )

    @property
    def effects(self) -> list[Operation]:
        """List the ops without results, such as assertions and stores."""
        return [op for op in self.ops if not op.results]

    def rewritten(self, ops: Iterable[Operation], new: Mapping[str, Value] | None = None) -> Graph:
        """Take other ops, put `new` values in the place of the named ones, and drop dead code."""
        new = new or {}
        results = [new.get(value.name, value) for value in self.results]
        arguments = tuple(new.get(value.name, value) for value in self.arguments)
        edited = replace(self, arguments=arguments, ops=substituted(ops, new))
        return edited.cut(results, edited.effects)

    def module(self, name: str) -> Operation:
        """Make a module of this function, and of the other symbols as far as it needs them."""
        others = self.surroundings.symbols()
        needed = _symbols_in(self.ops) & others.keys() if others else set()
        unnamed = [op for op in self.surroundings.children() if op.get("sym_name") is None]
        while needed and (more := _symbols_in([*unnamed, *map(others.__getitem__, needed)])):
            if more & others.keys() <= needed:
                break
            needed |= more & others.keys()
        kept = [
            op
            for op in self.surroundings.children()
            if needed and op.get("sym_name") in (None, *needed)
        ]
        function = function_of(name, self.arguments, self.ops, self.results)
        return with_body(self.surroundings, [*kept, replace(function, attributes=self.attributes)])
