"""Kernels to MLIR text. The templates hold the MLIR; this module names the values between them."""

from collections.abc import Sequence

import jinja2

from reducecheck.core.combiners import Rule
from reducecheck.core.dtypes import Array, Tensor, dtype_of
from reducecheck.generate.consumers import CONSUMERS
from reducecheck.generate.parameters import Parameters, Step
from reducecheck.generate.ssa import Operand, SsaTensor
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


def render_function(kernel: Parameters, name: str) -> str:
    def value(label: str, tensor: Tensor) -> SsaTensor:
        rank = range(len(tensor.shape))
        sizes = tuple(f"{label}_n{axis}" for axis in rank) if kernel.dynamic else tensor.shape
        return SsaTensor(label, sizes, tensor.dtype)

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
        SsaTensor(f"%r{index or ''}", reduced.sizes, tensor.dtype)
        for index, tensor in enumerate(
            kernel.spec.results(kernel.form, kernel.operand, kernel.axes)
        )
    ]
    context = {
        "k": kernel, "x": operand, "t": kernel.element, "results": results, "carried": carried,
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
            "function", k=kernel, name=name, inputs=inputs, carried=carried, parts=parts,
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
