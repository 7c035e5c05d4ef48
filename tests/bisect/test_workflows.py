import os
import subprocess
from pathlib import Path

from bisect_helpers import script
from ruamel.yaml import YAML

WORKFLOWS = Path(__file__).parents[2] / ".github/workflows"
JOBS = YAML(typ="safe").load(WORKFLOWS / "nightly.yml")["jobs"]


def command(job, word):
    return next(step["run"] for step in JOBS[job]["steps"] if word in step.get("run", ""))


def test_a_script_is_still_executable_after_its_way_through_an_artifact(tmp_path):
    def bash(text, folder):
        env = {**os.environ, "SHARD": "2", "SHARDS": "4"}
        subprocess.run(["bash", "-ec", text], cwd=folder, env=env, check=True)

    repro = "reducecheck-nightly/shard-2-of-4/repro.sh"
    script(tmp_path / "shard" / repro, "true")
    bash(command("shard", "tar "), tmp_path / "shard")
    uploaded = JOBS["shard"]["steps"][-1]["with"]["path"].replace("${{ matrix.shard }}", "2")
    downloaded = tmp_path / "conclude/reducecheck-nightly" / uploaded
    downloaded.parent.mkdir(parents=True)
    downloaded.write_bytes((tmp_path / "shard" / uploaded).read_bytes())
    bash(command("conclude", "tar -x"), tmp_path / "conclude")
    assert os.access(tmp_path / "conclude" / repro, os.X_OK)


def test_the_nightly_runs_the_slow_tests_and_no_action_is_on_a_retired_node():
    assert command("slow-tests", "make") == "make test-slow"
    assert not [file.name for file in WORKFLOWS.iterdir() if "@v4" in file.read_text()]
