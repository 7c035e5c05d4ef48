"""Suite files: grids of kernels, written in TOML."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    StrictBool,
    StrictInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from reducecheck.core.dtypes import Shape
from reducecheck.errors import BadInput, require_one_of
from reducecheck.generate.forms import all_forms
from reducecheck.generate.frontends import FRONTENDS
from reducecheck.generate.grammar import check_name, parse_axes, parse_shape
from reducecheck.generate.patterns import PATTERNS
from reducecheck.generate.spelling import usual_spelling
from reducecheck.resources import MLIR_CASES
from reducecheck.steps.base.checks import resolve_axes
from reducecheck.steps.catalogue import COMBINERS
from reducecheck.steps.row_variants import OPS, find_variant
from reducecheck.tables import Several, Table

Layout = tuple[Shape, Shape]  # a shape and its reduced axes


MOST_VALUES = 5_000  # of one axis
MOST_PROGRAMS = 20_000


class Grid(Table):
    """The values of each axis. An empty axis means the default, or "leave alone" in a selection."""

    frontend: Several[str] = ()
    op: Several[str] = ()
    variant: Several[str] = ()
    dtype: Several[str] = ()
    shape: Several[str] = ()  # `5x37`, or with its axes, `5x37:0`
    axis: Several[str] = ()
    dynamic: Several[StrictBool] = ()
    init: Several[str] = ()
    producer: Several[str] = ()
    placement: Several[str] = ()
    consumer: Several[str] = ()
    target: Several[str] = ()
    profile: Several[str] = ()
    flag: Several[str] = ()  # all of them together, on every kernel
    cover: Literal["product", "pairwise", "first", "crossed", "extents"] = "product"

    @field_validator("axis", mode="before")
    @classmethod
    def _numbers_as_text(cls, given: Any) -> Any:
        axes = given if isinstance(given, list | tuple) else [given]
        return [str(axis) if type(axis) is int else axis for axis in axes]

    @field_validator("*")
    @classmethod
    def _respelt(cls, values: Any, info: ValidationInfo) -> Any:
        axis = str(info.field_name)
        if axis in ("dynamic", "cover"):
            return values
        if len(values) > MOST_VALUES:
            raise BadInput(f"{len(values):,} values are past the limit of {MOST_VALUES:,} an axis")
        return tuple(dict.fromkeys(usual_spelling(axis, value) for value in values))

    @property
    def for_row_kernels(self) -> bool:
        """Whether it has a shape of its own in linalg. Other grids can take the forms' shapes."""
        return bool(self.shape) and "linalg" in (self.frontend or ["linalg"])

    @property
    def narrows(self) -> bool:
        """Whether, as a selection, it says anything of the kernels but how they are compiled."""
        return any(v for name, v in self if name not in ("target", "profile", "flag", "cover"))

    def but(self, **axes: Any) -> "Grid":
        return self.model_copy(update=axes)

    def check(self, ops: tuple[str, ...]) -> None:
        """Refuse a value that is wrong by itself. Variants must belong to one of `ops`."""
        for name, values in self:
            for value in values if name not in ("dynamic", "cover") else ():
                _check_value(name, value)
        for variant in self.variant:
            _check_variant(variant, ops, self.frontend)
        for axis in self.axis:
            parse_axes(axis)
        self.layouts(strict=True)

    def layouts(self, strict: bool = False) -> list[Layout]:
        """Unless `strict`, a shape that lacks one of the axes asked for is left out."""
        found = []
        for text in self.shape:
            extents, colon, own = text.partition(":")
            shape = parse_shape(extents)
            for axes in self.axis or (own if colon else "-1",):
                try:
                    found.append((shape, resolve_axes(shape, parse_axes(axes))))
                except BadInput:
                    if strict:
                        raise
        return list(dict.fromkeys(found))


@dataclass(frozen=True)
class Suite:
    grids: tuple[Grid, ...]
    patterns: tuple[str, ...] = ()
    programs: int = 0  # how many composed programs it has, which are those of seed 0


def has_variant(op: str, variant: str) -> bool:
    try:
        find_variant(op, variant)
    except BadInput:
        return False
    return True


def _check_value(axis: str, value: str) -> None:
    if axis == "frontend":
        require_one_of(axis, value, FRONTENDS)
    elif axis == "op":
        require_one_of(axis, value, dict.fromkeys([*OPS, *COMBINERS]))
    else:
        check_name(axis, value)


def _check_variant(variant: str, ops: tuple[str, ...], frontends: tuple[str, ...]) -> None:
    row_ops = [op for op in ops if op in OPS and "linalg" in (frontends or ["linalg"])]
    if any(has_variant(op, variant) for op in row_ops):
        return
    for op in row_ops:
        if variant.partition("+")[0] in OPS[op].variants:
            find_variant(op, variant)
    names = [name for op in row_ops for name in OPS[op].variants]
    for form in all_forms(frontends or FRONTENDS):
        if form.op in ops and (frontends or form.op not in OPS):
            names.append(form.variant)
    require_one_of("variant", variant, dict.fromkeys(names))


def built_in() -> list[str]:
    return sorted(path.stem for path in (MLIR_CASES / "suites").glob("*.toml"))


def count_of_programs(count: int) -> int:
    if type(count) is not int or not 1 <= count <= MOST_PROGRAMS:
        raise BadInput(f"bad number of programs {count!r}; valid: 1 to {MOST_PROGRAMS:,}")
    return count


class _SuiteFile(Table):
    include: Several[str] = ()
    pattern: Several[str] = ()
    programs: Annotated[StrictInt, AfterValidator(count_of_programs)] = 0
    grid: tuple[Grid, ...] = ()

    @field_validator("pattern")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return known_patterns(names)

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if not self.grid and not self.include and not self.programs:
            raise BadInput("it has no [[grid]]")
        for grid in self.grid:
            if not grid.frontend and not (grid.op and grid.shape):
                raise BadInput("each [[grid]] needs an op and a shape, or else a frontend")
            if empty := [name for name in grid.model_fields_set if not getattr(grid, name)]:
                raise BadInput(f"bad {empty[0]} = []; valid: a value, or a list of some")
            grid.check(grid.op or tuple(COMBINERS))
        return self


def known_patterns(names: Iterable[str]) -> tuple[str, ...]:
    patterns = tuple(dict.fromkeys(usual_spelling("pattern", name) for name in names))
    for pattern in patterns:
        require_one_of("pattern", pattern, PATTERNS)
    return patterns


def load_suite(name: str, including: tuple[Path, ...] = ()) -> Suite:
    """`name` is a built-in suite or a file; in an `include`, a file beside the one including it."""
    path = (including[-1].parent if including else Path()) / name
    if name in built_in() or (name.lower() in built_in() and not path.is_file()):
        path = MLIR_CASES / "suites" / f"{name.lower()}.toml"
    elif not path.exists():
        raise BadInput(f"unknown suite {name!r}; valid: {', '.join(built_in())}, or a TOML file")
    if path.resolve() in including:
        raise BadInput(f"{path} includes itself")
    file = _SuiteFile.read(path)
    try:
        inner = [load_suite(other, (*including, path.resolve())) for other in file.include]
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    grids = [*(grid for suite in inner for grid in suite.grids), *file.grid]
    programs = max([file.programs, *(suite.programs for suite in inner)])
    return Suite(tuple(dict.fromkeys(grids)), file.pattern, programs)
