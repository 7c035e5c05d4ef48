"""The ways in which each front end spells each op, read from the tables in mlir_cases/forms/.

A table's key is a field of `Form`, or an attribute of its step. An attribute has a list of the
values to try, the plainest first, or one value, which is a rule of the form. `callee` defaults to
the variant's name, and `template` to the family's. `needs` has keys of the step's own `needs`.
"""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cache, cached_property
from typing import Any

from reducecheck.core.dtypes import shape_text
from reducecheck.errors import BadInput, require_one_of
from reducecheck.generate.frontends import FRONTENDS
from reducecheck.generate.grammar import parse_value, place_of, value_text
from reducecheck.resources import MLIR_CASES
from reducecheck.steps.base import Reduction, require
from reducecheck.steps.catalogue import COMBINERS, FAMILIES

Choices = Mapping[str, tuple[Any, ...]]
_NOT_ATTRIBUTES = ("op", "family", "template", "callee", "needs", "together", "apart", "variants")
# What stands around the op. A table lists the values that covers try, and any other is valid too.
AROUND = {
    "init": "identity", "pre": "none", "at": "separate", "pre2": "none", "pre3": "none",
    "post": "none",
}  # fmt: skip


@cache
def defaults_of(family: str) -> dict[str, Any]:
    """Map the attributes of a family's kernels to their defaults, in the order of an id."""
    own = {field.name: field.default for field in fields(FAMILIES[family])} | AROUND
    return {name: own[name] for name in sorted(own, key=place_of)}


@dataclass(frozen=True, eq=False)
class Form:
    """One spelling of one op. There is one object for each, so they compare by identity."""

    frontend: str
    op: str
    variant: str
    family: str
    template: str  # under mlir_cases/
    callee: str  # the front end's name for the op; in linalg, `generic` or a named op
    choices: Choices  # the values of each attribute, the plainest first; a lone value is a rule
    needs: tuple[str, ...]
    together: tuple[str, ...]  # attributes of which a cover tries every combination
    # Combinations that IREE is known to refuse or get wrong. A cover tries each once, and counts no
    # other value as tried there.
    apart: tuple[Choices, ...]

    def __str__(self) -> str:
        return f"{self.frontend} {self.op} {self.variant}"

    @property
    def takes_axes(self) -> bool:
        return bool(self.choices["shape"][0][1])

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """The attributes that an id may name, with their defaults."""
        varied = {"axes", *AROUND, *(n for n, own in self.choices.items() if len(own) > 1)}
        named = varied - {"dtype", "shape"}
        return {name: value for name, value in defaults_of(self.family).items() if name in named}

    @cached_property
    def rules(self) -> dict[str, Any]:
        return {n: own[0] for n, own in self.choices.items() if len(own) == 1 and n not in AROUND}

    def step(self, values: Mapping[str, Any]) -> Reduction:
        """Make its step from attributes. Raises BadInput if it does not take them."""
        given = {**self.rules, **values}
        try:
            self._check_table(given)
            family, meaning = FAMILIES[self.family], f"linalg/{self.family}"
            step = family(self.op, self.frontend, self.callee, self.template, meaning, **given)
            step = step.validated()
            for need in self.needs:
                require(family.needs[need](step), f"it needs {need}")
        except BadInput as error:
            operand = f"{shape_text(given['shape'])}x{given['dtype']}"
            raise BadInput(f"{self} of {operand}: {error}") from None
        return step

    def _check_table(self, given: Mapping[str, Any]) -> None:
        axes = "it needs axes" if self.takes_axes else "it takes no axes"
        require(self.takes_axes == bool(given["axes"]), axes)
        defaults, numeric = defaults_of(self.family), FAMILIES[self.family].numeric
        for name in {**self.choices, **given}:
            value = given.get(name, defaults[name])
            valid = self.choices.get(name, (defaults[name],))
            if value in valid or name in ("shape", "axes") or name in AROUND:
                continue
            if name == "dyn" and value.isdigit() and "all" in valid:
                continue
            if name not in numeric or len(valid) == 1:
                names = ", ".join(value_text(name, own) for own in valid)
                raise BadInput(
                    f"it does not take {name} {value_text(name, value)!r}; valid: {names}"
                )


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _choices(family: str, table: Mapping[str, Any]) -> Choices:
    def parsed(name: str, value: Any) -> Any:
        if name != "shape":
            return parse_value(name, value, defaults_of(family)[name])
        shape, _, axes = value.partition(":")
        return parse_value("shape", shape, ()), parse_value("axes", axes, ()) if axes else ()

    return {
        name: tuple(parsed(name, value) for value in _listed(values))
        for name, values in table.items()
        if name not in _NOT_ATTRIBUTES
    }


@cache
def _documents() -> list[dict[str, Any]]:
    paths = sorted((MLIR_CASES / "forms").glob("*.toml"))
    return [tomllib.loads(path.read_text()) for path in paths]


def _forms(frontend: str) -> Iterator[Form]:
    """A variant's table overrides its group's, which overrides the front end's and the family's."""
    families = {name: own for file in _documents() for name, own in file.get("family", {}).items()}
    for group in (group for file in _documents() for group in file.get(frontend, ())):
        for name, own in group["variants"].items():
            family = own.get("family") or group["family"]
            layers = (families[family], FRONTENDS[frontend].forms, group, own)
            table = {key: value for layer in layers for key, value in layer.items()}
            needs = tuple(need for layer in layers for need in layer.get("needs", ()))
            apart = tuple(_choices(family, a) for layer in layers for a in layer.get("apart", ()))
            if "rank" in table:
                table["shape"] = [s for s in table["shape"] if s.count("x") + 1 == table["rank"]]
            for op in _listed(table["op"]):
                yield Form(
                    frontend, op, name.lower().replace(".", "-"), family,
                    f"{frontend}/{table.get('template', family)}", table.get("callee", name),
                    _choices(family, {"combiner": COMBINERS[op], **table}), needs,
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


@cache
def find_form(frontend: str, op: str, variant: str) -> Form:
    require_one_of("frontend", frontend, FRONTENDS)
    ops = forms_of(frontend)
    if op not in ops:
        raise BadInput(f"{frontend} has no op {op!r}; valid: {', '.join(ops)}")
    require_one_of(f"variant of {frontend} {op}", variant, ops[op])
    return ops[op][variant]
