"""The dialects in which a kernel can be written, read from mlir_cases/frontends.toml."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from reducecheck.resources import MLIR_CASES
from reducecheck.steps.base import Value, require
from reducecheck.steps.base.neighbours import Neighbour


@dataclass(frozen=True)
class FrontEnd:
    """The file says what each field means."""

    name: str
    type: str = "type"
    attributes: str = ""
    bare_result: bool = False
    types: Sequence[str] = ()
    arithmetic: Sequence[str] = ()
    functions: Mapping[str, str] = field(default_factory=dict)
    forms: Mapping[str, Any] = field(default_factory=dict)

    def check_spells(self, step: Neighbour, takes: Sequence[Value], gives: Sequence[Value]) -> None:
        """Raise BadInput unless it can spell a producer or a consumer between these tensors."""
        if self.name == "linalg":
            return
        require(step.spelt_in is None or self.name in step.spelt_in, f"{self.name} has no such op")
        for value in (*takes, *gives):
            require(value.element in self.types, f"{self.name} has no type {value.element}")
            static = step.any_size or not value.dynamic
            require(static, f"in {self.name} it is written for static shapes only")
        for value in gives if not step.moves else ():
            require(not value.unsigned, "it is written for signed numbers only")
            computes = not step.arithmetic or value.element in (self.arithmetic or self.types)
            require(computes, f"{self.name} does not compute it in {value.element}")
        known = not step.function or step.function in self.functions
        require(known, f"{self.name} has no op that is as exact as math.{step.function}")


_TABLES = tomllib.loads((MLIR_CASES / "frontends.toml").read_text())
FRONTENDS = {name: FrontEnd(name, **table) for name, table in _TABLES.items()}
