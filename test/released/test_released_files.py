"""What a release stored still opens, and gives what that release gave. README.md says where the files come from."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from lerobot.datasets import LeRobotDataset
from numpy.testing import assert_allclose, assert_array_equal
from support import released
from support.commands import here

from vt_bridge_ros import SensorSample, load_backbone, load_corrector, load_profile, read_episode
from vt_bridge_ros.correctors.loading import describe_together, identify_together
from vt_bridge_ros.data.provenance import read_dataset_record
from vt_bridge_ros.nodes.graph.description import describe_graph

FILES = Path(__file__).with_name("files")
PROFILE = str(FILES / "profile.yaml")
BAG = FILES / "episodes" / "scripted_0_0000"
CORRECTORS = sorted((FILES / "correctors").iterdir())
OUTPUTS = safetensors.numpy.load_file(FILES / "outputs.safetensors")


@pytest.fixture(scope="module")
def robot():
    return load_profile(PROFILE)


@pytest.fixture(scope="module")
def episode(robot):
    return read_episode(BAG, robot)


def test_a_live_bag_gives_the_same_streams(episode, robot):
    times = episode.frame_times(robot)
    assert_array_equal(times, OUTPUTS["times"])
    assert_allclose(episode.wrenches(times, robot.policy.step), OUTPUTS["wrenches"], atol=1e-9)
    assert_array_equal(episode.sensors.pose.at(times), OUTPUTS["poses"])
    assert_array_equal(episode.desired.at(times), OUTPUTS["desired"])
    images = [episode.sensors.observe(time, "").images["wrist"] for time in times[::60].tolist()]
    assert_array_equal(images, OUTPUTS["images"])
    assert (episode.labels.outcome, episode.labels.instruction) == ("strict", "Press the pump")


def test_a_dataset_holds_what_its_bag_gives_today(tmp_path):
    here("dataset", BAG, "--profile", PROFILE, "--out", tmp_path / "dataset")
    assert read_dataset_record(FILES / "dataset") == read_dataset_record(tmp_path / "dataset")
    stored, fresh = (LeRobotDataset("local/vt_bridge", folder / "dataset") for folder in (FILES, tmp_path))
    assert len(stored) == len(fresh) == len(OUTPUTS["times"])
    for frame in range(0, len(stored), 20):
        for key in ("action", "observation.state", "observation.images.scene"):
            assert_allclose(stored[frame][key], fresh[frame][key], atol=1e-6)


def test_a_backbone_plans_the_same(episode, robot):
    observations = [episode.sensors.observe(time, "") for time in OUTPUTS["times"][::60].tolist()]
    assert_allclose(load_backbone(FILES / "backbone", robot).predict(observations), OUTPUTS["plans"], atol=1e-5)


def test_residuals_train_the_corrector_that_they_trained(tmp_path):
    here("train", FILES / "residuals", "--method", "dual-rate", "--steps", 150, "--out", tmp_path / "again")
    stored, fresh = (
        json.loads((folder / "corrector.json").read_text())
        for folder in (FILES / "correctors" / "dual-rate", tmp_path / "again")
    )
    assert (fresh["data"], fresh["validation_episodes"]) == (stored["data"], stored["validation_episodes"])
    for key in ("validation_error", "zero_error", "demonstrated_peak_n"):
        assert fresh[key] == pytest.approx(stored[key], rel=0.01)


@pytest.mark.parametrize("folder", CORRECTORS, ids=lambda folder: folder.name)
def test_a_corrector_answers_the_same_and_still_fits_its_backbone(folder, robot):
    expected = OUTPUTS[folder.name]
    assert np.abs(expected).max() > 0.001
    offsets = released.offsets(load_corrector(folder, robot), FILES / "residuals", SensorSample)
    assert_allclose(offsets, expected, atol=1e-6)
    backbone = folder if folder.name == "corrector-only" else FILES / "backbone"
    assert describe_graph(PROFILE, str(backbone), [folder]).nodes["adapter"][-1] == f"--checkpoint={folder}"


def test_the_adapter_runs_all_of_them_without_torch():
    program = (
        "import sys, vt_bridge_ros as api, vt_bridge_ros.nodes.adapter\n"
        "print(len([api.load_corrector(path, api.load_profile(sys.argv[1])) for path in sys.argv[2:]]))\n"
        "print(*{'torch', 'lerobot', 'mujoco'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-P", "-c", program, PROFILE, *CORRECTORS], text=True, timeout=90)
    assert output.split() == ["9"]


def test_rollouts_give_the_same_results(tmp_path):
    here("report", FILES / "rollouts", "--profile", PROFILE, "--out", tmp_path)
    assert json.loads((tmp_path / "results.json").read_text()) == json.loads((FILES / "results.json").read_text())


def test_an_evaluation_knows_its_corrector_again(robot):
    stored = json.loads((FILES / "rollouts" / "evaluate.json").read_text())
    assert identify_together(describe_together([FILES / "correctors" / "vt-bridge"], robot)) == stored["corrector"]
