"""Kernels to MLIR text. The templates hold the MLIR; this module names the values between them."""

import re
from collections.abc import Sequence

import jinja2
import numpy as np

from reducecheck.core.combiners import Rule
from reducecheck.core.dtypes import Array, Tensor, dtype_of
from reducecheck.generate.consumers import CONSUMERS
from reducecheck.generate.ops import TENSOR_INITS
from reducecheck.generate.parameters import Parameters, Step
from reducecheck.generate.ssa import Operand, SsaTensor
from reducecheck.ir.constants import constant_of
from reducecheck.ir.types import tensor_type
from reducecheck.resources import MLIR_CASES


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


def _plain(value: SsaTensor) -> Operand:
    return Operand(value, value, list(range(value.rank)))


TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(MLIR_CASES),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals.update(literal=literal, affine_map=_affine_map, Rule=Rule, plain=_plain)


def _template(name: str, /, **context: object) -> str:
    return TEMPLATES.get_template(f"{name}.mlir.j2").render(context).strip()


def _produce(
    kernel: Parameters, step: Step, sources: list[SsaTensor], name: str
) -> tuple[str, Operand]:
    """The text of one producer as an op of its own, and its result as an inlined operand."""
    producer, source, wanted = step.producer, sources[0], step.site.result
    order = producer.order(source.rank)
    sizes: list[int | str] = list(wanted.shape)
    if kernel.dynamic:
        for axis, loop in enumerate(order):
            same = step.sources[0].shape[axis] == wanted.shape[loop]
            sizes[loop] = source.sizes[axis] if same else f"{name}_n{loop}"
    result = SsaTensor(name, tuple(sizes), wanted.dtype)
    text = _template(
        f"producers/{producer.template}",
        p=producer, site=step.site, x=source, sources=sources, y=result, t=result.dtype,
    )  # fmt: skip
    return text, Operand(result, source, order, text)


def _chained(first: Operand, second: Operand, number: int) -> Operand:
    """Join two bodies into one. What the first defines gets `number` added to its name."""
    defined = set(re.findall(r"^\s*(%\w+) =", first.body, re.MULTILINE))

    def renamed(text: str) -> str:
        return re.sub(r"%\w+", lambda n: f"{n[0]}_{number}" if n[0] in defined else n[0], text)

    body = re.sub(r"%a\b", renamed(first.element), second.body)
    return Operand(second.value, first.source, first.order, f"{renamed(first.body)}\n{body}")


def _init(kernel: Parameters, init: SsaTensor, given: SsaTensor | None) -> str:
    if given:
        return _template("init", k=kernel, init=init, given=given)
    shape = tuple(map(int, init.sizes))
    counting = np.arange(kernel.rows).reshape(shape)
    values = counting % 2 if init.dtype.kind == "b" else counting % 7 - 3
    return _template(
        "init", k=kernel, init=init, dense=constant_of(values, tensor_type(shape, init.dtype))
    )


def render_function(kernel: Parameters, name: str) -> str:
    def value(label: str, tensor: Tensor) -> SsaTensor:
        rank = range(len(tensor.shape))
        sizes = tuple(f"{label}_n{axis}" for axis in rank) if kernel.dynamic else tensor.shape
        return SsaTensor(label, sizes, tensor.dtype)

    steps, types = kernel.steps(), kernel.arguments()
    count = len(steps[0].sources) if steps else 1
    inputs = [value(f"%x{index or ''}", tensor) for index, tensor in enumerate(types[:count])]
    label = "%init" if kernel.init == "carried" else "%given"
    given = [value(f"{label}{index}", tensor) for index, tensor in enumerate(types[count:])]

    parts, sources, operand = [], inputs, _plain(inputs[0])
    for index, step in enumerate(steps):
        text, made = _produce(kernel, step, sources, f"%y{index or ''}")
        operand = _chained(operand, made, index) if kernel.placement == "fused" and index else made
        if kernel.placement == "fused":
            sources = [operand.value]
            continue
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
        SsaTensor(f"%r{index or ''}", reduced.sizes, tensor.dtype)
        for index, tensor in enumerate(
            kernel.spec.results(kernel.form, kernel.operand, kernel.axes)
        )
    ]
    inits = given if kernel.init == "carried" else []
    for index, result in enumerate(results if kernel.init in TENSOR_INITS and not inits else []):
        inits.append(result.called(f"%init{index}"))
        parts.append(_init(kernel, inits[-1], given[index] if given else None))
    context = {
        "k": kernel, "x": operand, "t": kernel.element, "results": results, "carried": inits,
        "over": inputs[0] if kernel.placement == "inplace" and not steps else None,
    }  # fmt: skip
    parts.append(_template(f"ops/{kernel.spec.template}", **context))
    consumer = CONSUMERS[kernel.consumer]
    returned = consumer.returned(full, results, kernel.results())
    if consumer.template:
        template = f"consumers/{consumer.template}"
        parts.append(_template(template, c=consumer, returned=returned, **context))
    return indented(
        _template(
            "function", k=kernel, name=name, inputs=inputs, carried=given, parts=parts,
            returned=returned,
        )
    )  # fmt: skip


def indented(text: str) -> str:
    lines, depth = [], 0
    for line in filter(None, map(str.strip, text.splitlines())):
        outdent = line.startswith(("}", "^"))
        runs_on = line.startswith(("ins(", "outs(", "indexing_maps", "iterator_types"))
        lines.append("  " * (depth - outdent + 2 * runs_on) + line)
        depth += line.endswith("{") and not line.endswith("generic {")
        depth -= line.startswith("}")
    return "\n".join(lines) + "\n"
