"""Writes the catalogue for people: one entry for the terminal, and all as a page of the manual."""

from collections import Counter
from pathlib import Path

from reducecheck.core.projects import TRACKERS
from reducecheck.report.markup import MARKDOWN_FILTERS
from reducecheck.resources import templates_in
from reducecheck.triage.name.catalogue import CataloguedFault, catalogue

_TEMPLATES = templates_in(Path(__file__).parent / "templates", **MARKDOWN_FILTERS)


def described(name: str, fault: CataloguedFault) -> str:
    rows = {
        "kind": fault.kind, "project": fault.project, "rule": fault.rule,
        "witness": ", ".join(fault.witness), "seen bad": ", ".join(fault.bad),
        "seen good": ", ".join(fault.good), "report": fault.report, "workaround": fault.workaround,
    }  # fmt: skip
    lines = (f"   {key + ':':12}{value}" for key, value in rows.items() if value)
    return "\n".join([f"{name}: {fault.summary}", *lines])


def page() -> str:
    live = {
        product: Counter(
            fault.kind
            for fault in catalogue().values()
            if fault.is_live_in(product, None) and fault.project in TRACKERS  # and not a driver's
        )
        for product in ("IREE", "MLIR")
    }
    return _TEMPLATES.get_template("faults.md.j2").render(faults=catalogue(), live=live)
