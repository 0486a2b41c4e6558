import json
import shutil

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from support.bags import rewrite
from support.profiles import changed
from support.rollouts import Lookup, roll_out

from vt_bridge_ros.core import poses
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.correctors.checkpoint import DESCRIPTION, WEIGHTS, Architecture, describe
from vt_bridge_ros.correctors.vt_bridge import VtBridge, load_corrector
from vt_bridge_ros.data import residuals
from vt_bridge_ros.data.episodes import demonstrations as fit_bags
from vt_bridge_ros.data.episodes import read_episode
from vt_bridge_ros.data.labels import Outcome, mark
from vt_bridge_ros.data.provenance import Poses, ResidualRecord, Setting
from vt_bridge_ros.evaluation.offline import record_in_process
from vt_bridge_ros.evaluation.plans import demonstration_plan
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.training import snapshots
from vt_bridge_ros.training.residual_adapter import ResidualAdapter
from vt_bridge_ros.training.samples import Samples, normalisation
from vt_bridge_ros.training.train_corrector import split, train
from vt_bridge_ros.wire import drivers
from vt_bridge_ros.wire.topics import RobotTopics

SMALL = Architecture(width=32, feed_forward=64, head=(64, 32))


def record_for(profile):
    wrench = {"wrench_frame": profile.wrench.frame, "wrench_sign": profile.wrench.sign, "contact_force": 2.0}
    return ResidualRecord(
        setting=Setting.of(profile), horizon=50, backbone="lookup", target=Poses.DESIRED, stride=2, seed=0, **wrench
    )


class OwnLookup:
    """For `build`, which resets the backbone once for each episode, in order."""

    def __init__(self, episodes, profile):
        self._lookups = (Lookup(episode, profile) for episode in episodes)

    def reset(self, seed):
        self.predict = next(self._lookups).predict


@pytest.fixture(scope="module")
def episodes(demonstrations, profile):
    return [read_episode(each.path, profile) for each in demonstrations]


@pytest.fixture(scope="module")
def record(profile):
    return record_for(profile)


@pytest.fixture(scope="module")
def folder(episodes, profile, record, tmp_path_factory):
    out = tmp_path_factory.mktemp("residuals")
    residuals.build([each.path for each in episodes[:7]], profile, OwnLookup(episodes, profile), record, out, "")
    return out


