"""Writes the part of a test's `main` that calls dispatches, as IREE's runtime would."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from reducecheck.core.dtypes import Array, Shape, Tensor
from reducecheck.ir.bindings import PUSH_CONSTANT, SUBSPAN
from reducecheck.ir.model import Operation
from reducecheck.ir.types import ScalarType, ShapedType, Type, element_of, tensor_of
from reducecheck.oracle.interpreter.lowered.memory import Pointer, row_major
from reducecheck.triage.upstream import function as functions
from reducecheck.triage.upstream.call import Call, Output, dense
from reducecheck.triage.upstream.culprit import Inexpressible
from reducecheck.triage.upstream.function import Parameter, UpstreamFunction
from reducecheck.triage.upstream.launch import Launch, Schedule, views_of


@dataclass(frozen=True)
class _Binding:
    """A memref or a tensor that a dispatch makes of a buffer."""

    base: Pointer  # where its memref points
    start: int  # the elements from there to its first, which a strided layout counts
    shape: Shape
    type: ShapedType

    @property
    def elements(self) -> Array:
        """View the buffer from `base` on as elements of the binding's type."""
        tensor = tensor_of(self.type.element)
        if not tensor or tensor.dtype.bits < 8:
            raise Inexpressible(f"a binding has the type {self.type}")
        size, room = tensor.dtype.numpy.itemsize, len(self.base.buffer) - self.base.offset
        return self.base.bytes(room // size * size).view(tensor.dtype.numpy)

    @property
    def view(self) -> tuple[int, int, Type]:
        """Bindings with equal views can share one flat memref."""
        return id(self.base.buffer), self.base.offset, self.type.element


def _bindings(function: UpstreamFunction, launch: Launch) -> dict[Operation, _Binding]:
    sources = {p.source: p.value.type for p in function.parameters if p.source}
    subspans = [op for op in sources if op.name == SUBSPAN]
    found = {}
    for op, view in zip(subspans, views_of(function.original, subspans, launch), strict=True):
        type_ = sources[op]
        assert isinstance(type_, ShapedType), "the oracle has made a view of it"
        if type_.kind == "memref" and type_.extras:
            found[op] = _Binding(view.base, view.offset, view.shape, type_)
        else:
            first = view.base + view.offset * view.dtype.numpy.itemsize
            found[op] = _Binding(first, 0, view.shape, type_)
    return found


@dataclass
class _Writer:
    mixed: set[int]  # the buffers that have several views, and so are held as bytes
    call: Call = field(default_factory=Call)
    held: dict[int, str] = field(default_factory=dict)
    flats: dict[tuple[int, int, Type], Output] = field(default_factory=dict)
    written: list[tuple[_Binding, str]] = field(default_factory=list)  # with a returned tensor

    def _global(self, values: Array, element: Type) -> str:
        symbol, flat = (
            f"buffer{len(self.call.globals)}",
            ShapedType(values.shape, element, "memref"),
        )
        self.call.globals.append(f"memref.global @{symbol} : {flat} = {dense(values, element)}")
        return self.call.define(f"memref.get_global @{symbol} : {flat}")

    def _flat(self, binding: _Binding) -> Output:
        if binding.view not in self.flats:
            buffer, values = binding.base.buffer, binding.elements
            flat = ShapedType(values.shape, binding.type.element, "memref")
            if id(buffer) in self.mixed:
                if id(buffer) not in self.held:
                    self.held[id(buffer)] = self._global(buffer.view(np.int8), ScalarType("i8"))
                view = f"{self.held[id(buffer)]}[{self.call.number(binding.base.offset)}][]"
                name = self.call.define(f"memref.view {view} : memref<{len(buffer)}xi8> to {flat}")
            else:
                name = self._global(values, flat.element)
            self.flats[binding.view] = Output(name, flat)
        return self.flats[binding.view]

    def _memref(self, binding: _Binding) -> str:
        flat, shape, start = self._flat(binding), binding.shape, binding.start
        strides = list(row_major(shape))
        layout = (f"strided<{strides}, offset: {start}>",) if start else ()
        static, name = ShapedType(shape, flat.type.element, "memref", layout), flat.name
        if static != flat.type:
            name = self.call.define(
                f"memref.reinterpret_cast {name} to offset: [{start}], sizes: {list(shape)}, "
                f"strides: {strides} : {flat.type} to {static}"
            )
        return self.call.cast(name, static, binding.type)

    def _operand(self, parameter: Parameter, launch: Launch, binding: _Binding | None) -> str:
        op = parameter.source
        assert op, "a dispatch has no arguments"
        if binding and binding.type.kind == "memref":
            return self._memref(binding)
        if binding:
            values = binding.elements[: math.prod(binding.shape)].reshape(binding.shape)
            return self.call.tensor(values, binding.type)
        if op.name == PUSH_CONSTANT:
            constant = launch.workgroup.constants[op.get("ordinal", op.get("index"))]
            return self.call.number(int(constant), parameter.value.type)
        if op.name == functions.WORKGROUP_COUNT:
            return self.call.number(launch.counts[op.get("dimension")])
        return f"%workgroup{op.get('dimension')}"

    def launch(self, function: UpstreamFunction, launch: Launch) -> None:
        """Call a dispatch once for each workgroup."""
        call, bindings = self.call, _bindings(function, launch)
        sources = [parameter.source for parameter in function.parameters if parameter.source]
        operands = [
            self._operand(parameter, launch, bindings.get(source))
            for parameter, source in zip(function.parameters, sources, strict=True)
        ]
        axes = sorted({op.get("dimension") for op in sources if op.name == functions.WORKGROUP_ID})
        if axes and function.results:
            raise Inexpressible("the dispatch is split into workgroups, but is still on tensors")
        ends = {axis: call.number(launch.counts[axis]) for axis in axes}
        call.lines += [f"scf.for %workgroup{a} = %c0 to {n} step %c1 {{" for a, n in ends.items()]
        returned = call.call(function, operands)
        call.lines[-1] = "  " * bool(axes) + call.lines[-1]
        call.lines += ["}"] * len(axes)
        self.written += zip((bindings[op] for op in function.stored), returned, strict=True)

    def output(self, result: Pointer, tensor: Tensor) -> None:
        for binding, name in self.written:
            if binding.base.buffer is result.buffer and binding.base.offset == result.offset:
                return self.call.tensor_output(name, binding.type, binding.shape)
        size = tensor.dtype.numpy.itemsize
        for (buffer, offset, element), flat in self.flats.items():
            stored = tensor_of(element_of(element))
            fits = stored and stored.dtype.numpy.itemsize == size
            if fits and buffer == id(result.buffer) and offset <= result.offset:
                start = (result.offset - offset) // size
                return self.call.outputs.append(Output(flat.name, flat.type, start))
        raise Inexpressible("a result of the program is not in a binding of a dispatch")


def call_dispatches(
    by_name: Mapping[str, UpstreamFunction], schedule: Schedule, types: Sequence[Tensor]
) -> Call:
    """Call the dispatches in turn. `by_name` has the function of each, under IREE's name for it."""
    steps = [(by_name[launch.function], launch) for launch in schedule.launches]
    if steps[1:] and any(function.results for function, _ in steps):
        raise Inexpressible("the program has several dispatches, which are still on tensors")
    views = {binding.view for step in steps for binding in _bindings(*step).values()}
    counts = Counter(buffer for buffer, _, _ in views)
    writer = _Writer({buffer for buffer, count in counts.items() if count > 1})
    for step in steps:
        writer.launch(*step)
    for result, tensor in zip(schedule.results, types, strict=False):
        writer.output(result, tensor)
    return writer.call
