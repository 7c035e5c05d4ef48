"""A numpy interpreter of MLIR that says what a program may return. See docs/oracle.md."""

from reducecheck.oracle.interpreter import ops
from reducecheck.oracle.interpreter.judgement import Judgement, evaluate, judge
from reducecheck.oracle.interpreter.registry import UnknownOp, Unsupported

__all__ = ["Judgement", "UnknownOp", "Unsupported", "evaluate", "judge", "ops"]
