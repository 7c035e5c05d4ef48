"""The templates in mlir_cases/, and the functions that they may call."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import jinja2
import numpy as np

from reducecheck.core.combiners import Rule
from reducecheck.core.dtypes import DTYPES, Array
from reducecheck.resources import MLIR_CASES
from reducecheck.steps.base import Size, Value, literals, require
from reducecheck.steps.base.values import loops_of


@dataclass(frozen=True)
class Operand:
    """How a generic gets at the elements of `value`: it reads `source` and runs `body` on `%a`."""

    value: Value
    source: Value
    order: list[int]
    body: str = ""

    @staticmethod
    def stored(value: Value) -> "Operand":
        return Operand(value, value, list(range(value.rank)))

    @property
    def element(self) -> str:
        return "%v" if self.body else "%a"

    def then(self, second: "Operand", number: int) -> "Operand":
        """Join two bodies into one. What the first defines gets `number` added to its name."""
        defined = set(re.findall(r"^\s*(%\w+) =", self.body, re.MULTILINE))

        def renamed(text: str) -> str:
            return re.sub(r"%\w+", lambda n: f"{n[0]}_{number}" if n[0] in defined else n[0], text)

        body = re.sub(r"%a\b", renamed(self.element), second.body)
        return Operand(second.value, self.source, self.order, f"{renamed(self.body)}\n{body}")


def _affine_map(rank: int, used: Sequence[Size]) -> str:
    loops = ", ".join(f"d{axis}" for axis in range(rank))
    indices = ", ".join(f"d{axis}" if isinstance(axis, int) else axis for axis in used)
    return f"affine_map<({loops}) -> ({indices})>"


def _vector(name: str, length: int) -> Value:
    return Value(name, (length,), DTYPES["i64"], ("i",))


def _each_of(items: Iterable[object], name: str) -> list[Any]:
    return [getattr(item, name) for item in items]


def _zero_points(a: Any, first: Value, second: Value) -> list[int]:
    """They lie where a byte that is extended with the wrong sign changes them."""
    return [131 if first.unsigned else -3, 200 if second.unsigned else 2] if a.zero else []


def _channel_scales(like: Value) -> Array:
    """They are powers of two, and neighbours differ."""
    return (0.5 ** (1 + np.arange(like.size) % 3)).reshape(like.shape)


def _need(holds: object) -> str:
    require(holds, "the kernel breaks a precondition of this schedule")
    return ""


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(MLIR_CASES),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals.update(
    literal=literals.literal, scalar=literals.scalar, dense=literals.dense, arith=literals.arith,
    identity=literals.identity, affine_map=_affine_map, loops_of=loops_of, plain=Operand.stored,
    vector=_vector, each_of=_each_of, zero_points=_zero_points, zip=zip, Rule=Rule, inf=math.inf,
    nan=math.nan, f32=DTYPES["f32"], f64=DTYPES["f64"], i32=DTYPES["i32"], i64=DTYPES["i64"],
    channel_scales=_channel_scales, need=_need,
)  # fmt: skip


def render(name: str, /, **variables: object) -> str:
    return _TEMPLATES.get_template(f"{name}.mlir.j2").render(variables).strip()


def macros(name: str) -> Any:
    return _TEMPLATES.get_template(f"{name}.mlir.j2").module
