"""The whole pipeline through the live graph. Its models are barely trained: the full demo measures skill."""

import json
import os
import shutil
import signal

import numpy as np
import psutil
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from support.bags import read_all
from support.commands import alive, eventually, read_until, refusal, started, succeed
from support.profiles import changed

from vt_bridge_ros.backbones.loading import load_backbone, locate
from vt_bridge_ros.backbones.stand_in.modeling_stand_in import StandInPolicy
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.correctors.vt_bridge import load_corrector
from vt_bridge_ros.data.bags import find_bags
from vt_bridge_ros.data.episodes import read_episode
from vt_bridge_ros.data.labels import Outcome, read_labels
from vt_bridge_ros.wire import messages
from vt_bridge_ros.wire.topics import CHUNK, CORRECTION


def test_the_demo_ends_with_results_a_report_and_its_bags(demo):
    out, _ = demo
    rows = json.loads((out / "results.json").read_text())["rows"]
    assert [(row["task"], row["robot"], row["method"], row["trials"]) for row in rows] == [
        ("pump", "fr3", "backbone", 1),
        ("pump", "fr3", "vt-bridge", 1),
    ]
    assert "data:image/webp" in (out / "report.html").read_text()
    assert [read_labels(bag).outcome for bag in find_bags([out / "demonstrations"])] == [Outcome.STRICT] * 3


def test_the_live_recorder_misses_no_sample(demo, profile):
    episode = read_episode(find_bags([demo[0] / "demonstrations"])[0], profile)
    for stream in (episode.sensors.pose, episode.sensors.wrench):
        assert set(np.diff(stream.stamps)) == {4_000_000}


def test_a_bag_gives_both_models_the_inputs_that_they_had_live(demo, profile):
    out, _ = demo
    bag = out / "rollouts" / "vt-bridge_0000"
    episode, corrector = read_episode(bag, profile), load_corrector(out / "corrector", profile)
    backbone = load_backbone(locate(str(out / "backbone"), profile), profile, 60)
    plans = {chunk.stamp: chunk.rows(profile) for chunk in read_all(bag, CHUNK, messages.read_chunk)}
    for stamp, rows in plans.items():
        assert_allclose(backbone.predict([episode.sensors.observe(stamp, "Press the pump")])[0], rows, atol=1e-6)

    corrections = read_all(bag, CORRECTION, messages.read_correction)
    assert len(corrections) > 50
    assert len(plans) > 1
    assert len({(each.chunk, each.index) for each in corrections}) == len(corrections), "a step was idle"
    for live in corrections:
        window = episode.sensors.load_window(
            live.stamp, 50, profile.policy.step, start=episode.start, bias=episode.bias
        )
        assert window.any()
        assert_array_equal(window.astype(np.float32), live.window)
        corrector.begin_chunk(plans[live.chunk][:, :7])
        assert_allclose(corrector.correct(window, live.index), live.predicted, atol=1e-7)


def test_ctrl_c_in_a_trial_leaves_no_process_and_no_broken_bag_and_the_demo_resumes(demo, profile, tmp_path):
    out = shutil.copytree(demo[0], tmp_path / "demo", symlinks=True)
    command, rollouts = ("demo", "--out", out, *demo[1]), out / "rollouts"
    shutil.rmtree(rollouts / "vt-bridge_0000")
    finished = {path: path.stat().st_mtime_ns for path in out.rglob("*") if path.suffix in (".mcap", ".safetensors")}
    with started(*command) as child:
        read_until(child, "$ vt-bridge evaluate")
        eventually(lambda: list(rollouts.glob(".unfinished/*/*/*.mcap")))
        family = psutil.Process(child.pid).children(recursive=True)
        (adapter,) = (process for process in family if "adapter" in process.cmdline())
        assert not [each.path for each in adapter.memory_maps() if "libtorch" in each.path]
        os.killpg(child.pid, signal.SIGINT)
        output = child.stdout.read()
        assert child.wait(60) == 130
    assert "The same command resumes" in output
    assert "Traceback" not in output
    assert (len(family), alive(family)) == (6, [])
    assert not list(rollouts.glob(".unfinished/*"))
    (interrupted,) = rollouts.glob("vt-bridge_0000*")
    assert read_labels(interrupted).outcome == Outcome.INTERRUPTED

    succeed(*command, timeout=300)
    rows = json.loads((out / "results.json").read_text())["rows"]
    assert [(row["trials"], row["voided"]) for row in rows] == [(1, 0), (1, 1)]
    assert {path: path.stat().st_mtime_ns for path in finished} == finished


def test_finetune_uploads_nothing(demo):
    settings = json.loads((demo[0] / "backbone" / "pretrained_model" / "train_config.json").read_text())
    assert not any(
        [settings["policy"]["push_to_hub"], settings["trackio"]["enable"], settings["save_checkpoint_to_hub"]]
    )


def test_the_stand_in_trains_on_a_last_batch_of_one(demo):
    policy = StandInPolicy.from_pretrained(demo[0] / "backbone" / "pretrained_model").train()
    batch = {key: torch.rand(1, *feature.shape) for key, feature in policy.config.input_features.items()}
    loss, _ = policy(batch | {"action": torch.rand(1, 50, 10), "action_is_pad": torch.zeros(1, 50, dtype=bool)})
    assert 0 < loss < np.inf


def test_another_seed_never_mixes_into_a_demo(demo):
    assert "seed 0 (now 1)" in refusal("demo", "--out", demo[0], *demo[1], "--seed", 1)


def test_a_corrector_is_refused_with_another_backbone(demo):
    other = min((demo[0] / "backbone" / "lerobot" / "checkpoints").glob("0*"))
    assert "trained for another backbone" in refusal("up", "--backbone", other, "--corrector", demo[0] / "corrector")


def test_our_own_checkpoint_takes_renamed_cameras_but_no_other_layout(demo, profile):
    folder, cameras = str(demo[0] / "backbone"), {"top": {"topic": "/top"}}
    renamed = changed(
        profile, cameras=cameras, backbone={"kind": "absolute", "cameras": {"scene": "top", "wrist": "wrist"}}
    )
    assert not load_backbone(locate(folder, renamed), renamed, 60).stochastic
    with pytest.raises(UserError, match="remove the profile's `backbone` section"):
        locate(folder, changed(profile, backbone={"kind": "delta"}))
