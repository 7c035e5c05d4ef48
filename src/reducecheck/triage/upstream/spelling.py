"""Prints MLIR so that people can read it and many releases of MLIR can parse it.

A release's own printer gives neither: custom syntax changes from one release to the next. So the
common ops, whose syntax has held since MLIR 19, are printed in it, and the rest generically.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from textwrap import indent

from reducecheck.ir.attributes import DYNAMIC
from reducecheck.ir.model import Block, Operation, Region, Value
from reducecheck.ir.printer import printed

_CASTS = (
    "bitcast extf extsi extui fptosi fptoui index_cast index_castui sitofp truncf trunci uitofp"
)
_SAME_TYPES = (
    "addf addi andi divf divsi divui maximumf maxnumf maxsi maxui minimumf minnumf minsi minui "
    "mulf muli negf ori remsi remui shli shrsi shrui subf subi xori"
)
# `{0}` is the first operand and `{t[0]}` its type. `{r}` is the type of the result, `{all}` every
# operand, and `{at}` the indices of a memory access.
_FORMS = {
    **{f"arith.{name}": "{0} : {t[0]} to {r}" for name in _CASTS.split()},
    **{f"arith.{name}": "{all} : {r}" for name in _SAME_TYPES.split()},
    **{f"math.{name}": "{all} : {r}" for name in ("absf", "exp", "floor", "fma", "log", "sqrt")},
    "arith.constant": "{value}",
    "arith.cmpi": "{predicate}, {all} : {t[0]}",
    "arith.cmpf": "{predicate}, {all} : {t[0]}",
    "arith.select": "{all} : {t[0]}, {r}",
    "memref.load": "{0}[{at}] : {t[0]}",
    "memref.store": "{0}, {1}[{at}] : {t[1]}",
    "ub.poison": ": {r}",
    "vector.broadcast": "{0} : {t[0]} to {r}",
    "vector.shape_cast": "{0} : {t[0]} to {r}",
    "vector.create_mask": "{all} : {r}",
    "vector.extract": "{0}[{static_position}] : {r} from {t[0]}",
    "vector.insert": "{0}, {1}[{static_position}] : {t[0]} into {r}",
    "vector.shuffle": "{0}, {1} [{mask}] : {t[0]}, {t[1]}",
    "vector.reduction": "<{kind}>, {all} : {t[0]} into {r}",
    "vector.multi_reduction": "<{kind}>, {all} [{reduction_dims}] : {t[0]} to {r}",
    "vector.constant_mask": "[{mask_dim_sizes}] : {r}",
    "vector.load": "{0}[{at}] : {t[0]}, {r}",
    "vector.store": "{0}, {1}[{at}] : {t[1]}, {t[0]}",
    "vector.maskedload": "{0}[{at}], {last[0]}, {last[1]} : {t[0]}, {lt[0]}, {lt[1]} into {r}",
    "vector.maskedstore": "{0}[{at}], {last[0]}, {last[1]} : {t[0]}, {lt[0]}, {lt[1]}",
}
_PREDICATES = {
    "arith.cmpi": "eq ne slt sle sgt sge ult ule ugt uge",
    "arith.cmpf": "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true",
}
# Properties that the forms leave out. An op with any other value of one stays generic.
_DEFAULTS = ("#arith.overflow<none>", "#arith.fastmath<none>", "#ub.poison", "false")


def _name(value: Value) -> str:
    return f"%_{value.name[1:].replace('#', '.')}" if "#" in value.name else value.name


def _names(values: Iterable[Value]) -> str:
    return ", ".join(map(_name, values))


def _types(values: Iterable[Value]) -> str:
    return ", ".join(str(value.type) for value in values)


def _typed(values: Sequence[Value]) -> str:
    return f"{_names(values)} : {_types(values)}" if values else ""


def _declared(values: Iterable[Value]) -> str:
    return ", ".join(f"{_name(value)}: {value.type}" for value in values)


def _by_form(op: Operation, form: str) -> str | None:
    fields = {}
    for name, attribute in {**op.properties, **op.attributes}.items():
        if name == "predicate":
            fields[name] = _PREDICATES[op.name].split()[attribute.value]
        elif name == "kind":
            fields[name] = attribute.value.parameters[0]
        elif name in ("static_position", "mask", "reduction_dims", "mask_dim_sizes"):
            dynamic = iter(op.operands[1 if op.name == "vector.extract" else 2 :])
            listed = (_name(next(dynamic)) if n == DYNAMIC else str(n) for n in attribute.value)
            fields[name] = ", ".join(listed)
        elif f"{{{name}}}" in form:
            fields[name] = attribute.text
        elif attribute.text not in _DEFAULTS:
            return None
    indices = op.operands[2 if op.name in ("memref.store", "vector.store") else 1 :]
    return form.format(
        *map(_name, op.operands), **fields, all=_names(op.operands), r=_types(op.results),
        t=[value.type for value in op.operands], last=[_name(value) for value in op.operands[-2:]],
        lt=[value.type for value in op.operands[-2:]],
        at=_names(value for value in indices if str(value.type) == "index"),
    )  # fmt: skip


def _jump(label: str, values: Sequence[Value]) -> str:
    return f"{label}({_typed(values)})" if values else label


def _custom(op: Operation) -> str | None:
    """Spell what follows the op's name, or give None if the op is to stay generic."""
    if op.name in _FORMS:
        return _by_form(op, _FORMS[op.name])
    if op.name in ("func.return", "scf.yield", "linalg.yield"):
        return _typed(op.operands)
    if op.name == "cf.br":
        return _jump(op.successors[0], op.operands)
    if op.name == "cf.cond_br":
        condition, *passed = (op.operands[part] for part in op.segments)
        return ", ".join([_names(condition), *map(_jump, op.successors, passed)])
    if op.name == "vector.mask" and len(op.operands) == 1 and len(op.body.operations) == 2:
        masked = _custom(inner := op.body.operations[0])
        types = f"{op.operands[0].type} -> {_types(op.results)}"
        return masked and f"{_names(op.operands)} {{ {inner.name} {masked} }} : {types}"
    if op.name == "func.func" and op.regions[0].blocks:
        results = ", ".join(map(str, op.get("function_type").results))
        head = f"@{op.get('sym_name')}({_declared(op.body.arguments)})"
        return f"{head}{f' -> ({results})' if results else ''} {_region(op.regions[0], False)}"
    return None


def _block(block: Block, labelled: bool) -> str:
    arguments = f"({_declared(block.arguments)})" if block.arguments else ""
    lines = [indent(spelt(op), "  ") for op in block.operations]
    return "\n".join([f"{block.label}{arguments}:"] * labelled + lines)


def _region(region: Region, with_arguments: bool = True) -> str:
    blocks = (
        _block(block, bool(index or (with_arguments and block.arguments) or not block.operations))
        for index, block in enumerate(region.blocks)
    )
    return "\n".join(["{", *blocks, "}"])


def spelt(op: Operation) -> str:
    if (custom := _custom(op)) is not None:
        return f"{f'{_names(op.results)} = ' if op.results else ''}{op.name} {custom}".rstrip()
    first, *pieces = printed(replace(op, regions=(Region(),) * len(op.regions))).split("{\n}")
    regions = (_region(region) + piece for region, piece in zip(op.regions, pieces, strict=True))
    return "".join([first, *regions]).rstrip()
