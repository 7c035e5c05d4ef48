import pytest
from bisect_helpers import (
    AUGUST,
    BUNDLE,
    F16_SOFTMAX,
    F32_SOFTMAX,
    JULY,
    MINUS_ZERO,
    RIGHT,
    WRONG,
    Bench,
    Project,
)

from reducecheck.bisect.git import Repo
from reducecheck.bisect.pick_stack import Stack, parse_picks
from reducecheck.errors import BadInput

ONE_MAX = "--op max --variant maximumf --dtype f32 --shape 5x37 --dynamic"
SOFTMAXES = (
    "--op softmax --variant linalg --dtype f32 --dtype f16 --shape 10x3 --shape 5x37 "
    "--target x86-64-v3"
)


def picks(run, bench, project, wanted, test=BUNDLE, selection=ONE_MAX):
    before = project.state()
    done = run(
        "bisect", "picks", test, *bench.options(project), "--base", "main", "--jobs", 1,
        *(f"--pick={pick}" for pick in wanted),
        "--suite", "smoke", "--pattern", "negative", "--pattern", "far", *selection.split(),
    )  # fmt: skip
    assert project.state() == before
    assert (bench.out / "bisect.json").exists(), done.stderr
    return done


def upstream(tmp_path, release):
    project = Project(tmp_path / "llvm")
    project.commit("Start", {"release": release, "shared": "one"})
    project.branch("upstream", "main")
    return project


def test_a_fix_that_a_later_pick_undoes_is_found(run, tmp_path):
    project = upstream(tmp_path, WRONG)
    project.commit("Unrelated")
    fix = project.commit("Fix", {"release": RIGHT})
    project.commit("Unrelated")
    undo = project.commit("Revert the fix", {"release": WRONG})
    bench = Bench(tmp_path, WRONG, RIGHT)
    done = picks(run, bench, project, ["main..upstream"], selection=f"{ONE_MAX} --patience 0")
    assert (done.returncode, bench.report["outcome"]) == (3, "no-change")
    assert "a higher --patience" in done.stdout

    done = picks(run, bench, project, ["main..upstream"], selection=f"{ONE_MAX} --patience 1")
    assert (done.returncode, bench.report["culprits"]) == (0, [fix])
    assert f"{undo[:12]} Revert the fix undoes the fix" in done.stdout
    assert MINUS_ZERO in bench.report["fixed"]


def test_a_pick_that_makes_a_flag_fail_is_not_safe(run, tmp_path):
    project = upstream(tmp_path, WRONG)
    project.commit("Fix, and break -O3", {"release": RIGHT, "no-o3": ""})
    bench = Bench(tmp_path, WRONG, RIGHT)
    (tmp_path / "refuse").write_text(
        'case "$*" in *--iree-opt-level*) echo "error: failed to legalize" >&2; exit 1;; esac\n'
    )
    refuse = f'sed -i "1r ../refuse" "{bench.iree}/iree-compile"'
    bench.build += f" && if [ -e no-o3 ]; then {refuse}; fi"
    selection = "--op sum --variant addf --dtype f32 --shape 4x16 --static --profile O3"
    done = picks(run, bench, project, ["upstream"], selection=selection)
    assert (done.returncode, "not safe" in done.stdout) == (1, True)
    assert bench.report["newly_broken"] == ["sum.addf.f32.4x16.ax1.with-O3"]


@pytest.mark.slow
def test_the_pick_that_cures_f32_softmax_is_reported_to_break_f16(run, tmp_path):
    project = upstream(tmp_path, JULY)
    cure = project.commit("Use maxnumf", {"release": AUGUST})
    project.commit("Unrelated")
    bench = Bench(tmp_path, JULY, AUGUST)
    done = picks(run, bench, project, ["main..upstream"], F32_SOFTMAX, f"{SOFTMAXES} --static")
    assert done.returncode == 1
    report = bench.report
    assert (report["outcome"], report["direction"], report["culprits"]) == (
        "found",
        "fixed",
        [cure],
    )
    assert f"{F32_SOFTMAX}.cpu-x86-64-v3" in report["fixed"]
    assert F16_SOFTMAX in report["newly_broken"]
    assert all(".f16." in kernel for kernel in report["newly_broken"])
    assert "not safe" in done.stdout
    assert len(bench.builds) == 3


