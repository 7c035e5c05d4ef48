"""The former place of `steps.base.draw`."""

from reducecheck.steps.base.draw import Draw, small_numbers, stable_hash

__all__ = ["Draw", "small_numbers", "stable_hash"]
