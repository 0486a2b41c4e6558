"""The LeRobot dataset holds the frames of the bags, and its export survives gaps and Ctrl-C."""

import signal

import numpy as np
import pytest
from lerobot.datasets import LeRobotDataset
from support.bags import rewrite
from support.profiles import changed

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.data.datasets import lerobot_export
from vt_bridge_ros.data.datasets.lerobot_export import REPO_ID, export
from vt_bridge_ros.data.episodes import read_episode
from vt_bridge_ros.data.provenance import Poses
from vt_bridge_ros.training.finetune import finetune
from vt_bridge_ros.training.recipes import choose_recipe
from vt_bridge_ros.wire.topics import RobotTopics


@pytest.mark.parametrize(("actions", "size"), [(Poses.EXECUTED, (64, 48)), (Poses.DESIRED, (160, 128))])
def test_lerobot_loads_the_frames_of_the_bag(demonstrations, profile, tmp_path, actions, size):
    profile = changed(profile, policy={"image_size": size})
    bag = demonstrations[0].path
    export([bag], profile, tmp_path / "dataset", actions, "")
    dataset = LeRobotDataset(REPO_ID, tmp_path / "dataset", video_backend="pyav")
    episode = read_episode(bag, profile)
    times = episode.frame_times(profile)
    assert (len(dataset), dataset.fps) == (len(times), 30)
    inputs = {key for key in dataset.features if key.startswith("observation")}
    assert inputs == {"observation.state", "observation.images.scene", "observation.images.wrist"}

    scales = dataset.meta.stats["observation.state"]
    assert min(scales["std"].min(), (scales["q99"] - scales["q01"]).min() / 4) >= 0.01

    index = int(episode.desired.at(times)[:, 2].argmin())
    frame = dataset[index]
    observation = episode.sensors.observe(int(times[index]), "")
    assert frame["task"] == "Press the pump"
    assert frame["observation.state"][:3].numpy() == pytest.approx(observation.configuration[:3])
    assert frame["action"][:3].numpy() == pytest.approx(
        episode.configurations(actions).at(times[index] + profile.policy.step)[:3]
    )
    assert (frame["action"][2] < 0.13) == (actions == Poses.DESIRED)
    image = 255 * frame["observation.images.wrist"].permute(1, 2, 0).numpy()
    assert np.abs(image - observation.images["wrist"]).mean() < 4


def test_a_failed_export_leaves_nothing(demonstrations, profile, tmp_path):
    with pytest.raises(UserError, match="no episode is fit"):
        export([demonstrations[0].path], changed(profile, robot="ur5e"), tmp_path / "dataset", Poses.EXECUTED, "")
    assert not list(tmp_path.iterdir())


def test_relative_actions_get_statistics_of_their_own_and_only_a_policy_that_takes_them(
    demonstrations, profile, tmp_path
):
    export([demonstrations[0].path], profile, tmp_path / "dataset", Poses.EXECUTED, "", relative=True)
    assert np.abs(LeRobotDataset(REPO_ID, tmp_path / "dataset").meta.stats["action"]["mean"]).max() < 0.03
    recipe = choose_recipe("act", None, 32, 0, [], lora=True, gpus=1)
    with pytest.raises(UserError, match="act takes no relative actions"):
        finetune(tmp_path / "dataset", tmp_path / "out", recipe)
    pi0 = recipe.model_copy(update={"kind": "pi0"})
    assert pi0.action_arguments(relative=True) == ["--policy.use_relative_actions=true"]


def test_a_gap_parts_an_episode_and_ctrl_c_costs_no_finished_one(demonstrations, profile, tmp_path, monkeypatch):
    pose = RobotTopics(profile).pose
    out = tmp_path / "dataset"
    made = []
    parted = rewrite(
        demonstrations[0].path,
        tmp_path / "parted",
        profile,
        lambda topic, raw, at: None if topic == pose and abs(at - 103e9) < 0.25e9 else raw,
    )

    def frames(episode, *arguments):
        made.append(episode.path.name)
        if len(made) == 1:
            signal.raise_signal(signal.SIGINT)
        return real_frames(episode, *arguments)

    real_frames = lerobot_export.frames
    bags = [parted, demonstrations[1].path]
    monkeypatch.setattr(lerobot_export, "frames", frames)
    with pytest.raises(KeyboardInterrupt):
        export(bags, profile, out, Poses.EXECUTED, "")
    assert not out.exists()
    assert export(bags, profile, out, Poses.EXECUTED, "").episodes == ["parted", bags[1].name]
    assert made == ["parted", "parted", bags[1].name]
    dataset = LeRobotDataset(REPO_ID, out)
    whole = sum(len(read_episode(each.path, profile, images=False).frame_times(profile)) for each in demonstrations[:2])
    assert dataset.num_episodes == 3
    assert whole - len(dataset) == pytest.approx(0.63 * 30, abs=1)
    assert dataset.meta.stats["action"]["count"] == len(dataset) == dataset[len(dataset) - 1]["index"] + 1
    assert sorted(each.name for each in tmp_path.iterdir()) == ["dataset", "parted"]
