"""Kernels to MLIR text. The templates hold the MLIR; this module names the values between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import jinja2

from reducecheck.core.dtypes import Array, DType, Tensor, dtype_of
from reducecheck.generate.kernel import Kernel, Step
from reducecheck.generate.ops import side_of
from reducecheck.resources import MLIR_CASES


@dataclass(frozen=True)
class Value:
    """An SSA tensor. Each size is a number, or the SSA name of a dynamic extent."""

    name: str
    sizes: tuple[int | str, ...]
    dtype: DType

    def __str__(self) -> str:
        return self.name

    @property
    def rank(self) -> int:
        return len(self.sizes)

    @property
    def type(self) -> str:
        extents = "".join("?x" if isinstance(size, str) else f"{size}x" for size in self.sizes)
        return f"tensor<{extents}{self.dtype}>"

    @property
    def dynamic_sizes(self) -> str:
        return ", ".join(size for size in self.sizes if isinstance(size, str))

    def called(self, name: str) -> "Value":
        return replace(self, name=name)

    def without(self, axes: Sequence[int]) -> "Value":
        return replace(self, sizes=tuple(s for i, s in enumerate(self.sizes) if i not in axes))


@dataclass(frozen=True)
class Operand:
    """How a generic gets at the elements of `value`: it reads `source` and runs `body` on `%a`."""

    value: Value
    source: Value
    order: list[int]
    body: str = ""

    @property
    def element(self) -> str:
        return "%v" if self.body else "%a"


def literal(value: Array) -> str:
    dtype = dtype_of(value)
    if not dtype.is_float:
        return str(int(value))
    if dtype.magnitude_bits(value) >= dtype.infinity_bits:
        return f"0x{int(value.view(dtype.unsigned)):0{dtype.width // 4}X}"
    number = float(value)
    if abs(number) < 1e6 and (number * 4).is_integer():
        return repr(number)
    return f"{number:.{16 if dtype.width == 64 else 8}E}"


def _affine_map(rank: int, used: Sequence[int]) -> str:
    loops = ", ".join(f"d{axis}" for axis in range(rank))
    return f"affine_map<({loops}) -> ({', '.join(f'd{axis}' for axis in used)})>"


def _plain(value: Value) -> Operand:
    return Operand(value, value, list(range(value.rank)))


TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(MLIR_CASES),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals.update(literal=literal, affine_map=_affine_map, side_of=side_of, plain=_plain)


def _template(name: str, /, **context: object) -> str:
    return TEMPLATES.get_template(f"{name}.mlir.j2").render(context).strip()


def _produce(kernel: Kernel, step: Step, sources: list[Value], name: str) -> tuple[str, Operand]:
    """The text of one producer as an op of its own, and its result as an inlined operand."""
    producer, source, wanted = step.producer, sources[0], step.site.result
    order = producer.order(source.rank)
    sizes: list[int | str] = list(wanted.shape)
    if kernel.dynamic:
        for axis, loop in enumerate(order):
            same = step.sources[0].shape[axis] == wanted.shape[loop]
            sizes[loop] = source.sizes[axis] if same else f"{name}_n{loop}"
    result = Value(name, tuple(sizes), wanted.dtype)
    text = _template(
        f"producers/{producer.template}",
        p=producer, site=step.site, x=source, sources=sources, y=result, t=result.dtype,
    )  # fmt: skip
    return text, Operand(result, source, order, text)


def render_function(kernel: Kernel, name: str) -> str:
    def value(label: str, tensor: Tensor) -> Value:
        rank = range(len(tensor.shape))
        sizes = tuple(f"{label}_n{axis}" for axis in rank) if kernel.dynamic else tensor.shape
        return Value(label, sizes, tensor.dtype)

    steps, types = kernel.steps(), kernel.arguments()
    count = len(steps[0].sources) if steps else 1
    inputs = [value(f"%x{index or ''}", tensor) for index, tensor in enumerate(types[:count])]
    carried = [value(f"%init{index}", tensor) for index, tensor in enumerate(types[count:])]

    parts, sources, operand = [], inputs, _plain(inputs[0])
    for index, step in enumerate(steps):
        text, operand = _produce(kernel, step, sources, f"%y{index or ''}")
        placement = kernel.placement if step is steps[-1] else "separate"
        if placement == "body":
            break
        if step.producer.inline:
            in_place = placement == "inplace"
            text = _template("producers/separate", x=operand, p=step.producer, in_place=in_place)
        parts.append(text)
        sources, operand = [operand.value], _plain(operand.value)

    full = operand.value
    reduced = full if kernel.spec.keeps_shape else full.without(kernel.axes)
    results = [
        Value(f"%r{index or ''}", reduced.sizes, tensor.dtype)
        for index, tensor in enumerate(
            kernel.spec.results(kernel.form, kernel.operand, kernel.axes)
        )
    ]
    context = {
        "k": kernel, "x": operand, "t": kernel.element, "results": results, "carried": carried,
        "over": inputs[0] if kernel.placement == "inplace" and not steps else None,
    }  # fmt: skip
    parts.append(_template(f"ops/{kernel.spec.template}", **context))
    returned = _returned(kernel, full, results)
    if kernel.consumer != "none":
        template = kernel.consumer.removesuffix("-reversed")
        parts.append(_template(f"consumers/{template}", returned=returned, **context))
    return _indent(
        _template(
            "function", k=kernel, name=name, inputs=inputs, carried=carried, parts=parts,
            returned=returned,
        )
    )  # fmt: skip


def _returned(kernel: Kernel, full: Value, results: list[Value]) -> list[Value]:
    types = kernel.results()
    if kernel.consumer == "none":
        return results
    if kernel.consumer == "subtract":
        return [full.called("%out"), *results[1:]]
    if kernel.consumer == "cast":
        return [Value(f"%out{i}", r.sizes, types[i].dtype) for i, r in enumerate(results)]
    sizes = results[0].sizes
    outer = "%out_n0" if kernel.dynamic and sizes else types[0].shape[0]
    return [Value("%out", (outer, *sizes[1:]), types[0].dtype)]


def _indent(text: str) -> str:
    lines, depth = [], 0
    for line in filter(None, map(str.strip, text.splitlines())):
        outdent = line.startswith(("}", "^"))
        runs_on = line.startswith(("ins(", "outs(", "indexing_maps", "iterator_types"))
        lines.append("  " * (depth - outdent + 2 * runs_on) + line)
        depth += line.endswith("{") and not line.endswith("generic {")
        depth -= line.startswith("}")
    return "\n".join(lines) + "\n"


def function_names(count: int) -> list[str]:
    return ["f"] if count == 1 else [f"k{index}" for index in range(count)]


def render_functions(kernels: Sequence[Kernel]) -> list[str]:
    names = function_names(len(kernels))
    return [render_function(kernel, name) for kernel, name in zip(kernels, names, strict=True)]


def render_module(kernels: Sequence[Kernel]) -> str:
    return "".join(render_functions(kernels))
