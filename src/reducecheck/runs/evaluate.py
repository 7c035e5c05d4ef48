"""Gives the oracle's answer for a user's function, without compiling it."""

from collections.abc import Sequence
from pathlib import Path

from reducecheck.core.dtypes import Array
from reducecheck.core.program import Archive, Config
from reducecheck.engine.execute import Engine
from reducecheck.errors import CannotCheck
from reducecheck.load.collections import Given
from reducecheck.load.mlir import load_model
from reducecheck.load.tensors import given_tensors
from reducecheck.oracle.interpreter import evaluate


def best_values(
    mlir: str | Path,
    function: str | None,
    inputs: Sequence[Given],
    engine: Engine,
    archives: tuple[Archive, ...] = (),
) -> list[Array]:
    model = load_model(mlir, function, Config(), engine, archives)
    program = model.only_program()
    if model.module is None:
        raise CannotCheck(f"{engine.toolchain.title} cannot lower {model.name} to linalg")
    arguments = given_tensors(
        model.name_of(program),
        inputs,
        program.arguments,
        "argument",
        model.names(program).arguments,
    )
    results = evaluate(model.module, program.function, arguments, parameters=model.weights)
    return [
        values.view(type_.dtype.unsigned) if type_.unsigned else values
        for values, type_ in zip(results, program.results, strict=True)
    ]
