"""The ways in which each front end spells each op, read from the tables in mlir_cases/."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from reducecheck.errors import BadInput, require_one_of
from reducecheck.generate.operators.attributes import parse_value
from reducecheck.generate.operators.families import COMBINERS
from reducecheck.resources import MLIR_CASES

FRONTENDS = ("linalg", "tosa", "stablehlo", "onnx", "torch")
_NOT_ATTRIBUTES = ("op", "family", "template", "callee", "needs", "together", "apart", "variants")
Choices = Mapping[str, tuple[Any, ...]]


@dataclass(frozen=True, eq=False)
class Form:
    """One spelling of one op. There is one object for each, so they compare by identity."""

    frontend: str
    op: str
    variant: str
    family: str
    template: str  # under the front end's folder
    callee: str  # the front end's name for the op; in linalg, `generic` or a named op
    choices: Choices  # the values of each attribute, the plainest first; a lone value is a rule
    needs: tuple[str, ...]
    together: tuple[str, ...]  # attributes of which a cover tries every combination
    # Combinations that IREE is known to refuse or get wrong. A cover tries each once, and counts no
    # other value as tried there.
    apart: tuple[Choices, ...]

    def __str__(self) -> str:
        return f"{self.frontend} {self.op} {self.variant}"

    def __reduce__(self) -> tuple[Any, ...]:
        return find_form, (self.frontend, self.op, self.variant)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _choices(table: Mapping[str, Any]) -> Choices:
    def parsed(name: str, value: Any) -> Any:
        if name != "shape":
            return parse_value(name, value)
        shape, _, axes = value.partition(":")
        return parse_value("shape", shape), parse_value("axes", axes) if axes else ()

    return {
        name: tuple(parsed(name, value) for value in _listed(values))
        for name, values in table.items()
        if name not in _NOT_ATTRIBUTES
    }


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((MLIR_CASES / name).read_text())


def _forms(frontend: str) -> Iterator[Form]:
    """A variant's table overrides its group's, which overrides the file's and the family's."""
    families, document = _read("families.toml"), _read(f"{frontend}/forms.toml")
    for group in document.pop("group"):
        for name, own in group["variants"].items():
            family = own.get("family") or group["family"]
            layers = (families[family], document, group, own)
            table = {key: value for layer in layers for key, value in layer.items()}
            needs = tuple(need for layer in layers for need in layer.get("needs", ()))
            apart = tuple(_choices(entry) for layer in layers for entry in layer.get("apart", ()))
            if "rank" in table:
                table["shape"] = [s for s in table["shape"] if s.count("x") + 1 == table["rank"]]
            for op in _listed(table["op"]):
                choices = _choices({"combiner": COMBINERS[op], **table})
                yield Form(
                    frontend, op, name.lower().replace(".", "-"), family,
                    table.get("template", family), table.get("callee", name), choices, needs,
                    tuple(table.get("together", ())), apart,
                )  # fmt: skip


@cache
def forms_of(frontend: str) -> dict[str, dict[str, Form]]:
    """Map each op of a front end to its variants."""
    found: dict[str, dict[str, Form]] = {}
    for form in _forms(frontend):
        found.setdefault(form.op, {})[form.variant] = form
    return found


def all_forms(frontends: Iterable[str] = FRONTENDS) -> list[Form]:
    return [form for f in frontends for own in forms_of(f).values() for form in own.values()]


def find_form(frontend: str, op: str, variant: str) -> Form:
    require_one_of("frontend", frontend, FRONTENDS)
    ops = forms_of(frontend)
    if op not in ops:
        raise BadInput(f"{frontend} has no op {op!r}; valid: {', '.join(ops)}")
    require_one_of(f"variant of {frontend} {op}", variant, ops[op])
    return ops[op][variant]
