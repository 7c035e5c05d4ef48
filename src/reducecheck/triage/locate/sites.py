"""The places where a module at the flow stage calls its dispatches."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from reducecheck.ir.attributes import Symbol
from reducecheck.ir.model import FUNCTIONS, Operation
from reducecheck.oracle.interpreter.ops.flow import entry_of

_CALLS = ("func.call", "util.call")


@dataclass(frozen=True)
class CallSite:
    op: Operation  # a flow.dispatch
    caller: Operation
    once: bool  # it runs exactly once when the module is loaded and its entry point is called

    @property
    def entry(self) -> Symbol:
        return entry_of(self.op)

    @property
    def name(self) -> str:
        return self.entry.path[-1]


def sites_of(module: Operation, function: str) -> list[CallSite]:
    """The sites that loading the module and calling `function` can reach, in program order."""
    symbols, entered = module.symbols(), Counter[Operation]()
    repeated: set[Operation] = set()

    def visit(caller: Operation, once: bool) -> Iterator[CallSite]:
        entered[caller] += 1
        if entered[caller] > 1 or not once:
            if caller in repeated:
                return
            repeated.add(caller)
        blocks = caller.regions[0].blocks
        straight = set(blocks[0].operations) if blocks and caller not in repeated else set()
        for op in caller.walk():
            if op.name == "flow.dispatch":
                yield CallSite(op, caller, op in straight)
            callee = symbols.get(op.get("callee").path[0]) if op.name in _CALLS else None
            if callee and callee.name in FUNCTIONS:
                yield from visit(callee, op in straight)

    roots = [op for op in module.children() if op.name == "util.initializer"] + [symbols[function]]
    # A second visit replaces the site of the first, and keeps its place in the order.
    return list({site.op: site for root in roots for site in visit(root, True)}.values())


def producers(sites: list[CallSite]) -> dict[CallSite, set[CallSite]]:
    """For each site, those in its own function whose results reach it through no other dispatch."""
    by_op, found = {site.op: site for site in sites}, {}
    for caller in dict.fromkeys(site.caller for site in sites):
        reaching: dict[str, set[CallSite]] = {}
        for op in caller.walk():
            used = (value for inner in op.walk() for value in inner.operands)
            behind = set[CallSite]().union(*(reaching.get(value.name, ()) for value in used))
            if op in by_op:
                found[by_op[op]], behind = behind, {by_op[op]}
            reaching.update((result.name, behind) for result in op.results)
    return found
