"""A graph of steps as a function of MLIR. Kernels and composed programs both end here."""

from dataclasses import dataclass

from reducecheck.core.program import Config, Program
from reducecheck.generate.frontends import FRONTENDS
from reducecheck.steps.base import Value
from reducecheck.steps.base.builder import joined


@dataclass(frozen=True)
class Graph:
    arguments: list[Value]
    body: list[str]  # the MLIR of its steps, in order
    results: list[Value]
    frontend: str = "linalg"
    opset: int = 0

    def text(self, title: str, function: str) -> str:
        front = FRONTENDS[self.frontend]
        arguments = joined(f"{value}: {getattr(value, front.type)}" for value in self.arguments)
        types = joined(getattr(value, front.type) for value in self.results)
        results = types if front.bare_result else f"({types})"
        signature = f"({arguments}) -> {results} {front.attributes.format(opset=self.opset)}"
        head = f"// {title}\nfunc.func @{function}{signature.strip()} {{"
        return _indented(
            "\n".join([head, *self.body, f"return {joined(self.results)} : {types}\n}}"])
        )

    def program(self, title: str, function: str, config: Config) -> Program:
        arguments = tuple(value.declared for value in self.arguments)
        results = tuple(value.declared for value in self.results)
        return Program(self.text(title, function), function, arguments, results, config)


def _indented(text: str) -> str:
    lines, depth = [], 0
    for line in filter(None, map(str.strip, text.splitlines())):
        outdent = line.startswith(("}", "^"))
        runs_on = line.startswith(("ins(", "outs(", "indexing_maps", "iterator_types"))
        lines.append("  " * (depth - outdent + 2 * runs_on) + line)
        depth += line.endswith("{") and not line.endswith("generic {")
        depth -= line.startswith("}")
    return "\n".join(lines) + "\n"
