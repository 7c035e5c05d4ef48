"""The Python API, which the command line calls too. docs/python.md has examples.

A wrong argument or file raises `BadInput`, and a question that cannot be answered raises
`CannotCheck`. A compiler that is wrong raises nothing: that is a finding in the report.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array
from reducecheck.core.program import Archive, Config
from reducecheck.core.report import Finding, Report
from reducecheck.engine.execute import Engine
from reducecheck.engine.job import Settings
from reducecheck.engine.pool import cores
from reducecheck.errors import BadInput
from reducecheck.generate.selection import Selection, plan
from reducecheck.generate.spelling import usual_spelling
from reducecheck.generate.suite import Grid
from reducecheck.limits import oracle_time, within_memory
from reducecheck.load.collections import Given
from reducecheck.load.flagfile import read_flagfile
from reducecheck.load.lit import read_schedule
from reducecheck.load.parameters import parse_archive
from reducecheck.report.progress import Progress
from reducecheck.runs.check.request import CheckRequest
from reducecheck.runs.check.run import run_check
from reducecheck.runs.evaluate import best_values
from reducecheck.runs.stale import no_stale_report
from reducecheck.runs.sweep import SweepRequest, run_sweep
from reducecheck.toolchain.find import resolve
from reducecheck.toolchain.interface import Toolchain
from reducecheck.triage.name.known import load_known

__all__ = ["Finding", "Report", "check", "evaluate", "sweep"]

PathLike = str | os.PathLike[str]
Tensors = Given | Sequence[Given] | None


def _several(given: Any) -> tuple[Any, ...]:
    """One value may stand for a list of one."""
    return () if given is None else tuple(given) if isinstance(given, list | tuple) else (given,)


def _path(given: PathLike | None) -> Path | None:
    return None if given is None else Path(given)


def _source(mlir: PathLike) -> str | Path:
    """A string is MLIR, unless it is one line without a brace, which only a file's name can be."""
    if not isinstance(mlir, str | os.PathLike):
        raise BadInput(f"bad mlir of type {type(mlir).__name__}; valid: MLIR text, or a path")
    is_text = isinstance(mlir, str) and (not Path(mlir).suffix or bool({"\n", "{"} & set(mlir)))
    return str(mlir) if is_text else Path(mlir)


def _archives(parameters: PathLike | Sequence[PathLike]) -> tuple[Archive, ...]:
    return tuple(parse_archive(p if isinstance(p, str) else Path(p)) for p in _several(parameters))


def _spec(given: PathLike | int | None) -> str | None:
    return None if given is None else str(given) if isinstance(given, int) else os.fspath(given)


def _toolchain(
    iree: PathLike | None,
    mlir: PathLike | int | None,
    targets: Iterable[str],
    device: str | None = None,
) -> Toolchain:
    toolchain = resolve(_spec(iree), mlir=_spec(mlir), device=device)
    for target in targets:
        toolchain.targets.require(target)
    return toolchain


def _settings(seed: int, timeout: float) -> Settings:
    if not timeout > 0:
        raise BadInput(f"bad timeout {timeout!r}; valid: a number of seconds above 0")
    return Settings(seed, timeout=timeout)


def _axis_values(name: str, given: Any) -> tuple[Any, ...]:
    """Take a shape as numpy gives it, and a dtype as numpy names it."""
    if name == "shape":
        one = any(isinstance(extent, int) for extent in _several(given))
        shapes = (given,) if one else _several(given)
        return tuple("x".join(map(str, _several(shape))) for shape in shapes)
    if name == "dtype":
        named = (np.dtype(t).name if isinstance(t, np.dtype | type) else t for t in _several(given))
        return tuple(named)
    return _several(given)