@pytest.mark.slow
def test_a_fix_brings_the_pick_that_it_needs_past_a_conflict_and_one_in_the_base(run, tmp_path):
    project = upstream(tmp_path, WRONG)
    present = project.commit("Already taken", {"taken": ""})
    clash = project.commit("Clash", {"shared": "two"})
    needed = project.commit("Prepare", {"helper": "one"})
    fix = project.commit("Fix", {"helper": "two", "release": RIGHT})
    project.git("checkout", "-q", "main")
    project.commit("Local", {"shared": "ours", "taken": ""})
    bench = Bench(tmp_path, WRONG, RIGHT)
    assert picks(run, bench, project, ["main..upstream"]).returncode == 0
    assert bench.report["culprits"] == [needed, fix]
    reasons = {entry["pick"]: entry["reason"] for entry in bench.report["left_out"]}
    assert reasons == {present: "in-base", clash: "conflict"}
    assert MINUS_ZERO in bench.report["fixed"]


@pytest.mark.slow
def test_two_picks_that_only_work_together_beside_one_that_does_not_build(run, tmp_path):
    project = upstream(tmp_path, WRONG)
    one = project.commit("One half", {"one": ""})
    spoiler = project.commit("Break the build", {"broken": ""})
    project.commit("Unrelated")
    other = project.commit("The other half", {"other": ""})
    both = f"[ -e one -a -e other ] && echo {RIGHT} || echo {WRONG}"
    bench = Bench(tmp_path, WRONG, RIGHT, choose=both)
    assert picks(run, bench, project, ["main..upstream"]).returncode == 0
    assert bench.report["culprits"] == [one, other]
    assert [entry["pick"] for entry in bench.report["left_out"]] == [spoiler]


@pytest.mark.slow
def test_a_revert_that_breaks_the_test_exits_1(run, tmp_path):
    project = Project(tmp_path / "llvm")
    project.commit("Start", {"release": WRONG})
    fix = project.commit("Fix", {"release": RIGHT})
    project.commit("Unrelated")
    bench = Bench(tmp_path, WRONG, RIGHT)
    assert picks(run, bench, project, ["revert:HEAD~2..HEAD"]).returncode == 1
    report = bench.report
    assert (report["direction"], report["culprits"], report["reverts"]) == ("broke", [fix], [fix])


@pytest.mark.slow
def test_a_fix_that_conflicts_only_with_another_pick_is_still_tried(run, tmp_path):
    project = upstream(tmp_path, WRONG)
    rival = project.commit("A try", {"shared": "two"})
    project.branch("other", "main")
    fix = project.commit("A better try", {"shared": "three", "release": RIGHT})
    bench = Bench(tmp_path, WRONG, RIGHT)
    assert picks(run, bench, project, [rival]).returncode == 3
    assert bench.report["outcome"] == "no-change"
    assert picks(run, bench, project, [rival, fix]).returncode == 0
    assert bench.report["culprits"] == [fix]


def test_picks_that_conflict_or_are_in_the_base_are_sorted_out(tmp_path):
    project = upstream(tmp_path, WRONG)
    present = project.commit("Already taken", {"taken": "one"})
    clash = project.commit("Clash", {"shared": "two"})
    fine = project.commit("Fine")
    project.git("checkout", "-q", "main")
    project.commit("Local", {"shared": "ours"})
    project.git("cherry-pick", present)
    project.commit("Build on what was taken", {"taken": "two"})
    repo = Repo(project.path)
    stack = Stack(repo, repo.commit("main"))
    applied, left_out = stack.sort_out(parse_picks(repo, ["main..upstream"]))
    assert [pick.name for pick in applied] == [fine]
    files = {pick.name: conflict and conflict.files for pick, conflict in left_out.items()}
    assert files == {present: None, clash: ("shared",)}


def test_picks_and_reverts_give_the_tree_that_git_gives_across_a_rename(tmp_path):
    project, lines = Project(tmp_path / "llvm"), "\n".join(map(str, range(30)))
    project.commit("Start", {"old": lines})
    regretted = project.commit("Regretted")
    project.branch("upstream", "main")
    pick = project.commit("Edit", {"old": lines + "\nmore"})
    project.git("checkout", "-q", "main")
    project.commit("Rename", {"old": None, "new": lines})
    repo = Repo(project.path)
    stack = Stack(repo, repo.commit("main"))
    tree = stack.tree(parse_picks(repo, [pick, f"revert:{regretted}"]))
    project.git("cherry-pick", pick)
    project.git("revert", "--no-edit", regretted)
    assert tree == project.git("rev-parse", "HEAD^{tree}")
    for text in ("main..main", "main...upstream", "--all", "nowhere"):
        with pytest.raises(BadInput, match="bad --pick"):
            parse_picks(repo, [text])
