import shlex

import pytest
from bisect_helpers import (
    AUGUST,
    BUNDLE,
    F16_SOFTMAX,
    JULY,
    RIGHT,
    WRONG,
    Bench,
    Project,
    forked_llvm,
)

IN_LLVM = "cat third_party/llvm-project/release"


def commits(run, bench, project, start, end="HEAD", *more, test=BUNDLE):
    done = run(
        "bisect", "commits", test, *bench.options(project), "--from", start, "--to", end, *more
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def test_a_fix_on_a_merged_branch_is_found_through_a_kill_and_an_interrupt(cli, run, tmp_path):
    project = Project(tmp_path / "iree")
    start = project.commit("Start", {"release": WRONG})
    project.branch("side", start)
    project.commit("Prepare")
    fix = project.commit("Pad with -inf", {"release": RIGHT})
    project.git("checkout", "-q", "main")
    project.commit("Unrelated")
    project.git("merge", "-q", "--no-edit", "side")
    bench = Bench(
        tmp_path,
        WRONG,
        RIGHT,
        first="""case $(wc -l < "$here/builds") in
            2) kill -INT "$1"; sleep 60;; 4) kill -KILL "$1"; sleep 60;; esac""",
    )
    bench.build += " $PPID"
    bench.out = project.path / "out"
    before = project.state()

    assert commits(cli, bench, project, "HEAD~2").returncode == 130
    assert project.state() == before
    assert commits(cli, bench, project, "HEAD~2").returncode == -9
    assert project.state() != before
    done = commits(run, bench, project, "HEAD~2")

    assert done.returncode == 0, done.stderr
    assert project.state() == before
    report = bench.report
    assert (report["outcome"], report["direction"], report["culprits"]) == ("found", "fixed", [fix])
    finished = [commit for number, commit in enumerate(bench.builds, 1) if number not in (2, 4)]
    assert finished == [step["at"] for step in report["steps"]]
    assert "Pad with -inf" in (bench.out / "bisect.md").read_text()


@pytest.mark.thorough
def test_commits_that_do_not_build_give_a_range_and_never_a_stale_verdict(run, tmp_path):
    project = Project(tmp_path / "iree")
    start = project.commit("Start", {"release": JULY})
    hidden = [
        project.commit("Break the build", {"broken": ""}),
        project.commit("Use maxnumf", {"release": AUGUST}),
        project.commit("Repair the build", {"broken": None}),
    ]
    bench = Bench(tmp_path, JULY, AUGUST)
    assert commits(run, bench, project, start, test=F16_SOFTMAX).returncode == 3
    report = bench.report
    assert (report["outcome"], report["direction"], report["culprits"]) == (
        "range",
        "broke",
        hidden,
    )
    assert [bench.verdicts()[commit] for commit in hidden] == ["untestable", "untestable", "bad"]
    assert "expected a semicolon" in (bench.out / report["steps"][-1]["log"]).read_text()


def test_a_submodule_move_is_followed_inside_by_the_command_that_it_prints(run, tmp_path):
    iree, llvm, at = forked_llvm(tmp_path)
    bench = Bench(tmp_path, WRONG, RIGHT, choose=IN_LLVM)
    before = iree.state(), llvm.state()
    done = commits(run, bench, iree, at["before"])
    assert done.returncode == 0, done.stderr
    assert bench.report["culprits"] == [at["integrate"]]
    assert f"carried, dropped: {at['old'][:12]} Carry a hack" in done.stdout

    [command] = bench.report["next"]
    inside = run(*shlex.split(command)[1:])
    assert inside.returncode == 0, inside.stderr
    bench.out /= "llvm-project"
    assert (bench.report["direction"], bench.report["culprits"]) == ("fixed", [at["u2"]])
    assert (iree.state(), llvm.state()) == before


@pytest.mark.slow
def test_inside_a_submodule_the_old_end_need_not_build(run, tmp_path):
    iree, llvm, at = forked_llvm(tmp_path)
    bench = Bench(tmp_path, WRONG, RIGHT, first="if [ -e hack ]; then exit 1; fi")
    done = commits(run, bench, llvm, at["old"], at["new"], "--superproject", at["integrate"])
    assert done.returncode == 0, done.stderr
    assert (bench.verdicts()[at["old"]], bench.report["culprits"]) == ("untestable", [at["u2"]])
    assert iree.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_the_loss_of_a_carried_fix_is_found(run, tmp_path):
    _, llvm, at = forked_llvm(tmp_path, fix_is_carried=True)
    bench = Bench(tmp_path, WRONG, RIGHT)
    done = commits(run, bench, llvm, at["old"], at["new"])
    assert done.returncode == 0, done.stderr
    assert f"Dropping {at['old'][:12]} broke it" in done.stdout
    assert bench.report["culprits"] == [at["old"]]


@pytest.mark.slow
@pytest.mark.parametrize(("path", "outside"), [("release", False), ("docs", True)])
def test_a_path_narrows_the_search_but_never_gets_the_blame_wrong(run, tmp_path, path, outside):
    project = Project(tmp_path / "iree")
    start = project.commit("Start", {"release": WRONG})
    for number in range(9):
        project.commit(f"Early {number}")
    fix = project.commit("Fix", {"release": RIGHT})
    project.commit("Document", {"docs/page": ""})
    bench = Bench(tmp_path, WRONG, RIGHT)
    done = commits(run, bench, project, start, "HEAD", "--path", path)
    assert bench.report["culprits"] == [fix]
    assert ("outside --path" in done.stdout) == outside
    assert outside or len(bench.builds) == 4


@pytest.mark.slow
def test_another_failure_is_untestable_and_alike_ends_are_no_answer(run, tmp_path):
    project, crashes = Project(tmp_path / "iree"), "20231004.665"
    start = project.commit("Start", {"release": crashes})
    good = project.commit("Stop crashing", {"release": JULY})
    bad = project.commit("Use maxnumf", {"release": AUGUST})
    bench = Bench(tmp_path, crashes, JULY, AUGUST)
    assert commits(run, bench, project, start, test=F16_SOFTMAX).returncode == 0
    assert bench.verdicts() == {start: "untestable", good: "good", bad: "bad"}
    assert bench.report["culprits"] == [bad]

    project.commit("Unrelated")
    assert commits(run, bench, project, bad, test=F16_SOFTMAX).returncode == 3
    assert (bench.report["outcome"], bench.report["culprits"]) == ("no-change", [])


def test_an_end_that_does_not_build_stops_at_once_and_is_not_remembered(run, tmp_path):
    project = Project(tmp_path / "iree")
    start = project.commit("Start", {"broken": ""})
    project.commit("More")
    bench = Bench(tmp_path)
    for runs in (1, 2):
        done = commits(run, bench, project, start)
        assert done.returncode == 3
        assert "--from" in done.stderr.splitlines()[-1]
        assert bench.builds == [start] * runs


def test_an_assertion_at_an_end_stands_in_for_the_bundles_wrong_result(run, tmp_path, monkeypatch):
    project = Project(tmp_path / "iree")
    start = project.commit("Start", {"release": RIGHT})
    project.commit("Unrelated")
    guilty = project.commit("Pad with zero", {"assertion": "isNeutral(pad)"})
    other = project.commit("Break something else", {"assertion": "rank > 0"})
    project.commit("Mend that", {"assertion": "isNeutral(pad)"})
    bench = Bench(tmp_path, RIGHT)
    # No published release has assertions, so one that has is a wrapper.
    (tmp_path / "abort").write_text(
        """case "$*" in *case.mlir*) echo "Assertion 'CHECK' failed." >&2; kill -6 $$;; esac\n"""
    )
    insert = f'sed -i "1r /dev/stdin" "{bench.iree}/iree-compile"'
    add = f'sed "s/CHECK/$(cat assertion)/" ../abort | {insert}'
    bench.build += f" && if [ -e assertion ]; then {add}; fi"

    done = commits(run, bench, project, start)
    assert (done.returncode, bench.report["culprits"]) == (0, [guilty]), done.stderr
    assert "isNeutral(pad)" in bench.report["notes"][0]
    assert bench.verdicts().get(other, "untestable") == "untestable"
    monkeypatch.chdir(project.path)
    probed = run("bisect", "probe", BUNDLE, "--iree", bench.iree, "--build", bench.build)
    assert (probed.returncode, "in place of mismatch" in probed.stdout) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere", "HEAD"], "no such commit"),
        (["HEAD", "HEAD~"], "swap them"),
        (["HEAD~", "HEAD", "--path", "typo"], "typo"),
        (["HEAD~", "HEAD", "--iree", "3.12.0"], "the folder that the build fills"),
        (["HEAD~", "HEAD", "--iree", "v3.12.0"], "the folder that the build fills"),
    ],
)
def test_bad_input_is_one_line_before_any_build(run, tmp_path, arguments, cause):
    project, bench = Project(tmp_path / "iree"), Bench(tmp_path)
    project.commit("One")
    project.commit("Two")
    done = commits(run, bench, project, *arguments)
    assert (done.returncode, done.stderr.count("\n"), bench.builds) == (2, 1, [])
    assert cause in done.stderr
