"""The ops that define the dynamic extents of a kernel in linalg."""

import re
from collections.abc import Iterable, Iterator

from reducecheck.generate.chain import Chain
from reducecheck.steps.base import Blueprint, Dynamic, Value


def _dynamic(values: Iterable[object]) -> Iterator[tuple[Dynamic, Value, int]]:
    """Yield each dynamic extent once, with the first tensor and axis that have it."""
    seen = set()
    for value in (value for value in values if isinstance(value, Value)):
        for axis, size in enumerate(value.shape):
            if isinstance(size, Dynamic) and size.name not in seen:
                seen.add(size.name)
                yield size, value, axis


def read_from(arguments: Iterable[Value]) -> dict[str, str]:
    """Map the extents of the arguments to the ops that read them."""
    return {
        size.name: f"{size.name}_axis = arith.constant {axis} : index\n"
        f"{size.name} = tensor.dim {value}, {size.name}_axis : {value.type}"
        for size, value, axis in _dynamic(arguments)
        if not size.definition
    }


def derived_in(blueprint: Blueprint) -> list[str]:
    """Give the ops that compute further extents from those of the reduction's operand."""
    values = [*(given.value for given in blueprint.inputs), *blueprint.facts.values()]
    return [
        f"{size.name} = {size.definition}" for size, _, _ in _dynamic(values) if size.definition
    ]


def with_short_names(text: str, chain: Chain) -> str:
    """Call each extent after the first tensor that has it, as a row kernel does."""
    first = chain.arguments[0]
    names = {f"{size.name}_axis": f"%axis{axis}" for size, _, axis in _dynamic([first])}
    values = [first, *(link.site.result for link in chain.links)]
    names |= {size.name: f"{value}_n{axis}" for size, value, axis in _dynamic(values)}
    return re.sub(r"%size_\w+", lambda found: names.get(found[0], found[0]), text)