def check(
    mlir: PathLike,
    inputs: Tensors = None,
    expected: Tensors = None,
    *,
    iree: PathLike | None = None,
    target: str | Sequence[str] = "host",
    flags: str | Sequence[str] = (),
    shrink: bool = True,
    out: PathLike | None = None,
    function: str | None = None,
    against: PathLike | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    seed: int = 0,
    timeout: float = Settings.timeout,
    progress: bool = False,
    parameters: PathLike | Sequence[PathLike] = (),
    flagfile: PathLike | Sequence[PathLike] = (),
    strict: bool = False,
    mlir_tools: PathLike | int | None = None,
    schedule: PathLike | None = None,
    pipeline: str | None = None,
    known: PathLike | Sequence[PathLike] | None = None,
    device: str | None = None,
) -> Report:
    """Compile and run your own MLIR, and judge what it returns.

    `mlir` is text or a path. `inputs` and `expected` hold a numpy array, or a file, for each
    argument and each result. Nothing is written unless `out` names a folder. `parameters` holds
    the model's weights, each as `[SCOPE=]FILE`, and `flagfile` has a compiler flag on each line.
    With `strict`, the report is `ok` only if every part was judged with power.

    `mlir_tools` names upstream MLIR in place of IREE. It applies `schedule`, which is text or a
    path, and then `pipeline`.
    """
    with no_stale_report(_path(out), "check", at_once=True):
        if mlir_tools is None and (schedule is not None or pipeline is not None):
            raise BadInput("--schedule and --pipeline are for upstream MLIR; pass --mlir too")
        filed = (flag for file in _several(flagfile) for flag in read_flagfile(Path(file)))
        targets = tuple(
            dict.fromkeys(usual_spelling("target", t) for t in _several(target) or ["host"])
        )
        config = Config(
            targets[0], (*filed, *_several(flags)), pipeline=pipeline or "",
            schedule="" if schedule is None else read_schedule(_source(schedule)),
        )  # fmt: skip
        request = CheckRequest(
            _source(mlir), function, _several(inputs), _several(expected), _spec(against), rtol,
            atol, config, _settings(seed, timeout), _path(out), shrink, _archives(parameters),
            strict, targets[1:], load_known(*_several(known)),
        )  # fmt: skip
        toolchain = _toolchain(iree, mlir_tools, targets, device)
        with oracle_time(timeout):
            return run_check(request, toolchain, Progress(quiet=not progress))


def evaluate(
    mlir: PathLike,
    inputs: Tensors,
    *,
    function: str | None = None,
    iree: PathLike | None = None,
    parameters: PathLike | Sequence[PathLike] = (),
) -> list[Array]:
    """Give the oracle's best value of each result, without compiling or running the function.

    `iree` matters only for a front end's dialect, which that toolchain lowers to linalg first.
    """
    engine = Engine(_toolchain(iree, None, ()), Settings.timeout)
    with within_memory(), oracle_time(Settings.timeout):
        return best_values(_source(mlir), function, _several(inputs), engine, _archives(parameters))


def sweep(
    suite: PathLike = "default",
    *,
    iree: PathLike | None = None,
    jobs: int | None = None,
    shrink: bool = True,
    out: PathLike | None = None,
    known: PathLike | Sequence[PathLike] | None = None,
    strict_known: bool = False,
    resume: bool = False,
    cache: bool = True,
    shard: tuple[int, int] | None = None,
    budget: float = 0,
    seed: int = 0,
    timeout: float = Settings.timeout,
    progress: bool = False,
    pattern: str | Sequence[str] = (),
    static: bool = False,
    programs: int | None = None,
    strict: bool = False,
    mlir_tools: PathLike | int | None = None,
    schedule: str | Sequence[str] = (),
    device: str | None = None,
    **axes: Any,
) -> Report:
    """Compile a suite of kernels, run them on adversarial inputs, and report what is wrong.

    Each of `axes`, such as `op="max"` or `shape=["5x37", "4x16"]`, replaces that axis of the
    suite. With `programs`, so many composed programs are drawn from `seed` in its place. Nothing
    is written unless `out` names a folder. With `strict`, the report is `ok` only if every kernel
    was judged with power.

    `mlir_tools` names upstream MLIR in place of IREE. The kernels in linalg are then crossed with
    generated schedules, or with those that `schedule` names.
    """
    with no_stale_report(_path(out), "sweep", at_once=True):
        if jobs is not None and jobs < 1:
            raise BadInput(f"bad jobs {jobs!r}; valid: 1 or more")
        if shard and not 1 <= shard[0] <= shard[1]:
            raise BadInput(f"bad shard {shard!r}; valid: (I, N) with I from 1 to N")
        if resume and out is None:
            raise BadInput("resume needs the folder of the earlier run as out")
        given = {name: _axis_values(name, values) for name, values in axes.items()}
        given["dynamic"] = (False,) * static + given.get("dynamic", ())
        selection = Selection(
            os.fspath(suite),
            Grid.of(given),
            _several(pattern),
            programs,
            seed,
            mlir_tools is not None,
            _several(schedule),
        )
        planned = plan(selection)
        settings = replace(_settings(seed, timeout), patterns=planned.patterns, cache=cache)
        request = SweepRequest(
            selection, planned, settings, _path(out), jobs or cores(),
            load_known(*_several(known)), shrink, resume, shard, budget, strict_known, strict,
        )  # fmt: skip
        toolchain = _toolchain(iree, mlir_tools, selection.only.target, device)
        for target in selection.only.target or ["host"]:
            toolchain.require_valid(Config(target, selection.only.flag), timeout)
        return run_sweep(request, toolchain, Progress(quiet=not progress))
