"""Writes a bundle's issue.md, which is ready to paste into the compiler's bug form."""

import re
from collections.abc import Sequence
from pathlib import Path

from reducecheck.core.program import Program
from reducecheck.core.projects import TRACKERS
from reducecheck.core.report import Finding
from reducecheck.core.verdict import Verdict
from reducecheck.report.markup import MARKDOWN_FILTERS
from reducecheck.resources import templates_in
from reducecheck.toolchain.interface import Reproduction, Toolchain

TEMPLATES = Path(__file__).parent / "templates"
_SHOWN_MLIR = 20_000
_NAMED_DUMPS = 12


def shown_mlir(mlir: str) -> str:
    """Make MLIR fit for a page or an issue: without weights, and not at all if it is still long."""
    text = re.sub(r'"0x[0-9A-Fa-f]{256,}"|(?<=dense<)\[[^>]{512,}\]', "...", mlir)
    return text if len(text) < _SHOWN_MLIR else "// too long to show: see case.mlir"


def issue_text(
    toolchain: Toolchain, finding: Finding, program: Program, failure: Verdict,
    steps: Reproduction, dumped: Sequence[str],
) -> str:  # fmt: skip
    template = templates_in(TEMPLATES, **MARKDOWN_FILTERS).get_template("issue.md.j2")
    return template.render(
        f=finding,
        tracker=TRACKERS.get(finding.project),
        stage=failure.stage,
        toolchain=toolchain,
        cpu=program.config.target,
        dumped=dumped[:_NAMED_DUMPS],
        mlir=shown_mlir(program.mlir),
        commands=steps.commands,
        needs_files=steps.commands_need_files,
        echo=program.echo,
    )
