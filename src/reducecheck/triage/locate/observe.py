"""Makes a model return what each of its dispatches gave, bit for bit.

The edit is made at the flow stage, where the dispatches are already formed, so it changes no
fusion. Each result of each dispatch is flattened into a global, its log, to which a dispatch in a
loop appends. A new entry point calls the model, and returns the logs behind its results.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from reducecheck.core.dtypes import DTYPES, DType, Tensor
from reducecheck.ir.attributes import Attribute, Symbol
from reducecheck.ir.edit.build import with_body
from reducecheck.ir.model import Block, Operation, Region, Value
from reducecheck.ir.printer import printed
from reducecheck.ir.types import ShapedType, shape_of
from reducecheck.resources import templates_in
from reducecheck.triage.locate.entries import Entry
from reducecheck.triage.locate.sites import CallSite

ENTRY = "with_dispatches_observed"
# The generic form of the added ops differs from release to release and their custom form does
# not. So a marker holds their place until the module is text.
_MARKER = re.compile(r'"observe\.(\w+)\.(\d+)"\((.*?)\).*')
_NO_INLINING = {"util": ("inlining_policy", "#util.inline.never"), "func": ("noinline", "unit")}
_TEMPLATES = templates_in(Path(__file__).parent / "templates")


@dataclass(frozen=True)
class Log:
    site: CallSite
    result: int
    dtype: DType

    @property
    def value(self) -> Value:
        return self.site.op.results[self.result]

    @property
    def dims(self) -> tuple[Value, ...]:
        """The dynamic extents of the result."""
        op = self.site.op
        counts = [shape_of(result.type).count(-1) for result in op.results]
        return op.operands[op.segments[3]][sum(counts[: self.result]) :][: counts[self.result]]

    @property
    def plain(self) -> ShapedType:
        """The type of the result without any data-tiling encoding."""
        assert isinstance(self.value.type, ShapedType)
        return replace(self.value.type, extras=())

    @property
    def is_simple(self) -> bool:
        """Every release can record it."""
        return self.site.once and self.plain == self.value.type

    @property
    def static_size(self) -> int:
        """The product of the other extents."""
        return math.prod(n for n in shape_of(self.value.type) if n >= 0)

    @property
    def tensor(self) -> Tensor:
        return Tensor((-1,), self.dtype)


def logs_of(sites: Sequence[CallSite]) -> list[Log]:
    """One log for each result that a runtime can hand over: not one of i4 or f8."""
    return [
        Log(site, position, DTYPES[str(type_.element)])
        for site in sites
        for position, result in enumerate(site.op.results)
        if isinstance(type_ := result.type, ShapedType) and str(type_.element) in DTYPES
    ]


def _marker(macro: str, number: int, *operands: Value) -> Operation:
    return Operation(f"observe.{macro}.{number}", operands)


def _with_markers(op: Operation, after: dict[Operation, list[Operation]]) -> Operation:
    if not op.regions or op.name == "flow.executable":
        return op

    def block(old: Block) -> Block:
        ops = (new for o in old.operations for new in (_with_markers(o, after), *after.get(o, ())))
        return replace(old, operations=tuple(ops))

    return replace(op, regions=tuple(Region(tuple(map(block, r.blocks))) for r in op.regions))


def observed(
    module: Operation, function: str, logs: Sequence[Log], entries: Sequence[Entry]
) -> str:
    """Print the module with `entries` added, and with `ENTRY`, which calls `function`."""
    entry = module.symbols()[function]
    after: dict[Operation, list[Operation]] = {}
    for number, log in enumerate(logs):
        after.setdefault(log.site.op, []).append(_marker("record", number, log.value, *log.dims))
    dialect = entry.name.partition(".")[0]
    key, value = _NO_INLINING[dialect]
    inside = (
        replace(op, attributes={**op.attributes, key: Attribute(value)})
        if op.get("sym_name") == function and not op.attribute(key)
        else op
        for op in _with_markers(module, after).children()
    )
    alone = (_marker("alone", number) for number in range(len(entries)))
    module = with_body(module, [_marker("declare", 0), *inside, _marker("entry", 0), *alone])

    def expanded(marker: re.Match[str]) -> str:
        return _TEMPLATES.get_template(f"{marker[1]}.mlir.j2").render(
            logs=logs, number=int(marker[2]), operands=marker[3].split(", "), entry=ENTRY,
            callee=Symbol((function,)), type=entry.get("function_type"),
            dialect=dialect, kept_apart=f"{key} = {value}", entries=entries, printed=printed,
        )  # fmt: skip

    return _MARKER.sub(expanded, printed(module))
