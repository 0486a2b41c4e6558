"""The whole pipeline through the live graph. Its models are barely trained: the full demo measures skill."""

import json
import os
import signal
from types import SimpleNamespace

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
from vt_bridge_ros.correctors.loading import load_corrector
from vt_bridge_ros.data.bags.folders import find_bags
from vt_bridge_ros.data.episodes import read_episode
from vt_bridge_ros.data.labels import Outcome, read_labels
from vt_bridge_ros.data.loading.capture import read_capture
from vt_bridge_ros.evaluation.episode_page import what_if
from vt_bridge_ros.wire import messages
from vt_bridge_ros.wire.topics import CHUNK, CORRECTION

SIZES = ("--demonstrations", 3, "--backbone-steps", 20, "--corrector-steps", 20, "--trials", 1)


@pytest.fixture(scope="module")
def interrupted(tmp_path_factory):
    """What was seen of a demo that met Ctrl-C in its first trial."""
    seen = SimpleNamespace(out=tmp_path_factory.mktemp("interrupted") / "demo")
    rollouts = seen.out / "rollouts"
    with started("demo", "--out", seen.out, *SIZES) as child:
        read_until(child, "$ vt-bridge up --profile fr3_demo --backbone")
        kept = (".mcap", ".safetensors")
        seen.finished = {path: path.stat().st_mtime_ns for path in seen.out.rglob("*") if path.suffix in kept}
        read_until(child, "$ vt-bridge evaluate")
        eventually(lambda: list(rollouts.glob("[!.]*/*.mcap")))
        seen.family = psutil.Process(child.pid).children(recursive=True)
        nodes = [process for process in seen.family if "node" in process.cmdline()]
        (adapter,) = (process for process in nodes if "adapter" in process.cmdline())
        seen.libraries = [each.path for each in adapter.memory_maps()]
        os.killpg(child.pid, signal.SIGINT)
        seen.output, seen.status = child.stdout.read(), child.wait(60)
        # Python's own resource tracker ends just after its parent.
        psutil.wait_procs([each for each in seen.family if each not in nodes], timeout=3)
    seen.survivors = alive(seen.family)
    seen.damage = [text for bag in find_bags([rollouts]) for text in read_capture(bag).damage]
    seen.outcomes = [read_labels(bag).outcome for bag in find_bags([rollouts])]
    return seen


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo") / "a folder: #1"
    succeed("demo", "--out", out, *SIZES, timeout=400)
    return out


def test_the_demo_ends_with_results_a_report_and_its_bags(demo):
    rows = json.loads((demo / "results.json").read_text())["rows"]
    assert [(row["task"], row["robot"], row["method"], row["trials"]) for row in rows] == [
        ("pump", "fr3", "backbone", 1),
        ("pump", "fr3", "force-servo", 1),
        ("pump", "fr3", "vt-bridge", 1),
    ]
    assert "data:image/webp" in (demo / "report.html").read_text()
    assert [read_labels(bag).outcome for bag in find_bags([demo / "demonstrations"])] == [Outcome.STRICT] * 3


def test_the_live_recorder_misses_no_sample(demo, profile):
    episode = read_episode(find_bags([demo / "demonstrations"])[0], profile)
    for stream in (episode.sensors.pose, episode.sensors.wrench):
        assert set(np.diff(stream.stamps)) == {4_000_000}


def test_a_bag_gives_both_models_the_inputs_that_they_had_live(demo, profile):
    bag = demo / "rollouts" / "vt-bridge_0000"
    episode, corrector = read_episode(bag, profile), load_corrector(demo / "correctors" / "vt-bridge", profile)
    backbone = load_backbone(locate(str(demo / "backbone"), profile), profile, 60)
    plans = {chunk.stamp: chunk.rows(profile) for chunk in read_all(bag, CHUNK, messages.read_chunk)}
    for stamp, rows in plans.items():
        assert_allclose(backbone.predict([episode.sensors.observe(stamp, "Press the pump")])[0], rows, atol=1e-6)

    corrections = read_all(bag, CORRECTION, messages.read_correction)
    assert len(corrections) > 30
    assert len(plans) > 1
    assert len({(each.chunk, each.index) for each in corrections}) == len(corrections), "a step was idle"
    for live in corrections:
        window = episode.sensors.load_window(
            live.stamp, 50, profile.policy.step, start=episode.start, bias=episode.bias
        )
        assert window.any()
        assert_array_equal(window.astype(np.float32), live.window)
    steps = what_if.recorded_steps(read_all(bag, CHUNK, messages.read_chunk), corrections, profile)
    assert_allclose(
        what_if.offsets(corrector, episode, steps, profile), [each.predicted for each in corrections], atol=1e-7
    )


@pytest.mark.slow
def test_ctrl_c_in_a_trial_leaves_no_process_and_no_broken_bag(interrupted):
    assert interrupted.status == 130
    assert "The same command resumes" in interrupted.output
    assert "Traceback" not in interrupted.output
    assert len(interrupted.family) >= 6
    assert interrupted.survivors == []
    assert (interrupted.damage, interrupted.outcomes) == ([], [Outcome.INTERRUPTED])


@pytest.mark.slow
def test_the_adapter_runs_without_torch(interrupted):
    assert any("onnxruntime" in each for each in interrupted.libraries)
    assert not [each for each in interrupted.libraries if "libtorch" in each]


@pytest.mark.slow
def test_the_demo_resumes_and_repeats_no_finished_step(interrupted):
    succeed("demo", "--out", interrupted.out, *SIZES, timeout=400)
    rows = json.loads((interrupted.out / "results.json").read_text())["rows"]
    assert sorted(row["voided"] for row in rows) == [0, 0, 1]
    assert len(interrupted.finished) > 5
    assert {path: path.stat().st_mtime_ns for path in interrupted.finished} == interrupted.finished


def test_finetune_uploads_nothing(demo):
    settings = json.loads((demo / "backbone" / "pretrained_model" / "train_config.json").read_text())
    assert not any(
        [settings["policy"]["push_to_hub"], settings["trackio"]["enable"], settings["save_checkpoint_to_hub"]]
    )


def test_the_stand_in_trains_on_a_last_batch_of_one(demo):
    policy = StandInPolicy.from_pretrained(demo / "backbone" / "pretrained_model").train()
    batch = {key: torch.rand(1, *feature.shape) for key, feature in policy.config.input_features.items()}
    loss, _ = policy(batch | {"action": torch.rand(1, 50, 10), "action_is_pad": torch.zeros(1, 50, dtype=bool)})
    assert 0 < loss < np.inf


def test_another_seed_never_mixes_into_a_demo(demo):
    assert "seed 0 (now 1)" in refusal("demo", "--out", demo, *SIZES, "--seed", 1)


def test_a_corrector_is_refused_with_another_backbone(demo):
    other = min((demo / "backbone" / "lerobot" / "checkpoints").glob("0*"))
    assert "trained for another backbone" in refusal(
        "up", "--backbone", other, "--corrector", demo / "correctors" / "vt-bridge"
    )


def test_our_own_checkpoint_takes_renamed_cameras_but_no_other_layout(demo, profile):
    folder, cameras = str(demo / "backbone"), {"top": {"topic": "/top"}}
    renamed = changed(
        profile, cameras=cameras, backbone={"kind": "absolute", "cameras": {"scene": "top", "wrist": "wrist"}}
    )
    assert not load_backbone(locate(folder, renamed), renamed, 60).stochastic
    with pytest.raises(UserError, match="remove the profile's `backbone` section"):
        locate(folder, changed(profile, backbone={"kind": "delta"}))
