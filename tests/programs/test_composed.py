"""Drawing and selecting composed programs, and knowing their failures. Nothing is compiled."""

import itertools
import tomllib

import numpy as np
import pytest
from click.testing import CliRunner

from reducecheck.cli.kernels import list_kernels
from reducecheck.core.report import Report, Result, Run, ToolchainInfo
from reducecheck.core.verdict import Stage, Status, Symptom, Verdict
from reducecheck.engine.stored import result_from_json
from reducecheck.errors import BadInput
from reducecheck.generate.composed.drawing import ARITHMETIC, MOVES, REDUCTIONS
from reducecheck.generate.composed.source import Composed
from reducecheck.generate.explore import explore
from reducecheck.generate.ids import parse_id
from reducecheck.generate.profiles import PROFILES
from reducecheck.generate.selection import Selection, plan
from reducecheck.generate.suite import Grid
from reducecheck.ir.custom import parse
from reducecheck.oracle.interpreter import judge
from reducecheck.report.store import result_to_json
from reducecheck.runs.sweep import concluded
from reducecheck.triage.group.failing_ops import FailingPart, with_parts
from reducecheck.triage.name.known import Entry, draft

POOL, BROADCAST = "linalg.pooling_nhwc_max from computed on f32", "linalg.broadcast on f32"
WRONG = Verdict(Status.MISMATCH, 1, 1, (Symptom("wrong-value", 1, ("exact",)),), Stage.RUN)
KNOWN = {"reason": "the init is added", "status": "mismatch", "symptoms": "wrong-value"}


def selected(count, seed=0, **axes):
    return plan(Selection(only=Grid.of(axes), programs=count, seed=seed)).kernels


def test_programs_are_valid_and_span_every_step_and_profile():
    programs = selected(200, seed=5)
    for program in programs:
        parse(program.program().mlir)
        assert 3 <= len(program.drawn.steps) <= 12
        assert program.drawn.row_lengths
    drawn = {step for program in programs for step in program.drawn.steps}
    assert len(drawn) == len(MOVES) + len(ARITHMETIC) + len(REDUCTIONS)
    assert {program.profile for program in programs} == set(PROFILES)
    assert {program.dynamic for program in programs} == {False, True}


@pytest.mark.parametrize("count", [25, pytest.param(600, marks=pytest.mark.slow)])
def test_programs_are_well_defined_and_their_bounds_say_much(count):
    shares = []
    for program in selected(count, seed=6):
        judgement = judge(parse(program.program().mlir), "f", next(program.feeds()))
        assert not judgement.undefined, program.id
        shares.append(judgement.constrained / judgement.elements)
    assert np.mean(shares) > 0.95


def test_an_id_rebuilds_its_program():
    (program,) = selected(1, seed=-3, profile="O3", target="generic", flag="--iree-x=a.b")
    assert program.id == "program.-3.0.cpu-generic.with-O3.iree-x=a%2Eb"
    assert parse_id(program.id).program() == program.program()
    assert program.drawn.graph != Composed(-2, 0).drawn.graph


@pytest.mark.parametrize(
    "text", ["program.0", "program.a.1", "program.0.1.dyn", "program.0.1.with-"]
)
def test_a_bad_id_is_refused(text):
    with pytest.raises(BadInput, match="bad kernel id"):
        parse_id(text)


def test_a_selection_gives_so_many_programs_that_meet_it():
    programs = selected(5, dtype="i8", dynamic=True)
    assert [(program.dtype, program.dynamic) for program in programs] == [("i8", True)] * 5
    for axes in ({"op": "max"}, {"frontend": "onnx"}):
        with pytest.raises(BadInput, match=f"cannot be selected by this {next(iter(axes))}"):
            selected(5, **axes)
    for count in (0, -1, 10**9, "5"):
        with pytest.raises(BadInput, match="bad number of programs"):
            selected(count)


def test_list_draws_from_the_seed():
    done = CliRunner().invoke(list_kernels, ["--programs", "2", "--seed", "7"])
    assert done.output.split() == ["program.7.0", "program.7.1.with-O3"]


def test_a_budget_explores_programs_unless_the_selection_rules_them_out():
    def kinds(only, **options):
        batches = itertools.islice(explore(only, (), set(), 1, **options), 8)
        return {isinstance(source, Composed) for batch in batches for source in batch}

    assert kinds(Grid(dtype="f32")) == {False, True}
    assert kinds(Grid(op="max")) == {False}
    assert kinds(Grid(), just_programs=True) == {True}


def failing(index, *parts):
    program = Composed(0, index)
    result = Result(program.id, WRONG, program.parameters, (2,))
    result = with_parts(result, [FailingPart(WRONG, ops, ops) for ops in parts])
    return result_from_json(result_to_json(result))


def report_of(results, *entries):
    report = Report(ToolchainInfo("3.14.0"), Run(), tuple(results))
    return concluded(report, tuple(Entry.of({**KNOWN, **entry}) for entry in entries))


def test_an_entry_knows_a_program_by_exactly_its_ops():
    results = [
        failing(0, (BROADCAST, POOL)),
        failing(1, (POOL,)),
        failing(2, (BROADCAST, POOL, "tensor.pad on f32")),
        failing(3, (BROADCAST, POOL, "--iree-opt-level=O3")),
        failing(4, ()),  # it could not be cut down
    ]
    entry = {"ops": ["linalg.broadcast *", "linalg.pooling_*_max from computed *"]}
    assert [bool(r.known) for r in report_of(results, entry).results] == [1, 0, 0, 0, 0]
    entry["also"] = "tensor.pad *"
    assert [bool(r.known) for r in report_of(results, entry).results] == [1, 0, 1, 0, 0]
    assert not any(r.known for r in report_of(results, {"ops": [POOL, POOL]}).results)


def test_a_known_part_does_not_hide_a_new_one():
    both = failing(0, (POOL,), ("tensor.concat on f32",))
    (finding,) = report_of([both], {"ops": POOL}).new
    assert finding.title == "composed program (tensor.concat) returns wrong values"
    assert report_of([both], {"ops": POOL, "kernels": both.id}).new
    assert report_of([both], {"ops": POOL}, {"ops": "tensor.concat *"}).ok


def test_a_loose_entry_knows_no_program():
    results = [failing(0, (POOL,))]
    assert report_of(results, {"kernels": ["*", "program.*"]}).new
    assert report_of(results, {"kernels": "program.0.0"}).ok
    with pytest.raises(BadInput, match="too loose"):
        report_of(results, {"ops": "*"})


def test_programs_are_grouped_by_their_ops_and_a_draft_covers_them():
    results = [failing(0, (POOL,)), failing(1, (POOL,)), failing(2, (BROADCAST,)), failing(3, ())]
    report = report_of(results)
    assert sorted(len(finding.kernels) for finding in report.findings) == [1, 1, 2]
    assert report_of(results, *tomllib.loads(draft(report))["known"]).ok
