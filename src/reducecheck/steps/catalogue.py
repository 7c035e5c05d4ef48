"""Every step by its name. The modules of this package are found here, so none has to be listed.

A module offers its steps in `FAMILIES`, `PRODUCERS` or `CONSUMERS`. Its `draw_` functions
add the same kinds of step to composed programs, and generate/composed/drawing.py lists those.
"""

import importlib
import pkgutil
from typing import Any

from reducecheck import steps
from reducecheck.steps.base import AlongAxis, Consumer, Producer, Reduction

_MODULES = [
    importlib.import_module(module.name)
    for module in pkgutil.iter_modules(steps.__path__, f"{steps.__name__}.")
    if module.name != __name__
]


def _gathered(table: str) -> dict[str, Any]:
    return {name: step for module in _MODULES for name, step in getattr(module, table, {}).items()}


FAMILIES: dict[str, type[Reduction]] = _gathered("FAMILIES")
PRODUCERS: dict[str, Producer] = _gathered("PRODUCERS")
CONSUMERS: dict[str, Consumer] = _gathered("CONSUMERS")
# Where an operator's table lists one of these names, released ids mean this producer by it.
IN_TABLES: dict[str, Producer] = _gathered("IN_TABLES")
# Each op that has forms, and how it combines elements unless a form says otherwise.
COMBINERS = {op: own for family in FAMILIES.values() for op, own in family.ops.items()}


def name_of(producer: Producer) -> str:
    return next(name for name, own in PRODUCERS.items() if own == producer)


def kind_of(name: str) -> str:
    """Give the name that a producer shares with those that differ only in their axis."""
    producer = PRODUCERS[name]
    return producer.template if isinstance(producer, AlongAxis) else name
