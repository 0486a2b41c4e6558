"""The paper's residual adapter, trained on the pump's demonstrations."""

import json
import shutil

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from support.lookup import Lookup, OwnLookup, record_for
from support.profiles import changed

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.correctors.checkpoint import DESCRIPTION, WEIGHTS
from vt_bridge_ros.correctors.loading import find_method, load_corrector
from vt_bridge_ros.correctors.normalisation import Normalisation
from vt_bridge_ros.correctors.vt_bridge import snapshots
from vt_bridge_ros.correctors.vt_bridge.batches import Batch, BatchSampler
from vt_bridge_ros.correctors.vt_bridge.settings import VtBridgeSettings
from vt_bridge_ros.correctors.vt_bridge.torch_ops import TorchNetwork
from vt_bridge_ros.data.datasets.replaying import build_residuals, replay_backbone
from vt_bridge_ros.data.episodes import read_episode
from vt_bridge_ros.data.provenance import Poses
from vt_bridge_ros.evaluation.trials.offline import record_in_process
from vt_bridge_ros.evaluation.trials.plans import demonstration_plan
from vt_bridge_ros.sim.rollout import roll_out
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.training.corrector import split, train

SMALL = {"width": 32, "feed_forward": 64, "head": (64, 32)}
VT_BRIDGE = find_method("vt-bridge")


