"""The places where a module at the flow stage calls its dispatches."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from reducecheck.ir.attributes import Symbol
from reducecheck.ir.model import FUNCTIONS, Operation, Value
from reducecheck.ir.types import ShapedType
from reducecheck.oracle.interpreter.ops.flow import entry_of

_CALLS = ("func.call", "util.call")
_ARITHMETIC = ("arith.", "affine.apply", "affine.min", "affine.max", "util.assume.int")
_ARITHMETIC_DEPTH = 2


def is_tensor(value: Value) -> bool:
    return isinstance(value.type, ShapedType)


def is_arithmetic(op: Operation) -> bool:
    """Whether it only computes scalars from scalars."""
    return op.name.startswith(_ARITHMETIC) and not any(map(is_tensor, op.results))


@dataclass(frozen=True)
class CallSite:
    op: Operation  # a flow.dispatch
    caller: Operation
    once: bool  # it runs exactly once when the module is loaded and its entry point is called
    makers: Mapping[Value, Operation] = field(compare=False)  # the caller's arithmetic, in order

    @property
    def entry(self) -> Symbol:
        return entry_of(self.op)

    @property
    def name(self) -> str:
        return self.entry.path[-1]

    @cached_property
    def arithmetic(self) -> tuple[Operation, ...]:
        """The last few ops that compute its scalar operands, such as its dynamic extents.

        Going further back would make the ops of each layer of a model include all the earlier ones.
        """
        found: dict[Operation, None] = {}

        def follow(user: Operation, depth: int) -> None:
            for op in filter(None, map(self.makers.get, user.operands)):
                if depth < _ARITHMETIC_DEPTH or not op.operands:
                    follow(op, depth + 1)
                    found[op] = None

        follow(self.op, 0)
        return tuple(op for op in dict.fromkeys(self.makers.values()) if op in found)

    @cached_property
    def scalars(self) -> list[Value]:
        """The values that this arithmetic starts from."""
        made = {value for op in self.arithmetic for value in op.results}
        used = (value for op in (*self.arithmetic, self.op) for value in op.operands)
        return list(dict.fromkeys(v for v in used if v not in made and not is_tensor(v)))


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
        makers = {v: op for op in filter(is_arithmetic, caller.children()) for v in op.results}
        for op in caller.walk():
            if op.name == "flow.dispatch":
                yield CallSite(op, caller, op in straight, makers)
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
