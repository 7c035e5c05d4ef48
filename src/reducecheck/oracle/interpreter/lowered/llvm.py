"""The arithmetic and the branches of MLIR's LLVM dialect, in terms of the ops that they mirror."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array
from reducecheck.ir.attributes import Attribute
from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter.hints import is_hint
from reducecheck.oracle.interpreter.lowered.machine import ConcreteRun, lowered
from reducecheck.oracle.interpreter.lowered.reductions import fold
from reducecheck.oracle.interpreter.registry import ATTRIBUTES

_ARITH = {
    "add": "addi", "sub": "subi", "mul": "muli", "sdiv": "divsi", "udiv": "divui", "srem": "remsi",
    "urem": "remui", "and": "andi", "or": "ori", "xor": "xori", "shl": "shli", "lshr": "shrui",
    "ashr": "shrsi", "fadd": "addf", "fsub": "subf", "fmul": "mulf", "fdiv": "divf", "frem": "remf",
    "fneg": "negf", "icmp": "cmpi", "fcmp": "cmpf", "sext": "extsi", "zext": "extui",
    "trunc": "trunci", "fpext": "extf", "fptrunc": "truncf", "sitofp": "sitofp", "uitofp": "uitofp",
    "fptosi": "fptosi", "fptoui": "fptoui", "select": "select", "intr.smax": "maxsi",
    "intr.smin": "minsi", "intr.umax": "maxui", "intr.umin": "minui", "intr.maximum": "maximumf",
    "intr.minimum": "minimumf", "intr.maxnum": "maxnumf", "intr.minnum": "minnumf",
    "intr.maximumnum": "maximumnumf", "intr.minimumnum": "minimumnumf",
}  # fmt: skip
_MATH = {
    "fabs": "absf", "abs": "absi", "pow": "powf", "powi": "fpowi",
    **{name: name for name in (
        "ceil", "copysign", "cos", "ctlz", "ctpop", "cttz", "exp", "exp2", "floor", "fma", "log",
        "log10", "log2", "round", "roundeven", "sin", "sqrt", "tanh", "trunc",
    )},
}  # fmt: skip
_MIRRORS = {
    **{f"llvm.{name}": f"arith.{mirror}" for name, mirror in _ARITH.items()},
    **{f"llvm.intr.{name}": f"math.{mirror}" for name, mirror in _MATH.items()},
    "llvm.br": "cf.br",
    "llvm.cond_br": "cf.cond_br",
}
_KINDS = {
    "add": "add", "mul": "mul", "and": "and", "or": "or", "xor": "xor", "smax": "maxsi",
    "smin": "minsi", "umax": "maxui", "umin": "minui", "fadd": "add", "fmul": "mul",
    "fmax": "maxnumf", "fmin": "minnumf", "fmaximum": "maximumf", "fminimum": "minimumf",
}  # fmt: skip
_SHARED = ("predicate", "overflowFlags", "isExact", "nonNeg")  # these mean the same in the mirror
_PROMISES = ("fastmathFlags", "isDisjoint", "is_int_min_poison", "is_zero_poison")


@lru_cache(maxsize=4096)
def _mirror(op: Operation) -> Operation:
    mirror, given = _MIRRORS[op.name], {**op.attributes, **op.properties}
    if flags := given.get("fastmathFlags"):
        given["fastmath"] = Attribute(flags.text.replace("#llvm.", "#arith."))
    kept = {name: own for name, own in given.items() if name in ATTRIBUTES[mirror] or is_hint(name)}
    return replace(op, name=mirror, properties=kept, attributes={})


@lowered(*_MIRRORS, attributes=[*_SHARED, *_PROMISES])
def mirrored(run: ConcreteRun, op: Operation, *operands: Any) -> Any:
    return run.as_op(_mirror(op), operands)


@lowered(
    *(f"llvm.intr.vector.reduce.{name}" for name in _KINDS), attributes=["fastmathFlags", "reassoc"]
)
def reduction(run: ConcreteRun, op: Operation, *operands: Array) -> Array:
    *start, source = operands
    kind, dtype = _KINDS[op.name.rpartition(".")[2]], run.dtype(op.results[0].type)
    return fold(run, kind, dtype, source, [0], start[0] if start else None)


@lowered(*(f"llvm.intr.vp.reduce.{name}" for name in _KINDS))
def masked_reduction(run: ConcreteRun, op: Operation, start: Array, *operands: Array) -> Array:
    source, mask, length = operands
    kind, dtype = _KINDS[op.name.rpartition(".")[2]], run.dtype(op.results[0].type)
    return fold(run, kind, dtype, source, [0], start, mask & (np.arange(len(mask)) < length))


@lowered("llvm.intr.assume", attributes=["op_bundle_sizes", "op_bundle_tags"])
@lowered("llvm.intr.lifetime.start", "llvm.intr.lifetime.end", attributes=["size"])
@lowered("llvm.intr.prefetch", attributes=["rw", "hint", "cache"])
@lowered("llvm.intr.stacksave", "llvm.intr.stackrestore")
def no_effect(*_: Any) -> None:
    return None


@lowered("llvm.freeze", "llvm.addrspacecast")
def same(_run: ConcreteRun, _op: Operation, value: Any) -> Any:
    return value
