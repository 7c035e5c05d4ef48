"""From the name of a schedule, such as `tile4+peel`, to its transform ops and its passes."""

import re
import tomllib
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from reducecheck.core.program import Program
from reducecheck.errors import BadInput, require_one_of
from reducecheck.generate.render import macros, render
from reducecheck.generate.schedules.target import Target, target_of
from reducecheck.ir.lit import schedule_module
from reducecheck.resources import MLIR_CASES
from reducecheck.steps.base import require

_TABLE = tomllib.loads((MLIR_CASES / "schedules/schedules.toml").read_text(encoding="utf-8"))
SWEPT: list[str] = _TABLE["swept"]
SCALABLE: list[str] = _TABLE["scalable"]
PIPELINES: dict[str, list[str]] = _TABLE["pipelines"]
_USUAL_SIZE = 4


@cache
def recipes() -> list[str]:
    return [name for name, own in vars(macros("schedules/recipes")).items() if callable(own)]


@dataclass(frozen=True)
class Schedule:
    recipe: str = ""
    size: int = 0  # the recipe's number, if its name states one
    pipeline: str = ""

    @staticmethod
    @cache
    def named(name: str) -> "Schedule":
        """Raises BadInput for a name that is misspelt."""
        first, _, pipeline = ("+" * (name in PIPELINES) + name).partition("+")
        recipe = first.rstrip("0123456789")
        require(re.fullmatch(r"([1-9][0-9]?)?", first[len(recipe) :]), "a size is from 1 to 99")
        if first:
            require_one_of(
                "schedule", recipe, [*recipes(), *PIPELINES] if not pipeline else recipes()
            )
            require(recipe in recipes(), f"the pipeline {recipe} takes no size")
        if pipeline:
            require_one_of("pipeline", pipeline, PIPELINES)
        return Schedule(recipe, int(first[len(recipe) :] or 0), pipeline)

    def __str__(self) -> str:
        return "+".join(filter(None, [f"{self.recipe}{self.size or ''}", self.pipeline]))

    @property
    def passes(self) -> str:
        own = (_TABLE["before"].get(name, name) for name in PIPELINES.get(self.pipeline, ()))
        return ",".join(own)

    def text_for(self, target: Target | None) -> str:
        """Raises BadInput if the op breaks a precondition of the recipe."""
        return _text(self.recipe, self.size or _USUAL_SIZE, target) if self.recipe else ""

    def fits(self, target: Target | None) -> bool:
        try:
            self.text_for(target)
        except BadInput:
            return False
        return True

    def applied(self, program: Program) -> Program:
        """MLIR's calling convention lets a function overwrite its arguments, so `echo` is off."""
        text = self.text_for(target_of(program.mlir) if self.recipe else None)
        passes = self.passes
        config = replace(program.config, schedule=text, pipeline=passes, must_apply=bool(passes))
        return replace(program, config=config, echo=False)


@lru_cache(maxsize=2**12)
def _text(recipe: str, size: int, target: Target | None) -> str:
    require(target, f"the recipe {recipe} needs a structured op that reduces")
    ops = getattr(macros("schedules/recipes"), recipe)(target, size)
    first, *lines, last = filter(
        str.strip, render("schedules/schedule", t=target, recipe=ops).splitlines()
    )
    return schedule_module("\n".join([first, *(f"    {line}" for line in lines), f"  {last}"]))