@pytest.fixture(scope="module")
def corrector(folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("train") / "corrector"
    train(folder, out, VT_BRIDGE, changes=SMALL, steps=800, seed=0)
    return out


def test_training_windows_are_those_of_the_live_adapter(episodes, profile):
    episode, record = episodes[0], record_for(profile)
    replayed = replay_backbone(episode, profile, Lookup(episode, profile), record, "").for_training(Poses.DESIRED, 2.0)
    scales, rng = Normalisation.of([replayed], "cartesian"), np.random.default_rng(1)
    chunks = np.random.default_rng(1).integers(len(replayed.starts), size=8)
    batch = BatchSampler([replayed], scales, 50, runs=3, steps=2).draw(rng, 8)
    for owner, indices, loads in zip(batch.chunk_of_run, batch.indices, batch.loads, strict=True):
        end = int(episode.frame_times(profile)[replayed.starts[chunks[owner]] + indices[-1]])
        live = episode.sensors.load_window(end, 51, profile.policy.step, start=episode.start, bias=episode.bias)
        assert_allclose(loads, scales.load(live), atol=1e-6)


@pytest.mark.parametrize(
    ("unseen", "schedule", "latency"), [(7, "interleaved", 0.16), (8, "asynchronous", 0.16), (9, "asynchronous", 0.5)]
)
def test_the_adapter_presses_the_pump_without_a_jolt_at_a_seam(
    demonstrations, episodes, profile, corrector, unseen, schedule, latency
):
    profile = changed(profile, policy={"schedule": schedule, "latency": latency})
    backbone, adapter = Lookup(episodes[unseen], profile), load_corrector(corrector, profile)
    rollout = roll_out(profile, demonstrations[unseen].seed, backbone, adapter)
    assert (rollout.strict, rollout.trip) == (True, "")
    assert 28 < rollout.peak_force < 55
    assert (rollout.idle == 0) == (schedule == "asynchronous")
    seams = np.diff([each.chunk for each in rollout.steps]) > 0
    goals = np.array([each.nominal[:3] + each.residual[:3] for each in rollout.steps])
    steps = np.linalg.norm(np.diff(goals, axis=0), axis=1)
    assert steps[seams].max() < steps[~seams].max()
    pressed = np.flatnonzero(seams[:-2] & (rollout.forces[1:-2] > 15))
    assert len(pressed)
    assert np.abs(rollout.forces[pressed + 2] - rollout.forces[pressed + 1]).max() < 3


def test_the_streaming_adapter_presses_it_too(demonstrations, episodes, folder, profile, tmp_path):
    train(folder, tmp_path / "streaming", find_method("vt-bridge-streaming"), changes=SMALL, steps=800, seed=0)
    adapter = load_corrector(tmp_path / "streaming", profile)
    rollout = roll_out(profile, demonstrations[8].seed, Lookup(episodes[8], profile), adapter)
    assert (rollout.strict, rollout.trip) == (True, "")
    assert 28 < rollout.peak_force < 55


def test_training_noise_is_in_proportion_to_the_load_and_spares_the_rest():
    loads = torch.tensor([0.0, 1.0, -4.0]).expand(100, 50, 3)
    clean = Batch(*torch.ones(3), loads, torch.ones(5))
    noisy = clean.with_noisy_loads(np.random.default_rng(0), 0.1)
    assert_allclose(noisy.loads.mean((0, 1)), [0, 1, -4], rtol=0.01)
    assert_allclose(noisy.loads.std(1).mean(0), [0, 0.1, 0.4], rtol=0.05)
    assert noisy.residuals is clean.residuals


def test_the_same_plan_alone_only_touches_it(demonstrations, episodes, profile):
    alone = roll_out(changed(profile, time_limit=7), demonstrations[9].seed, Lookup(episodes[9], profile), None)
    assert (alone.loose, alone.strict) == (True, False)
    assert alone.peak_force < 25


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ur5e_demo", "fr3_joint_demo"])
def test_the_same_holds_on_the_ur5e_and_in_joint_space(name, tmp_path):
    profile = changed(load_profile(name), time_limit=11, sim={"image_rate": 5})
    record_in_process(profile, plan := demonstration_plan(tmp_path, 5, seed=7))
    *shown, unseen = episodes = [read_episode(each.path, profile) for each in plan]
    bags, out = [each.path for each in shown], tmp_path / "residuals"
    build_residuals(bags, profile, lambda: OwnLookup(episodes, profile), record_for(profile), out)
    train(out, tmp_path / "corrector", VT_BRIDGE, changes=SMALL, steps=500, seed=0)
    for corrector, presses in ((load_corrector(tmp_path / "corrector", profile), True), (None, False)):
        rollout = roll_out(profile, plan[-1].seed, Lookup(unseen, profile), corrector)
        assert (rollout.loose, rollout.strict, rollout.trip) == (True, presses, "")


@pytest.mark.parametrize("direction", [*np.eye(6)[:3], *-np.eye(6)[:3]])
def test_4_n_of_drift_in_free_space_gives_a_bounded_correction(corrector, profile, direction):
    adapter = load_corrector(corrector, profile)
    adapter.begin_chunk(np.tile(profile.home.pose, (50, 1)))
    drift = np.outer(np.linspace(0, 4, 50), direction)
    assert np.linalg.norm(adapter.correct(drift, 0)[:3]) < 0.01


def test_the_default_adapter_has_the_papers_size():
    networks = (TorchNetwork(VtBridgeSettings(), 50, 6, causal=causal) for causal in (False, True))
    assert [sum(each.size for each in network.ops.weights().values()) for network in networks] == [981_446, 975_246]


def test_the_split_is_by_episode_and_seeded():
    names = [f"episode {n}" for n in range(50)]
    training, validation = split(names, 1)
    assert (len(validation), sorted(training + validation)) == (5, sorted(names))
    assert split(names, 1)[1] == validation != split(names, 2)[1]


def test_an_interrupted_training_ends_with_the_same_weights(folder, tmp_path, monkeypatch):
    train(folder, tmp_path / "whole", VT_BRIDGE, changes=SMALL, steps=130, seed=3)
    save, steps = snapshots.Snapshots.save_if_due, []

    def interrupt_once(self, done):
        save(self, done)
        steps.append(done)
        if len(steps) == 110:
            raise KeyboardInterrupt

    monkeypatch.setattr(snapshots.Snapshots, "save_if_due", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        train(folder, tmp_path / "resumed", VT_BRIDGE, changes=SMALL, steps=130, seed=3)
    train(folder, tmp_path / "resumed", VT_BRIDGE, changes=SMALL, steps=130, seed=3)
    assert steps[110] == 101
    assert (tmp_path / "resumed" / WEIGHTS).read_bytes() == (tmp_path / "whole" / WEIGHTS).read_bytes()
    assert (tmp_path / "resumed" / "curves.csv").read_text() == (tmp_path / "whole" / "curves.csv").read_text()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["resumed", "whole"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"controller": {"stiffness": 500}}, r"stiffness \[900.0, 60.0\] \(now \[500.0, 60.0\]\)"),
        ({"action_space": "joint", "controller": {"joint_stiffness": [100] * 7}}, "action_space"),
        ({"policy": {"rate": 10}}, r"rate 30 \(now 10\)"),
        ({"policy": {"horizon": 20}}, "policy.horizon 50"),
        ({"wrench": {"sign": "on_robot"}}, "wrench.sign by_robot"),
        ({"robot": "ur5e"}, "robot"),
    ],
)
def test_a_corrector_made_for_something_else_is_refused(corrector, profile, change, message):
    with pytest.raises(UserError, match=message):
        load_corrector(corrector, changed(profile, **change))


def test_a_damaged_or_newer_corrector_is_refused(corrector, profile, tmp_path):
    copy = shutil.copytree(corrector, tmp_path / "copy")
    (copy / WEIGHTS).write_bytes((copy / WEIGHTS).read_bytes()[:1000])
    with pytest.raises(UserError, match="missing or damaged"):
        load_corrector(copy, profile)
    (copy / DESCRIPTION).write_text(
        json.dumps(json.loads((copy / DESCRIPTION).read_text()) | {"format_version": 3, "new": 1})
    )
    with pytest.raises(UserError, match="upgrade vt-bridge"):
        load_corrector(copy, profile)
