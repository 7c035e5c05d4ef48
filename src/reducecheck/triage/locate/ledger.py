"""From the runs of a model's dispatches to what a report says of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from reducecheck.core.dispatch import Dispatch, Standing
from reducecheck.core.dtypes import Array, Tensor, as_f64, dtype_of
from reducecheck.core.verdict import Status
from reducecheck.errors import CannotCheck
from reducecheck.ir.model import Operation
from reducecheck.load.locations import SourceOps
from reducecheck.oracle.interpreter.ops.flow import dispatched
from reducecheck.oracle.power import Power
from reducecheck.oracle.symptoms import WORDS
from reducecheck.triage.locate.nonfinite import special_in
from reducecheck.triage.locate.replay import DispatchRun
from reducecheck.triage.locate.sites import CallSite

_NOT_RUN = "it did not run on these inputs"


def summary(values: Array) -> str:
    """A tensor's type and range, and how many of its elements are not finite."""
    finite = np.isfinite(values)
    numbers = values if finite.all() else values[finite]
    words = []
    if numbers.size:
        least, most = (f"{float(as_f64(end)):.6g}" for end in (numbers.min(), numbers.max()))
        words.append(
            f"{least} to {most}"
            if least != most
            else f"all {least}"
            if numbers.size == values.size > 1
            else least
        )
    if numbers is not values:
        counts = {"NaN": np.isnan(values), "inf": values == np.inf, "-inf": values == -np.inf}
        words += [f"{found.sum():,} {name}" for name, found in counts.items() if found.any()]
    return f"{Tensor(values.shape, dtype_of(values))} ({', '.join(words) or 'empty'})"


def _computing(parent: Operation) -> Iterator[Operation]:
    """Leave out the ops that are shared by many, and so carry the location of any of them."""
    for op in parent.children():
        if op.name != "linalg.fill" and (
            op.regions
            or (op.name.startswith(("linalg.", "math.", "arith.")) and op.operands and op.results)
        ):
            yield from (*_computing(op), op)


def sources_of(
    flow: Operation, site: CallSite, source_ops: SourceOps, shared: bool
) -> tuple[str, ...]:
    """`shared` says that other sites call the same code, whose locations are those of only one."""
    try:
        body = list(_computing(dispatched(flow, site.op)))
    except CannotCheck:
        body = []
    own, inside = source_ops.of([site.op]), source_ops.of(body)
    return tuple(dict.fromkeys([*inside, *own] if not shared or set(own) & set(inside) else own))


def _made(step: DispatchRun) -> str:
    before, after = special_in(step.arguments), special_in(list(step.results.values()))
    return str(after) if after and after is not before else ""


def _after(entry: Dispatch, step: DispatchRun) -> Dispatch:
    """Add one more run to what is known of a dispatch."""
    first_wrong = step.verdict.status.failed and entry.standing is not Standing.WRONG
    if first_wrong or not entry.runs:
        with np.errstate(all="ignore"):
            inputs, outputs = (
                tuple(map(summary, side)) for side in (step.arguments, step.results.values())
            )
        entry = replace(
            entry, inputs=inputs, outputs=outputs, example=step.verdict.example, makes=_made(step)
        )
    if first_wrong:
        words = WORDS.get(step.verdict.symptom, f"ends in a {step.verdict.status}")
        entry = replace(entry, standing=Standing.WRONG, reason=f"it {words}")
    elif entry.standing is Standing.NOT_JUDGED:
        right = step.verdict.status is Status.PASS
        standing, reason = (Standing.RIGHT, "") if right else (entry.standing, step.verdict.symptom)
        entry = replace(entry, standing=standing, reason=reason)
    elements = entry.elements + step.elements
    return replace(
        entry,
        runs=entry.runs + 1,
        elements=elements,
        constrained=entry.constrained + step.constrained,
    )


@dataclass
class Ledger:
    """What has been seen of each site, over all calls of one function."""

    entries: dict[CallSite, Dispatch] = field(default_factory=dict)

    @staticmethod
    def of(
        flow: Operation, function: str, sites: Sequence[CallSite], source_ops: SourceOps
    ) -> "Ledger":
        names = [site.name for site in sites]
        return Ledger({
            site: Dispatch(
                site.name, function, Standing.NOT_JUDGED, _NOT_RUN,
                sources_of(flow, site, source_ops, shared=names.count(site.name) > 1),
            )
            for site in sites
        })  # fmt: skip

    def add(self, steps: Iterable[DispatchRun]) -> None:
        for step in steps:
            self.entries[step.site] = _after(self.entries[step.site], step)

    def probed(self, site: CallSite, power: Power) -> None:
        """Add what the probes of a site's code showed. They count for each of its runs."""
        entry = self.entries[site]
        left = min(entry.elements - entry.constrained, entry.runs * power.unconstrained)
        whole = replace(power, elements=entry.elements, unconstrained=left)
        entry = replace(
            entry, constrained=whole.constrained, probes=power.probes, weakness=whole.weakness
        )
        if entry.standing is Standing.NOT_JUDGED and power.constrained and whole.constrained:
            entry = replace(entry, standing=Standing.RIGHT, reason="")
        self.entries[site] = entry

    def unreached(self, reason: str) -> None:
        """Say why the sites that have not run yet could not be judged."""
        for site, entry in self.entries.items():
            if not entry.runs:
                self.entries[site] = replace(entry, reason=reason)

    def blame(self, site: CallSite, reason: str) -> None:
        self.entries[site] = replace(self.entries[site], standing=Standing.WRONG, reason=reason)
