"""Writes small models in linalg, an op at a time, as a front end's importer would."""

from dataclasses import dataclass, replace

import ml_dtypes
import numpy as np

_NUMPY = {
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "i8": np.int8,
    "i32": np.int32,
}
_MINUS_INFINITY = {"f32": "0xFF800000", "f16": "0xFC00", "bf16": "0xFF80"}
_INFINITY = {"f32": "0x7F800000", "f16": "0x7C00", "bf16": "0x7F80"}


@dataclass(frozen=True)
class Tensor:
    name: str
    axes: str  # a letter for each axis; tensors broadcast by these letters
    element: str


def identity(combiner, element):
    if combiner in ("maximumf", "minimumf"):
        return (_MINUS_INFINITY if combiner == "maximumf" else _INFINITY)[element]
    if combiner == "maxsi":
        return int(np.iinfo(_NUMPY[element]).min)
    return int(combiner.startswith("mul"))


class Model:
    """One function and its ordinary random inputs. The keywords give the extent of each axis."""

    def __init__(self, dynamic="", **extents):
        self.extents, self.inputs, self._dynamic = extents, [], dynamic
        self._arguments, self._lines, self._sizes = [], [], {}
        self._random = np.random.default_rng(0)

    def type(self, x):
        extents = ("?" if axis in self._dynamic else self.extents[axis] for axis in x.axes)
        return f"tensor<{''.join(f'{extent}x' for extent in extents)}{x.element}>"

    def typed(self, *tensors):
        return f"{', '.join(x.name for x in tensors)} : {', '.join(map(self.type, tensors))}"

    def emit(self, op, results=1):
        name = f"%v{len(self._lines)}"
        self._lines.append(f"{name}{f':{results}' * (results > 1)} = {op}")
        return name

    def _draw(self, axes, element, spread):
        shape = [self.extents[axis] for axis in axes]
        if element[0] == "i":
            return self._random.integers(-100, 100, shape).astype(_NUMPY[element])
        return self._random.normal(0, spread, shape).astype(_NUMPY[element])

    def input(self, axes, element):
        x = Tensor(f"%input{len(self.inputs)}", axes, element)
        if element == "i1":
            self.inputs.append(self._random.random([self.extents[a] for a in axes]) < 0.8)
        else:
            self.inputs.append(self._draw(axes, element, 1))
        self._arguments.append(f"{x.name}: {self.type(x)}")
        for axis in sorted(set(self._dynamic) & set(axes)):
            number = self.emit(f"arith.constant {axes.index(axis)} : index")
            self._sizes[axis] = self.emit(f"tensor.dim {x.name}, {number} : {self.type(x)}")
        return x

    def weights(self, axes, element, spread=1):
        """A constant. None of it is zero, since a term with a weight of zero can be dropped."""
        values, x = self._draw(axes, element, spread), Tensor("", axes, element)
        values[values == 0] = 1
        text = f'arith.constant dense<"0x{values.tobytes().hex()}"> : {self.type(x)}'
        return replace(x, name=self.emit(text))

    def scalar(self, value, element):
        is_float = element[0] != "i" and not isinstance(value, str)
        return self.emit(f"arith.constant {f'{value:e}' if is_float else value} : {element}")

    def empty(self, axes, element):
        x = Tensor("", axes, element)
        sizes = ", ".join(self._sizes[axis] for axis in axes if axis in self._dynamic)
        return replace(x, name=self.emit(f"tensor.empty({sizes}) : {self.type(x)}"))

    def filled(self, axes, element, value):
        x, scalar = self.empty(axes, element), self.scalar(value, element)
        fill = f"linalg.fill ins({scalar} : {element}) outs({self.typed(x)}) -> {self.type(x)}"
        return replace(x, name=self.emit(fill))

    def generic(self, inputs, outputs, body):
        """In `body`, the elements of the operands are %a, %b and so on. Gives the last result."""
        operands = [*inputs, *outputs]
        loops = list(dict.fromkeys("".join(x.axes for x in [*outputs, *inputs])))
        maps = (f"affine_map<({', '.join(loops)}) -> ({', '.join(x.axes)})>" for x in operands)
        kinds = ('"parallel"' if loop in outputs[0].axes else '"reduction"' for loop in loops)
        items = (f"%{'abcde'[n]}: {x.element}" for n, x in enumerate(operands))
        name = self.emit(
            f"linalg.generic {{indexing_maps = [{', '.join(maps)}], "
            f"iterator_types = [{', '.join(kinds)}]}} ins({self.typed(*inputs)}) "
            f"outs({self.typed(*outputs)}) {{\n^bb0({', '.join(items)}):\n{body}\n"
            f"}} -> ({', '.join(map(self.type, outputs))})",
            len(outputs),
        )
        return replace(outputs[-1], name=name + f"#{len(outputs) - 1}" * (len(outputs) > 1))

    def each(self, op, *operands):
        """An elementwise op. An operand is a tensor or a number."""
        tensors = [x for x in operands if isinstance(x, Tensor)]
        element, items = tensors[-1].element, iter("abc")
        names = (
            f"%{next(items)}" if isinstance(x, Tensor) else self.scalar(x, element)
            for x in operands
        )
        body = f"%r = {op} {', '.join(names)} : {element}\nlinalg.yield %r : {element}"
        return self.generic(tensors, [self.empty(tensors[0].axes, element)], body)

    def cast(self, op, x, element):
        body = f"%r = arith.{op} %a : {x.element} to {element}\nlinalg.yield %r : {element}"
        return self.generic([x], [self.empty(x.axes, element)], body)

    def fold(self, combiner, x, axis="k"):
        init = self.filled(x.axes.replace(axis, ""), x.element, identity(combiner, x.element))
        body = f"%r = arith.{combiner} %a, %b : {x.element}\nlinalg.yield %r : {x.element}"
        return self.generic([x], [init], body)

    def named(self, op, inputs, output):
        operands = f"ins({self.typed(*inputs)}) outs({self.typed(output)})"
        return replace(output, name=self.emit(f"{op} {operands} -> {self.type(output)}"))

    def returning(self, *results):
        """Give the function's text, and its inputs."""
        types = ", ".join(map(self.type, results))
        lines = [f"func.func @main({', '.join(self._arguments)}) -> ({types}) {{", *self._lines]
        return "\n".join([*lines, f"return {self.typed(*results)}", "}\n"]), self.inputs
