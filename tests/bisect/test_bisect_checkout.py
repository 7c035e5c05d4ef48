import pytest
from bisect_helpers import GIT_ENV, Project, forked_llvm

from reducecheck.bisect.checkout import Checkout, borrowed, reset
from reducecheck.bisect.git import Repo
from reducecheck.bisect.submodules import bumps_of
from reducecheck.errors import BadInput, CannotCheck


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "a project")
    project.old = project.commit("Old", {"file": "old", "gone": "tracked once"})
    project.commit("New", {"file": "new", "gone": None, "late": "tracked now"})
    return project


def abandon(project, commit):
    """What a kill leaves."""
    Checkout(Repo(project.path)).go(commit, {})


def saved(project):
    return [file.read_text() for file in project.path.glob(".git/reducecheck-saved/*/*")]


def test_an_error_puts_back_the_branch_of_the_project_and_of_its_submodule(tmp_path):
    iree, llvm, at = forked_llvm(tmp_path)
    before = iree.state(), llvm.state()
    with pytest.raises(ZeroDivisionError), borrowed(Repo(iree.path)) as checkout:
        checkout.go(at["before"], {})
        assert llvm.head == at["old"]
        raise ZeroDivisionError
    assert (iree.state(), llvm.state()) == before


def test_a_submodule_that_only_old_commits_have_comes_and_goes(tmp_path, monkeypatch):
    for name, value in GIT_ENV.items():
        monkeypatch.setenv(name, value)
    origin, _, at = forked_llvm(tmp_path)
    origin.git("rm", "-q", "third_party/llvm-project")
    origin.commit("Drop LLVM", {})
    origin.git("clone", "-q", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone", create=False)
    with borrowed(Repo(clone.path)) as checkout:
        for commit, marker in ((at["before"], "hack"), ("main", ""), (at["integrate"], "pick")):
            checkout.go(clone.git("rev-parse", commit), {})
            assert (clone.path / "third_party/llvm-project" / marker).exists() == bool(marker)
    assert clone.git("status", "--porcelain") == ""


def test_a_submodule_that_the_user_left_out_stays_out(tmp_path):
    iree, llvm, at = forked_llvm(tmp_path)
    iree.git("submodule", "deinit", "--all", "-f")
    with borrowed(Repo(iree.path)) as checkout:
        checkout.go(at["before"], {})
        assert not list(llvm.path.iterdir())


def test_edits_are_refused_in_the_project_and_in_a_submodule(tmp_path):
    iree, llvm, _ = forked_llvm(tmp_path)
    for file in (llvm.path / "release", iree.path / ".gitmodules"):
        file.write_text(edit := file.read_text() + "\n")
        with pytest.raises(BadInput, match=f"uncommitted .*{file.name}"), borrowed(Repo(iree.path)):
            pass
        assert file.read_text() == edit


@pytest.mark.parametrize("flag", ["assume-unchanged", "skip-worktree"])
def test_an_edit_that_an_index_flag_hides_is_refused(project, flag):
    project.git("update-index", f"--{flag}", "file")
    (project.path / "file").write_text("my idea")
    flags = project.git("ls-files", "-v")
    with pytest.raises(BadInput, match=f"file.*--no-{flag}"), borrowed(Repo(project.path)):
        pass
    assert (project.path / "file").read_text() == "my idea"
    assert project.git("ls-files", "-v") == flags


@pytest.mark.parametrize("flag", ["assume-unchanged", "skip-worktree"])
def test_an_index_flag_comes_back_and_hides_nothing_from_a_reset(project, flag):
    project.git("update-index", f"--{flag}", "file", "late")
    flags = project.git("ls-files", "-v")
    with borrowed(Repo(project.path)) as checkout:
        checkout.go(project.old, {})
        (project.path / "file").write_text("built")
    assert (project.git("ls-files", "-v"), (project.path / "file").read_text()) == (flags, "new\n")

    abandon(project, project.old)
    project.git("update-index", f"--{flag}", "file")
    (project.path / "file").write_text("my idea")
    with pytest.raises(BadInput, match="edits to file"):
        reset(Repo(project.path))
    assert reset(Repo(project.path), force=True)
    assert any("+my idea" in text for text in saved(project))
    assert project.git("ls-files", "-v") == flags


def test_a_sparse_checkout_stays_sparse(project):
    project.commit("Document", {"docs/page": "text"})
    project.git("sparse-checkout", "set", "src")
    with borrowed(Repo(project.path)) as checkout:
        checkout.go(project.old, {})
    assert not (project.path / "docs").exists()
    assert project.git("status", "--porcelain") == ""


def test_an_operation_in_progress_is_refused(project):
    project.git("bisect", "start")
    with pytest.raises(BadInput, match="in progress"), borrowed(Repo(project.path)):
        pass


def test_a_second_bisect_and_a_reset_are_refused_while_one_runs(project):
    with borrowed(Repo(project.path)), pytest.raises(BadInput, match="another reducecheck"):
        reset(Repo(project.path))


def test_an_ignored_file_is_never_overwritten(project):
    (project.path / ".git/info/exclude").write_text("gone\n")
    (project.path / "gone").write_text("mine")
    before = project.state()
    with pytest.raises(CannotCheck, match="gone"), borrowed(Repo(project.path)) as checkout:
        checkout.go(project.old, {})
    assert (project.path / "gone").read_text() == "mine"
    assert project.state() == before


def test_what_a_build_leaves_in_the_way_is_saved_and_the_rest_stays(project):
    before = project.state()
    with borrowed(Repo(project.path)) as checkout:
        checkout.go(project.old, {})
        for name in ("file", "late", "output"):
            (project.path / name).write_text(f"built {name}")
    assert project.state() == before
    assert (project.path / "output").exists()
    assert "built late" in saved(project)
    assert any("+built file" in text for text in saved(project))


def test_reset_keeps_edits_made_after_a_kill(project, run, monkeypatch):
    monkeypatch.chdir(project.path)
    before = project.state()
    abandon(project, project.old)
    (project.path / "file").write_text("my idea")
    refused = run("bisect", "reset")
    assert refused.returncode == 2
    assert (project.path / "file").read_text() == "my idea"
    assert run("bisect", "reset", "--force", "--repo", project.path).returncode == 0
    assert project.state() == before
    assert "+my idea" in saved(project)[0]
    assert not reset(Repo(project.path))


def test_reset_does_not_orphan_a_commit_or_leave_a_new_branch(project):
    abandon(project, project.old)
    mine = project.commit("Mine")
    with pytest.raises(BadInput, match=mine[:12]):
        reset(Repo(project.path))
    project.git("checkout", "-q", "-b", "mine")
    assert not reset(Repo(project.path))
    assert project.head == mine


def test_a_move_is_split_into_upstream_and_carried_commits(tmp_path):
    iree, llvm, at = forked_llvm(tmp_path)
    repo = Repo(iree.path)
    [move] = bumps_of(repo, repo.commit("HEAD"))
    assert move.to_json() == {
        "path": "third_party/llvm-project",
        "from": at["old"],
        "to": at["new"],
        "upstream": {"from": at["u0"], "to": at["u2"], "commits": 2},
        "added": [at["new"]],
        "dropped": [at["old"]],
        "kept": [at["kept"]],
        "landed": [],
    }
    llvm.git("remote", "remove", "origin")
    llvm.git("branch", "-D", "main")
    [guessed] = bumps_of(repo, repo.commit("HEAD"))
    assert guessed.to_json() == move.to_json()
    assert "a guess" in guessed.section().lines[0]
