"""A whole check: from a file and its options to its report."""

import time
from dataclasses import replace
from functools import partial

from reducecheck.core.dtypes import Tensor, dtype_of
from reducecheck.core.feed import Feed
from reducecheck.core.program import Program
from reducecheck.core.report import Finding, Report, Result, Run
from reducecheck.core.verdict import Status
from reducecheck.engine.execute import Engine
from reducecheck.engine.expect import Expected
from reducecheck.engine.job import Job, job_for
from reducecheck.engine.run import describe
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.load.mlir import load_program
from reducecheck.load.tensors import given_tensor
from reducecheck.oracle.tolerance import Reference
from reducecheck.report.folder import out_folder
from reducecheck.report.progress import Progress
from reducecheck.report.write import FILES, write_report
from reducecheck.runs.check.request import CheckRequest
from reducecheck.toolchain import process
from reducecheck.toolchain.find import Toolchain, resolve
from reducecheck.triage.case import Case
from reducecheck.triage.document import Failure, bundle_name, document
from reducecheck.triage.evidence import predicate


def run_check(request: CheckRequest, toolchain: Toolchain, progress: Progress) -> Report:
    started, engine = time.monotonic(), Engine(toolchain, request.settings.timeout)
    user = load_program(request.mlir, request.function, toolchain, engine.timeout)
    config = replace(request.config, f64=user.f64)
    program = Program(user.mlir, user.function, user.arguments, user.results, config)
    if (request.inputs or request.has_reference) and len(request.inputs) != len(user.arguments):
        raise BadInput(f"{user}: pass one --input for each argument")
    pairs = zip(request.inputs, user.arguments, strict=False)
    feed = Feed.single([given_tensor(g, t, "the argument") for g, t in pairs], "input")
    if request.has_reference:
        bare = Job(program, lambda: [feed], lambda _: Expected(user.results, None))
        if request.against:
            outputs = Engine(resolve(request.against), engine.timeout).run(bare).outputs
            if not outputs:
                raise CannotCheck(f"--against {request.against} gives no reference for {user}")
            values = [stack[0, ...] for stack in outputs]
        else:
            given = zip(request.expected, user.results, strict=True)
            values = [given_tensor(g, t, "the result", True) for g, t in given]
        reference = Reference.of("", values, request.rtol, request.atol)
        types = tuple(Tensor(v.shape, dtype_of(v)) for v in values)
        job = replace(bare, expect=partial(lambda _: Expected(types, reference.accepted)))
    elif user.reduction:
        kernel = user.reduction.kernel(config, feed.shape if request.inputs else None)
        job = job_for(kernel, request.settings, program)
        job = job.on(feed) if request.inputs else job
    else:
        raise BadInput(f"{user}: pass --input for each argument, and --expected")
    outcome = engine.run(job)
    verdict, findings = outcome.verdict, []
    if verdict.status is Status.UNSUPPORTED:
        raise CannotCheck(f"cannot check {user}: {verdict.symptom}")
    with process.scratch() as staging:
        if verdict.status.failed:
            title = f"{user} {predicate(verdict, verdict.symptoms[0])}"
            failure = Failure(Case.of(job, outcome.witnesses.get(verdict.symptom)), verdict)
            finding = Finding(title, verdict.status, verdict.symptom, (str(user),))
            findings.append(document(staging, engine, finding, failure, request.shrink))
        run = Run(f"check of {user}", seconds=round(time.monotonic() - started, 1))
        report = Report(describe(toolchain), run, (Result(str(user), verdict),), tuple(findings))
        if request.out:
            with out_folder(request.out, FILES, "check") as out:
                out.clear()
                named = (replace(f, bundle=out.adopt(staging, bundle_name(0, f))) for f in findings)
                report = replace(report, findings=tuple(named))
                write_report(report, out)
    return report
