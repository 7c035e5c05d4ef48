"""Suite files: grids of kernels, written in TOML."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from reducecheck.core.dtypes import Shape
from reducecheck.errors import BadInput, require_one_of
from reducecheck.files import read_toml, strings, tables
from reducecheck.generate.kernel import check_name, parse_axes, parse_shape, resolve_axes
from reducecheck.generate.ops import OPS, find_variant
from reducecheck.generate.patterns import PATTERNS
from reducecheck.resources import MLIR_CASES

Layout = tuple[Shape, Shape]  # a shape and its reduced axes


@dataclass(frozen=True)
class Grid:
    """The values of each axis. An empty axis means the default, or "leave alone" in a selection."""

    op: tuple[str, ...] = ()
    variant: tuple[str, ...] = ()
    dtype: tuple[str, ...] = ()
    shape: tuple[str, ...] = ()  # `5x37`, or with its axes, `5x37:0`
    axis: tuple[str, ...] = ()
    dynamic: tuple[bool, ...] = ()
    init: tuple[str, ...] = ()
    producer: tuple[str, ...] = ()
    placement: tuple[str, ...] = ()
    consumer: tuple[str, ...] = ()
    target: tuple[str, ...] = ()
    profile: tuple[str, ...] = ()
    flag: tuple[str, ...] = ()  # all of them together, on every kernel
    cover: str = "product"

    def check(self, ops: tuple[str, ...]) -> None:
        """Refuse a value that is wrong by itself. Variants must belong to one of `ops`."""
        for field in fields(self):
            if field.name not in ("dynamic", "cover"):
                for value in getattr(self, field.name):
                    check_name(field.name, value)
        require_one_of("cover", self.cover, ("product", "pairwise"))
        for variant in self.variant:
            owners = [op for op in ops if variant.partition("+")[0] in OPS[op].variants]
            if not owners:
                names = dict.fromkeys(name for op in ops for name in OPS[op].variants)
                require_one_of("variant", variant, names)
            if not any(has_variant(op, variant) for op in owners):
                find_variant(owners[0], variant)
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


def has_variant(op: str, variant: str) -> bool:
    try:
        find_variant(op, variant)
    except BadInput:
        return False
    return True


def built_in() -> list[str]:
    return sorted(path.stem for path in (MLIR_CASES / "suites").glob("*.toml"))


def _grid(table: dict[str, Any]) -> Grid:
    for key in table:
        require_one_of("suite key", key, (field.name for field in fields(Grid)))
    table = dict(table)
    dynamic = table.pop("dynamic", False)
    dynamic = dynamic if isinstance(dynamic, list) else [dynamic]
    if not dynamic or not all(isinstance(value, bool) for value in dynamic):
        raise BadInput(f"bad dynamic = {dynamic!r}; valid: true, false or [false, true]")
    if "axis" in table:
        axes = table["axis"] if isinstance(table["axis"], list) else [table["axis"]]
        table["axis"] = [str(axis) if type(axis) is int else axis for axis in axes]
    cover = str(table.pop("cover", "product"))
    grid = Grid(**{key: strings(table, key) for key in table}, dynamic=tuple(dynamic), cover=cover)
    if not grid.op or not grid.shape:
        raise BadInput("each [[grid]] needs an op and a shape")
    grid.check(grid.op)
    return grid


def load_suite(name: str, including: tuple[Path, ...] = ()) -> Suite:
    """`name` is a built-in suite or a file; in an `include`, a file beside the one including it."""
    path = (including[-1].parent if including else Path()) / name
    if name in built_in():
        path = MLIR_CASES / "suites" / f"{name}.toml"
    elif not path.exists():
        raise BadInput(f"unknown suite {name!r}; valid: {', '.join(built_in())}, or a TOML file")
    if path.resolve() in including:
        raise BadInput(f"{path} includes itself")
    document = read_toml(path)
    try:
        for key in document:
            require_one_of("suite key", key, ("include", "pattern", "grid"))
        inner = [load_suite(n, (*including, path.resolve())) for n in strings(document, "include")]
        grids = [g for suite in inner for g in suite.grids] + list(
            map(_grid, tables(document, "grid"))
        )
        for pattern in (patterns := strings(document, "pattern")):
            require_one_of("pattern", pattern, PATTERNS)
        if not grids:
            raise BadInput("it has no [[grid]]")
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    return Suite(tuple(grids), patterns)
