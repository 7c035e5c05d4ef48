"""Loads a file as LLVM's lit tests are written: in parts, each with its own schedule."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from reducecheck.core.program import Archive, Config
from reducecheck.engine.execute import Engine
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.ir import lit
from reducecheck.load.mlir import Model, load_model, onnx_file, source_of
from reducecheck.load.signature import require_runnable

_FUNCTION = re.compile(r"^[ \t]*(?:func|util)\.func +(?:public +)?@([\w$.-]+)", re.MULTILINE)
_ENTRY = "__transform_main"


def read_schedule(given: str | Path) -> str:
    name, text = source_of(given)
    schedule = lit.without_schedule(text)[1] if isinstance(text, str) else ""
    if _ENTRY not in schedule:
        raise BadInput(f"the schedule {name} has no transform.named_sequence @{_ENTRY} as text")
    return schedule


@dataclass
class Loaded:
    name: str
    models: list[Model] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # why, by the name of each function


def _runnable(model: Model) -> Model:
    for program in model.programs:
        require_runnable(program, model.name)
    return model


def load_parts(
    given: str | Path, function: str | None, config: Config, engine: Engine,
    archives: tuple[Archive, ...] = (),
) -> Loaded:  # fmt: skip
    """Load a model for each function of a lit test, or one model for any other file.

    Lit tests hold functions on buffers, and some that are invalid on purpose. Those are left out.
    """
    name, text = ("", b"") if onnx_file(given) else source_of(given)
    parts = list(lit.parts_of(text)) if isinstance(text, str) else []
    scheduling = engine.toolchain.takes_schedules

    def with_schedule(part: str) -> tuple[str, Config]:
        source, schedule = lit.without_schedule(part) if scheduling else (part, "")
        return source, replace(config, schedule=config.schedule or schedule)

    functions = sum(len(_FUNCTION.findall(part)) for _, part in parts) if scheduling else 0
    if not scheduling or max(len(parts), functions) < 2:
        source, own = (
            with_schedule(text) if scheduling and isinstance(text, str) else (text, config)
        )
        try:
            whole = source if isinstance(source, str) else given
            model = _runnable(load_model(whole, function, own, engine, archives, name))
            return Loaded(model.name, [model])
        except (BadInput, CannotCheck):
            if len(parts) < 2:
                raise
    loaded = Loaded(name)
    for line, part in parts:
        source, own = with_schedule(part)
        place = f"{name}:{line}" if len(parts) > 1 else name
        for each in _FUNCTION.findall(source) or [None]:
            if function is None or each == function.removeprefix("@"):
                try:
                    loaded.models.append(
                        _runnable(load_model(source, each, own, engine, archives, place))
                    )
                except (BadInput, CannotCheck) as why:
                    loaded.left_out[f"@{each} in {place}" if each else place] = str(why)
    if not loaded.models and not loaded.left_out:
        raise BadInput(f"{name} has no public function {function!r}")
    if not loaded.models:
        raise BadInput(
            f"no function of {name} can be checked: {next(iter(loaded.left_out.values()))}"
        )
    return loaded
