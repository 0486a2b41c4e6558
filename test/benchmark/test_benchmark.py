"""The benchmark from nothing to its report. Its models are barely trained: the full one measures skill."""

import json
import os
import signal
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from support.commands import alive, eventually, refusal, started, succeed
from support.profiles import lab_profile

from vt_bridge_ros.benchmark import records, stages
from vt_bridge_ros.benchmark.cells import Study, choose_cells
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.system.profiles import load_profile

SIZES = ("--demonstrations", 2, "--backbone-steps", 10, "--corrector-steps", 10, "--trials", 1)
EXAMPLE = Path(__file__).parents[2] / "examples" / "admittance_corrector.py"
CHOICE = ("--task", "switch", "--method", "force-servo", "--method", "Corrector-Only", "--condition", "no-force")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """It met Ctrl-C after its demonstrations, and was resumed."""
    folder = tmp_path_factory.mktemp("benchmark")
    (folder / "short.yaml").write_text("extends: fr3_demo\ntime_limit: 5.5\n")
    seen = SimpleNamespace(out=folder / "out: #1")
    seen.command = ("benchmark", "--out", seen.out, "--profile", folder / "short.yaml", *SIZES, *CHOICE)
    with started(*seen.command) as child:
        eventually(lambda: len(list(seen.out.glob("fr3/switch/demonstrations/scripted*"))) == 2)
        family = psutil.Process(child.pid).children(recursive=True)
        os.killpg(child.pid, signal.SIGINT)
        seen.output, seen.status = child.stdout.read(), child.wait(60)
        psutil.wait_procs(family, timeout=3)
    seen.survivors = alive(family)
    succeed(*seen.command, timeout=300)
    return seen


def test_ctrl_c_ends_every_worker_without_a_traceback(run):
    assert (run.status, run.survivors) == (130, [])
    assert "The same command resumes" in run.output
    assert "Traceback" not in run.output


def test_it_ends_with_a_row_for_each_cell_paired_tests_and_a_report(run):
    results = json.loads((run.out / "results.json").read_text())
    assert [(row["task"], row["robot"], row["method"], row["condition"], row["trials"]) for row in results["rows"]] == [
        ("switch", "fr3", method, condition, 1)
        for condition in ("", "no-force")
        for method in ("force-servo", "corrector-only")
    ]
    assert [each["pairs"] for each in results["pairs"]] == [1, 1, 1]
    page = (run.out / "report.html").read_text()
    assert all(text in page for text in ("data:image/webp", "McNemar", "force-servo, no-force"))


def test_a_second_run_repeats_nothing_and_other_settings_never_mix_in(run):
    def kept():
        return {path: path.stat().st_mtime_ns for path in (run.out / "fr3").rglob("*")}

    before, results = kept(), (run.out / "results.json").read_text()
    succeed(*run.command)
    assert (kept(), (run.out / "results.json").read_text()) == (before, results)
    assert "backbone_steps 10 (now 11)" in refusal(*run.command, "--backbone-steps", 11)


def test_a_users_corrector_runs_again_when_its_file_changes_and_its_exception_is_no_result(run, tmp_path):
    mine, profile = tmp_path / "mine.py", load_profile(run.out.with_name("short.yaml"))

    def first_trial(source):
        mine.write_text(source)
        (cell,) = choose_cells(Study(run.out, 2, 1, 10, 10), profile, ["switch"], [str(mine)], [0], [])
        assert not records.path_of(cell.trials[0]).exists()
        stages.train(cell)
        stages.run_trial(cell, cell.trials[0], filmed=False)
        return records.read(cell.trials[0])

    assert first_trial(EXAMPLE.read_text()).labels.method == "admittance"
    with pytest.raises(UserError, match="`refine` raised AssertionError in line"):
        first_trial(EXAMPLE.read_text().replace("force_n = -", "assert sample.load[0] == 10; force_n = -"))


def test_methods_share_backbones_and_scenes_and_conditions_share_models(profile, tmp_path):
    cells = choose_cells(Study(tmp_path, 50, 20, 1, None), profile, [], [], [0, 1], ["drift", "10-demonstrations"])
    assert len(cells) == 4 * 8 * 2 * 3
    for seed in (0, 1):
        own = [cell for cell in cells if (cell.task, cell.seed) == ("plug", seed)]
        assert len({tuple(trial.seed for trial in cell.trials) for cell in own}) == 1
        assert len({cell.backbone for cell in own}) == 4
    assert len({trial.path for cell in cells for trial in cell.trials}) == 20 * len(cells)


def test_it_never_runs_on_a_real_robot_or_with_a_method_that_the_action_space_lacks(joint_profile, tmp_path):
    study = Study(tmp_path, 50, 20, 1, None)
    with pytest.raises(UserError, match="only on mocks"):
        choose_cells(study, load_profile(lab_profile(tmp_path, "fr3")), [], [], [0], [])
    with pytest.raises(UserError, match="choose from vt-bridge"):
        choose_cells(study, joint_profile, [], ["force-servo"], [0], [])


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_streaming_adapter_presses_on_through_a_pause(tmp_path):
    """This seed's backbone pauses in mid-press. Trained without noise, the adapter lets go there in 4 of 20."""
    succeed("benchmark", "--out", tmp_path, "--task=pump", "--method=vt-bridge-streaming", "--seed=101", timeout=900)
    trials = [json.loads(each.read_text()) for each in tmp_path.glob("fr3/pump/*/trials/*/*.json")]
    assert sum(each["labels"]["outcome"] == "strict" for each in trials) >= 19
