"""Loads a file as LLVM's lit tests are written: in parts, each with its own schedule."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from reducecheck.core.program import Archive, Config
from reducecheck.engine.execute import Engine
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.ir import lit
from reducecheck.load.mlir import Model, load_model, source_of
from reducecheck.load.signature import require_runnable

_FUNCTION = re.compile(r"^[ \t]*func\.func +(?:public +)?@([\w$.-]+)", re.MULTILINE)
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
    is_onnx = isinstance(given, Path) and given.suffix.lower() == ".onnx"
    name, text = source_of(given) if engine.toolchain.takes_schedules and not is_onnx else ("", b"")
    parts = list(lit.parts_of(text)) if isinstance(text, str) else []
    if len(parts) < 2 and sum(len(_FUNCTION.findall(part)) for _, part in parts) < 2:
        source, schedule = lit.without_schedule(parts[0][1]) if parts else ("", "")
        own = replace(config, schedule=config.schedule or schedule)
        model = load_model(source if schedule else given, function, own, engine, archives, name)
        return Loaded(model.name, [_runnable(model)])
    loaded = Loaded(name)
    for line, part in parts:
        source, schedule = lit.without_schedule(part)
        own = replace(config, schedule=config.schedule or schedule)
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
