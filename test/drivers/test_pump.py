"""The main job on the real drivers: demonstrations, the pipeline, and ten unseen placements."""

import json

import pytest
from support.commands import run, succeed
from support.rehearsing import rehearsal_profile, rehearsing
from support.scenarios import up

pytestmark = pytest.mark.drivers

DEMONSTRATIONS = 40
TRIALS = 10
MOST_STALLS = 4


def resuming(*command):
    """A virtual machine may stall for longer than the guard allows. Its user then resets the arm, and resumes."""
    for _ in range(MOST_STALLS):
        if "any more, as after a reflex" not in (result := run(*command, timeout=1200)).stderr:
            break
        print(result.stderr.splitlines()[-1])
        succeed("arm", "reset")
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def evaluate(folder):
    resuming("evaluate", "--method", "force-servo", "--trials", TRIALS, "--out", folder / "rollouts")
    print(succeed("report", folder / "rollouts", "--out", folder))
    (row,) = json.loads((folder / "results.json").read_text())["rows"]
    return row


@pytest.mark.timeout(3000)
@pytest.mark.parametrize("robot", ["fr3", "ur5e"])
def test_a_policy_from_rehearsed_demonstrations_presses_the_pump(robot, tmp_path, monkeypatch):
    profile = rehearsal_profile(tmp_path, robot, leader=False)
    episodes, dataset, backbone, residuals, corrector = (
        tmp_path / name for name in ("episodes", "dataset", "backbone", "residuals", "corrector")
    )
    with rehearsing(profile):
        print(resuming("episode", "scripted", "--count", DEMONSTRATIONS, "--out", episodes))
    for command in (
        ["dataset", episodes, "--out", dataset],
        ["finetune", dataset, "--out", backbone],
        ["residuals", episodes, "--backbone", backbone, "--out", residuals],
        ["train", residuals, "--out", corrector],
    ):
        print(succeed(*command, timeout=900))
    with rehearsing(profile, "deploy.launch.py", backbone=backbone, corrector=corrector):
        real = evaluate(tmp_path / "real")

    (tmp_path / "mock.yaml").write_text("extends: rehearsal.yaml\nsim: {drivers: mock, speed: 10}")
    monkeypatch.setenv("VT_BRIDGE_PROFILE", str(tmp_path / "mock.yaml"))
    monkeypatch.delenv("VT_BRIDGE_SIM_DOMAIN")
    with up("--backbone", backbone, "--corrector", corrector):
        mock = evaluate(tmp_path / "mock")
    assert real["strict"] >= 9
    assert mock["strict"] >= 9