@pytest.fixture(scope="module")
def corrector(folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("train") / "corrector"
    train(folder, out, SMALL, 800, seed=0)
    return out


def test_residuals_lead_from_the_plan_to_the_desired_pose_in_contact_only(episodes, profile, record):
    episode, step = episodes[0], profile.policy.step
    replayed = residuals.replay_backbone(episode, profile, Lookup(episode, profile), record, "")
    chunk = int(replayed.contact.argmax()) // 2 - 5
    times = episode.frame_times(profile)[replayed.starts[chunk] :][:50]
    touching, found = (
        np.linalg.norm(episode.wrenches(times, step)[:, :3], axis=1) > 2,
        replayed.residuals(chunk, "cartesian"),
    )
    assert 10 < touching.sum() < 45
    assert not found[~touching].any()
    corrected = poses.displace(replayed.chunks[chunk], found)
    assert_allclose(poses.difference(corrected, episode.desired.at(times + step))[touching], 0, atol=1e-9)

    # A backbone that predicts the executed poses exactly leaves nothing to add to them: the times line up.
    executed = record.model_copy(update={"target": Poses.EXECUTED})
    exact = residuals.replay_backbone(episode, profile, Lookup(episode, profile), executed, "")
    assert_allclose(exact.residuals(chunk, "cartesian"), 0, atol=1e-9)


def test_training_windows_are_those_of_the_live_adapter(episodes, profile, record):
    episode = episodes[0]
    replayed = residuals.replay_backbone(episode, profile, Lookup(episode, profile), record, "")
    scales, rng = normalisation([replayed], "cartesian"), np.random.default_rng(1)
    chunks = np.random.default_rng(1).integers(len(replayed.starts), size=8)
    batch = Samples([replayed], scales, 50).draw(rng, 8, 3, torch.device("cpu"))
    for owner, index, window in zip(batch.owners, batch.indices, batch.windows, strict=True):
        end = int(episode.frame_times(profile)[replayed.starts[chunks[owner]] + index])
        live = episode.sensors.load_window(end, 50, profile.policy.step, start=episode.start, bias=episode.bias)
        assert_allclose(window, scales.load(live), atol=1e-6)


def test_residuals_resume_only_with_the_same_settings(episodes, profile, record, folder, tmp_path):
    out, bags = shutil.copytree(folder, tmp_path / "copy"), [each.path for each in episodes[:8]]
    assert residuals.build(bags, profile, OwnLookup(episodes[7:8], profile), record, out, "") == 8
    with pytest.raises(UserError, match=r'backbone "lookup" \(now "other"\)'):
        residuals.build(bags, profile, None, record.model_copy(update={"backbone": "other"}), out, "")


def test_a_bag_marked_as_failed_leaves_resumed_residuals(episodes, profile, record, tmp_path):
    bags = [shutil.copytree(each.path, tmp_path / each.path.name) for each in episodes[:2]]
    assert residuals.build(bags, profile, OwnLookup(episodes, profile), record, tmp_path / "out", "") == 2
    mark(bags[0], Outcome.FAILED)
    assert residuals.build(bags, profile, None, record, tmp_path / "out", "") == 1


def test_the_adapter_presses_the_pump_where_the_same_plan_alone_does_not(demonstrations, episodes, profile, corrector):
    for each, episode in zip(demonstrations[7:], episodes[7:], strict=True):
        trial, status, peak = roll_out(profile, each.seed, Lookup(episode, profile), load_corrector(corrector, profile))
        assert (bool(trial.strict), status.reason) == (True, "")
        assert 28 < peak < 55
    trial, _, peak = roll_out(profile, each.seed, Lookup(episode, profile), None)
    assert (bool(trial.loose), bool(trial.strict)) == (True, False)
    assert peak < 25


@pytest.mark.parametrize("name", ["ur5e_demo", "fr3_joint_demo"])
def test_the_same_holds_on_the_ur5e_and_in_joint_space(name, tmp_path):
    profile = changed(load_profile(name), time_limit=11, sim={"image_rate": 5})
    record_in_process(profile, plan := demonstration_plan(tmp_path, 5, seed=7))
    *shown, unseen = episodes = [read_episode(each.path, profile) for each in plan]
    bags, out = [each.path for each in shown], tmp_path / "residuals"
    residuals.build(bags, profile, OwnLookup(episodes, profile), record_for(profile), out, "")
    train(out, tmp_path / "corrector", SMALL, 500, seed=0)
    for corrector, presses in ((load_corrector(tmp_path / "corrector", profile), True), (None, False)):
        trial, status, _ = roll_out(profile, plan[-1].seed, Lookup(unseen, profile), corrector)
        assert (bool(trial.loose), bool(trial.strict), status.reason) == (True, presses, "")


def test_no_sample_touches_a_stretch_of_zero_wrench(episodes, profile, record, tmp_path):
    middle, topic = episodes[0].start + 1e9, RobotTopics(profile).wrench

    def singular(each, raw, at):
        blind = each == topic and abs(at - middle) < 0.1e9
        return drivers.write_wrench(at, profile.wrench.frame, np.zeros(6)) if blind else raw

    (episode,) = fit_bags([rewrite(episodes[0].path, tmp_path / "bag", profile, singular)], profile, "")
    starts = residuals.replay_backbone(episode, profile, Lookup(episode, profile), record, "").starts
    assert episode.frame_times(profile)[starts].min() - middle == pytest.approx((0.1 + 50 / 30) * 1e9, abs=0.07e9)


@pytest.mark.parametrize("direction", [*np.eye(6)[:3], *-np.eye(6)[:3]])
def test_4_n_of_drift_in_free_space_gives_a_bounded_correction(corrector, profile, direction):
    adapter = load_corrector(corrector, profile)
    adapter.begin_chunk(np.tile(profile.home.pose, (50, 1)))
    drift = np.outer(np.linspace(0, 4, 50), direction)
    assert np.linalg.norm(adapter.correct(drift, 0)[:3]) < 0.01


def test_the_default_adapter_has_the_papers_size():
    assert sum(each.numel() for each in ResidualAdapter(Architecture(), 50).parameters()) == 981_446


@pytest.mark.parametrize("step_index", [False, True])
def test_the_compiled_adapter_equals_the_torch_model(corrector, profile, step_index):
    record = describe(corrector, profile).model_copy(update={"architecture": Architecture(step_index=step_index)})
    torch.manual_seed(0)
    model, scales, rng = ResidualAdapter(record.architecture, 50), record.normalisation, np.random.default_rng(0)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.03 * torch.randn_like(parameter)
        compiled = VtBridge(record, {name: value.numpy() for name, value in model.state_dict().items()})
        for index in (0, 17, 49):
            plan, window = poses.displace(profile.home.pose, rng.normal(0, 0.05, (50, 6))), rng.normal(0, 20, (50, 6))
            compiled.begin_chunk(plan)
            intent = model.action_encoder(torch.from_numpy(scales.plan(plan))[None])
            expected = model(intent, torch.from_numpy(scales.load(window))[None], torch.tensor([index]))[0]
            assert expected.abs().max() > 0.05
            assert_allclose(compiled.correct(window, index) / scales.residual_scale, expected, atol=1e-4)


def test_the_split_is_by_episode_and_seeded():
    names = [f"episode {n}" for n in range(50)]
    training, validation = split(names, 1)
    assert (len(validation), sorted(training + validation)) == (5, sorted(names))
    assert split(names, 1)[1] == validation != split(names, 2)[1]


def test_an_interrupted_training_ends_with_the_same_weights(folder, tmp_path, monkeypatch):
    train(folder, tmp_path / "whole", SMALL, 130, seed=3)
    save, steps = snapshots.Snapshots.save_if_due, []

    def interrupt_once(self, done):
        save(self, done)
        steps.append(done)
        if len(steps) == 110:
            raise KeyboardInterrupt

    monkeypatch.setattr(snapshots.Snapshots, "save_if_due", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        train(folder, tmp_path / "resumed", SMALL, 130, seed=3)
    train(folder, tmp_path / "resumed", SMALL, 130, seed=3)
    assert steps[110] == 101
    assert (tmp_path / "resumed" / WEIGHTS).read_bytes() == (tmp_path / "whole" / WEIGHTS).read_bytes()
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
    (copy / DESCRIPTION).write_text(json.dumps(json.loads((copy / DESCRIPTION).read_text()) | {"format_version": 2}))
    with pytest.raises(UserError, match="upgrade vt-bridge"):
        load_corrector(copy, profile)
