"""Softmaxes and norms as expressions, to write as MLIR and to run as a correct kernel may."""

from dataclasses import dataclass

import numpy as np
from oracle_helpers import empty, filled, function, generic, tensor

from reducecheck.core.dtypes import DTYPES, as_f64


@dataclass(frozen=True, eq=False)
class Node:
    op: str  # of MLIR, or "input", "constant" or "sum"
    t: str
    index: str  # "ij" for a whole tensor, "i" for one number a row, "j" for one a column
    operands: tuple = ()
    value: object = None


def given(array, t, index="ij"):
    return Node("input", t, index, value=DTYPES[t].cast(array))


def constant(number, t):
    return Node("constant", t, "", value=float(as_f64(DTYPES[t].cast(number))))


def apply(op, *operands, t=None):
    t = t or next(v.t for v in reversed(operands) if isinstance(v, Node))
    own = next(v.t for v in operands if isinstance(v, Node) and v.t != "i1")
    operands = tuple(v if isinstance(v, Node) else constant(v, own) for v in operands)
    index = "".join(sorted({letter for v in operands for letter in v.index}))
    return Node(op, own if t == "i1" and op == "arith.select" else t, index, operands)


def cast(v, t):
    if DTYPES[v.t].width == DTYPES[t].width:
        return v if v.t == t else cast(cast(v, "f32"), t)
    return apply("arith.extf" if DTYPES[t].width > DTYPES[v.t].width else "arith.truncf", v, t=t)


def total(v):
    return Node("sum", v.t, "i", (v,))


def mean(v, n):
    return apply("arith.divf", total(v), n)


def square(v):
    return apply("arith.mulf", v, v)


def softmax(x, n):
    """The maximum is an input, so that the steps are those of a dispatch that follows it."""
    top = given(as_f64(x.value).max(axis=1), x.t, "i")
    powers = apply("math.exp", apply("arith.subf", x, top))
    return apply("arith.divf", powers, total(powers))


def rms_norm(x, n):
    inverse = apply("math.rsqrt", apply("arith.addf", mean(square(x), n), 1e-5))
    return apply("arith.mulf", x, inverse)


def l2_norm(x, n):
    return apply(
        "arith.divf", x, apply("arith.maximumf", apply("math.sqrt", total(square(x))), 1e-3)
    )


def layer_norm(x, n):
    return rms_norm(apply("arith.subf", x, mean(x, n)), n)


def layer_norm_by_division(x, n):
    centred = apply("arith.subf", x, apply("arith.mulf", total(x), 1 / n))
    deviation = apply("math.sqrt", apply("arith.addf", mean(square(centred), n), 1e-5))
    return apply("arith.divf", apply("arith.mulf", centred, 1.3), deviation)


def layer_norm_by_moments(x, n):
    first = mean(x, n)
    variance = apply("arith.subf", mean(square(x), n), square(first))
    inverse = apply("math.rsqrt", apply("arith.addf", variance, 1e-3))
    return apply("arith.mulf", apply("arith.subf", x, first), inverse)


NORMS = [softmax, rms_norm, l2_norm, layer_norm, layer_norm_by_division, layer_norm_by_moments]


class Program:
    """The MLIR of an expression. Each op that `fuses` is written into the bodies of its users."""

    def __init__(self, root, shape, fuses):
        self.extents, self.fuses = dict(zip("ij", shape, strict=True)), fuses
        self.names, self.stacks, self.text = {}, [], ""
        name, _, t = self._tensor(root)
        self.mlir = function(self.stacks, self.text, tensor(shape, t), name)

    def _tensor(self, node):
        shape = [self.extents[letter] for letter in node.index]
        if node not in self.names and node.op == "input":
            self.names[node] = f"%x{len(self.stacks)}"
            self.stacks.append(node.value[None])
        elif node not in self.names:
            self._write(node, shape)
        return self.names[node], shape, node.t

    def _write(self, root, shape):
        ins, lines, scalars = [], [], {}

        def scalar(node):
            if node in scalars:
                return scalars[node]
            stored = node.op in ("input", "sum") or not (node.op == "constant" or self.fuses(node))
            if stored and node is not root:
                ins.append(node)
                return scalars.setdefault(node, f"%a{len(ins) - 1}")
            operands = ", ".join(map(scalar, node.operands))
            line = {
                "constant": f"arith.constant {node.value or 0:.17e} : {node.t}",
                "sum": f"arith.addf {operands}, %o0 : {node.t}",
            }.get(node.op, f"{node.op} {operands} : {node.t}")
            if node.op in ("arith.extf", "arith.truncf"):
                line = f"{node.op} {operands} : {node.operands[0].t} to {node.t}"
            elif node.t == "i1":
                line = f"arith.cmpf ogt, {operands} : {node.operands[0].t}"
            lines.append(f"%s{len(lines)} = {line}")
            return scalars.setdefault(node, f"%s{len(lines) - 1}")

        end = f"linalg.yield {scalar(root)} : {root.t}"
        operands = [self._tensor(node) for node in ins]
        name = self.names[root] = f"%t{len(self.names)}"
        start = (f"{name}_init", shape, root.t)
        self.text += filled(*start, 0.0) if root.op == "sum" else empty(*start)
        spec = f"{','.join(node.index for node in ins)}->{root.index}"
        self.text += generic(name, spec, operands, [start], "\n".join([*lines, end]))


