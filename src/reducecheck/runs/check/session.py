"""A whole check: from a file and its options to the files under --out."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from reducecheck.core.dtypes import Array, Tensor, dtype_of
from reducecheck.core.feed import Feed
from reducecheck.core.program import Config
from reducecheck.core.report import Finding, Result, Run, counted
from reducecheck.core.verdict import Status
from reducecheck.engine.checks import Settings
from reducecheck.engine.run import describe
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.generate.kernel import Kernel
from reducecheck.load.mlir import Program, load_program
from reducecheck.load.recognise import Unrecognised
from reducecheck.load.tensors import file_of, load_tensor
from reducecheck.oracle.tolerance import Reference
from reducecheck.report.folder import out_folder
from reducecheck.report.write import FILES
from reducecheck.runs.check import trial as trials
from reducecheck.runs.check.explain import Failure
from reducecheck.runs.check.outcome import FileReport
from reducecheck.runs.check.trial import OWN_INPUT, Question, Trial
from reducecheck.toolchain import process
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.find import Toolchain, resolve
from reducecheck.triage.case import Case
from reducecheck.triage.investigate import bundle_name


@dataclass(frozen=True)
class Request:
    file: Path
    function: str | None
    inputs: tuple[str, ...]
    expected: tuple[str, ...]
    against: str | None
    rtol: float | None
    atol: float | None
    config: Config
    settings: Settings
    out: Path
    shrink: bool

    @property
    def has_reference(self) -> bool:
        return bool(self.expected) or self.against is not None


def _tensors(
    program: Program, texts: Sequence[str], types: Sequence[Tensor], noun: str, option: str
) -> list[Array]:
    if len(texts) != len(types):
        listed = f" ({', '.join(map(str, types))})" if types else ""
        raise BadInput(
            f"{program.path}: @{program.function} has {counted(len(types), noun)}{listed}; "
            f"pass one {option} for each, not {len(texts)}"
        )
    return [
        load_tensor(text, type_, f"{noun} {index} of @{program.function}", noun == "result")
        for index, (text, type_) in enumerate(zip(texts, types, strict=True))
    ]


def _twin(program: Program, config: Config, feed: Feed | None) -> tuple[Kernel | None, str]:
    """Our kernel for the function, or why there is none."""
    if program.reduction is None:
        return None, program.unrecognised
    try:
        return program.reduction.kernel(config, feed.shape if feed else None), ""
    except Unrecognised as error:
        return None, str(error)


def _reference(
    request: Request, program: Program, bare: Case, feed: Feed, types: Sequence[Tensor]
) -> Reference:
    if request.against is None:
        values = _tensors(program, request.expected, types, "result", "--expected")
        names = (path.name if (path := file_of(text)) else text[:40] for text in request.expected)
        return Reference.of(", ".join(names), values, request.rtol, request.atol)
    try:
        other = resolve(request.against)
    except BadInput as error:
        raise BadInput(str(error).replace("--iree", "--against")) from None
    try:
        outputs = trials.outputs_of(other, bare, feed, types, request.settings.timeout)
    except Fault as fault:
        raise CannotCheck(
            f"--against {request.against} gives no reference for {program}: "
            f"it does not {fault.stage}: {fault.gist}"
        ) from None
    values = [output[0, ...] for output in outputs]
    return Reference.of(f"IREE {other.version}", values, request.rtol, request.atol)


def _try(
    request: Request, toolchain: Toolchain, program: Program, bare: Case
) -> tuple[Kernel | None, Trial, str]:
    """Our twin of the function, how the function fared, and what it was judged by."""
    feed, timeout = None, request.settings.timeout
    if request.inputs or request.has_reference:
        inputs = _tensors(program, request.inputs, program.arguments, "argument", "--input")
        feed = trials.own_feed(inputs)
    kernel, why_not = _twin(program, bare.config, feed)
    if feed and request.has_reference:
        known = kernel.results() if kernel else program.results
        reference = _reference(request, program, bare, feed, known)
        types = tuple(Tensor(values.shape, dtype_of(values)) for values in reference.values)
        question = Question(feed, types, reference.accepted, reference.values)
        return kernel, trials.on_input(toolchain, bare, question, timeout), str(reference)
    if kernel and feed:
        question = Question.of_oracle(kernel, feed)
        return kernel, trials.on_input(toolchain, bare, question, timeout), "the oracle"
    if kernel:
        trial = trials.on_patterns(toolchain, bare, kernel, program.arguments[0], request.settings)
        return kernel, trial, "the oracle, on generated inputs"
    # With no reference, all that can be found is a function that does not compile.
    verdict = bare.run(toolchain, timeout).verdict
    if verdict.status is Status.PASS:
        inputs_too = "" if feed or not program.arguments else "--input for each argument, and "
        raise BadInput(
            f"{program.path}: @{program.function} compiles, but the oracle does not know it: "
            f"{why_not}; pass {inputs_too}--expected FILE.npy or --against SPEC"
        )
    return None, Trial(verdict), "nothing"


def _in_use(request: Request) -> list[str]:
    """The folders under --out that hold this check's own files, as an earlier bundle does."""
    files = [request.file, *filter(None, map(file_of, request.inputs + request.expected))]
    out, folders = request.out.resolve(), {file.resolve().parent for file in files}
    return [f"{folder.relative_to(out)}/" for folder in folders if out in folder.parents]


def run_check(request: Request, toolchain: Toolchain, say: Callable[[str], None]) -> FileReport:
    started, settings = time.monotonic(), request.settings
    program = load_program(request.file, request.function, toolchain, settings.timeout)
    bare = Case(program.mlir, program.function, replace(request.config, f64=program.f64))
    kernel, trial, judged_by = _try(request, toolchain, program, bare)

    with out_folder(request.out, FILES) as out, process.scratch() as staging:
        out.clear(keep=_in_use(request))
        findings: list[Finding] = []
        if trial.verdict.status.failed:
            say(f"{program} fails: {trial.verdict}. Making a reproducer.")
            failure = Failure(
                toolchain, settings, str(program), bare, kernel, trial, judged_by,
                request.has_reference,
            )  # fmt: skip
            finding = failure.explain(staging / "bundle", request.shrink)
            brief = replace(finding, title=finding.title.replace(str(program), program.function))
            bundle = out.adopt(staging / "bundle", bundle_name(0, brief))
            findings.append(replace(finding, bundle=bundle))
        run = Run(
            f"check of {program}", seed=settings.seed,
            patterns=(OWN_INPUT,) if request.inputs else (),
            seconds=round(time.monotonic() - started, 1),
        )  # fmt: skip
        results = (Result(kernel, trial.verdict, trial.failed_extents),) if kernel else ()
        report = FileReport(
            describe(toolchain), run, results, tuple(findings),
            name=str(program), judged_by=judged_by, verdict=trial.verdict,
        )  # fmt: skip
        report.write(out)
    return report
