"""What the families of steps are built from. Their `draw_` functions also use `builder`."""

from reducecheck.steps.base.axes import AlongAxes
from reducecheck.steps.base.blueprint import Blueprint, Data, Input, among
from reducecheck.steps.base.checks import require
from reducecheck.steps.base.draw import Draw
from reducecheck.steps.base.neighbours import AlongAxis, Consumer, Move, Producer, Site
from reducecheck.steps.base.reduction import Needs, Reduction
from reducecheck.steps.base.values import Dynamic, Size, Value, tensor

__all__ = [
    "AlongAxes", "AlongAxis", "Blueprint", "Consumer", "Data", "Draw", "Dynamic", "Input", "Move",
    "Needs", "Producer", "Reduction", "Site", "Size", "Value", "among", "require", "tensor",
]  # fmt: skip