_EXACT = {
    "arith.negf": np.negative, "arith.select": np.where, "arith.cmpf": np.greater,
    "arith.maximumf": np.maximum, "arith.minimumf": np.minimum, "arith.extf": lambda a: a,
}  # fmt: skip
_ROUNDED = {
    "arith.addf": np.add, "arith.subf": np.subtract, "arith.mulf": np.multiply,
    "arith.divf": np.divide, "math.sqrt": np.sqrt, "math.exp": np.exp,
    "math.rsqrt": lambda a: 1 / np.sqrt(a), "arith.truncf": lambda a: a,
}  # fmt: skip


class Kernel:
    """Runs an expression with every liberty, and decides anew for each element and each use.

    Only a sum has one value for its row.
    """

    def __init__(self, random, shape):
        self.random, self.shape, self.sums = random, shape, {}

    def _either(self, one, other):
        return np.where(self.random.random(self.shape) < 0.5, one, other)

    def _flushed(self, v, dtype):
        return np.where(np.abs(v) < dtype.smallest_normal, self._either(v, v * 0), v)

    def _sum(self, node):
        dtype, lanes = DTYPES[node.t], self.random.choice([1, 1, 8])
        rows = self.random.permutation(dtype.cast(self._value(node.operands[0])), axis=1)
        parts = [
            np.add.accumulate(part, 1, part.dtype)[:, -1:]
            for part in np.array_split(rows, min(lanes, self.shape[1]), 1)
        ]
        return as_f64(np.add.accumulate(np.hstack(parts), 1, rows.dtype)[:, -1:])

    def _value(self, node):
        if node.op in ("input", "constant"):
            v = as_f64(np.asarray(node.value))
            return np.broadcast_to(v[:, None] if node.index == "i" else v, self.shape)
        if node.op == "sum":
            if node not in self.sums:
                self.sums[node] = self._sum(node)
            return np.broadcast_to(self.sums[node], self.shape)
        values = {v: self._value(v) for v in dict.fromkeys(node.operands)}
        if node.op in _EXACT:
            return _EXACT[node.op](*(values[v] for v in node.operands))
        operands = [self._flushed(values[v], DTYPES[v.t]) for v in node.operands]
        dtype, true = DTYPES[node.t], _ROUNDED[node.op](*operands)
        if node.op == "arith.divf":
            inverse = as_f64(dtype.cast(1 / operands[1]))
            normal = np.isfinite(inverse) & (np.abs(inverse) >= dtype.smallest_normal)
            true = np.where(normal, self._either(true, operands[0] * inverse), true)
        elif node.op in ("math.exp", "math.rsqrt"):
            true = true * (1 + self.random.uniform(-1, 1, self.shape) * dtype.roundoff * 0.99)
        rounded = as_f64(dtype.cast(true))
        wide = rounded if node.op == "arith.truncf" else true
        return self._flushed(self._either(rounded, wide), dtype)

    def run(self, root):
        with np.errstate(all="ignore"):
            return DTYPES[root.t].cast(self._value(root))[None]


def tails(random, shape):
    """Each takes a value and gives the next."""

    def numbers(y, index, middle=1.0, width=0.3):
        size = [shape["ij".index(letter)] for letter in index]
        return given(random.normal(middle, width, size), y.t, index)

    def mask(y):
        return apply("arith.cmpf", numbers(y, "ij"), 0.7, t="i1")

    return {
        "scale": lambda y: apply("arith.mulf", numbers(y, "j"), y),
        "bias": lambda y: apply("arith.addf", y, numbers(y, "j", 0)),
        "mask": lambda y: apply("arith.select", mask(y), y, 0.0),
        "dropout": lambda y: apply("arith.divf", apply("arith.select", mask(y), y, 0.0), 0.9),
        "fill": lambda y: apply("arith.select", mask(y), numbers(y, "ij"), y),
        "relu": lambda y: apply("arith.select", apply("arith.cmpf", y, 0.0, t="i1"), y, 0.0),
        "floor": lambda y: apply("arith.maximumf", y, 0.0),
        "ceiling": lambda y: apply("arith.minimumf", 0.5, y),
        "negate": lambda y: apply("arith.negf", y),
        "quotient": lambda y: apply("arith.divf", y, numbers(y, "ij", 0, 3)),
        "inexact": lambda y: apply("arith.mulf", y, apply("arith.addf", numbers(y, "j"), 0.1)),
        "from": lambda y: apply("arith.subf", apply("arith.mulf", numbers(y, "ij"), 0.3), y),
        "less": lambda y: apply("arith.subf", y, numbers(y, "i")),
        "shrink": lambda y: apply("arith.mulf", y, 3e-4),
        "grow": lambda y: apply("arith.mulf", y, 3e4),
        "cast": lambda y: cast(y, random.choice(["f16", "bf16", "f32"])),
        "again": lambda y: rms_norm(y, shape[1]),
    }


def program_of(random, root, shape, share):
    """About this share of its ops are fused."""
    fused = {}
    return Program(root, shape, lambda node: fused.setdefault(node, random.random() < share))
