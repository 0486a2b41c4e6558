"""Residuals lead from a backbone's plan to the desired pose, and are built only once."""

import shutil
import tracemalloc
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.bags import rewrite
from support.lookup import Lookup, OwnLookup, record_for
from support.profiles import changed

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.data.datasets import residuals
from vt_bridge_ros.data.datasets.replaying import build_residuals, replay_backbone
from vt_bridge_ros.data.labels import Outcome, mark
from vt_bridge_ros.data.provenance import Poses
from vt_bridge_ros.data.quality.fitness import demonstrations as fit_bags
from vt_bridge_ros.data.quality.problems import Use
from vt_bridge_ros.wire import drivers
from vt_bridge_ros.wire.topics import RobotTopics


def forbidden_backbone():
    raise AssertionError("the backbone was loaded")


def test_residuals_lead_from_the_plan_to_the_desired_pose_in_contact_only(episodes, profile):
    episode = episodes[0]
    step = profile.policy.step
    stored = replay_backbone(episode, profile, Lookup(episode, profile), record_for(profile), "")
    replayed = stored.for_training(Poses.DESIRED, 2.0)
    chunk = int(replayed.contact.argmax()) // 2 - 5
    times = episode.frame_times(profile)[replayed.starts[chunk] :][:50]
    touching = np.linalg.norm(episode.wrenches(times, step)[:, :3], axis=1) > 2
    found = replayed.residuals(chunk, "cartesian")
    assert 10 < touching.sum() < 45
    assert not found[~touching].any()
    corrected = poses.displace(replayed.chunks[chunk], found)
    assert_allclose(poses.difference(corrected, episode.desired.at(times + step))[touching], 0, atol=1e-6)
    # A backbone that predicts the executed poses exactly leaves nothing to add to them: the times line up.
    assert_allclose(stored.for_training(Poses.EXECUTED, 2.0).residuals(chunk, "cartesian"), 0, atol=1e-6)


def test_they_resume_only_with_the_same_backbone_and_without_a_bag_that_has_failed(episodes, profile, tmp_path):
    bags = [shutil.copytree(episode.path, tmp_path / episode.path.name) for episode in episodes[:2]]
    out = tmp_path / "out"
    assert build_residuals(bags[:1], profile, lambda: OwnLookup(episodes, profile), record_for(profile), out)[0] == 1
    assert build_residuals(bags, profile, lambda: OwnLookup(episodes[1:2], profile), record_for(profile), out)[0] == 2
    with pytest.raises(UserError, match=r'backbone "lookup" \(now "other"\)'):
        build_residuals(bags, profile, forbidden_backbone, record_for(profile, backbone="other"), out)
    mark(bags[0], Outcome.FAILED)
    assert build_residuals(bags, profile, forbidden_backbone, record_for(profile), out)[0] == 1


def test_another_threshold_or_target_needs_no_backbone(episodes, profile, tmp_path):
    build_residuals([episodes[0].path], profile, lambda: OwnLookup(episodes, profile), record_for(profile), tmp_path)
    (first,) = residuals.load(tmp_path)[1].values()
    build_residuals([episodes[0].path], profile, forbidden_backbone, record_for(profile, contact_force=20), tmp_path)
    record, found = residuals.load(tmp_path, Poses.EXECUTED)
    (second,) = found.values()
    assert record.contact_force == 20
    assert 0 < second.contact.sum() < first.contact.sum()
    assert second.wanted[:, 2].min() - first.wanted[:, 2].min() > 0.03


def test_the_free_space_error_comes_first_and_shows_a_wrong_mapping(episodes, profile, tmp_path, capsys):
    class Mirrored(OwnLookup):
        def predict(self, observations):
            return super().predict(observations)[..., [1, 0, 2, 3, 4, 5, 6, 7]]

    bags = [episode.path for episode in episodes[:2]]
    for kind, start, large in ((OwnLookup, "0.", False), (Mirrored, "", True)):
        _, error = build_residuals(
            bags, profile, partial(kind, episodes, profile), record_for(profile), tmp_path / kind.__name__
        )
        (line,) = capsys.readouterr().out.splitlines()
        assert line.startswith(f"Free-space error on {bags[0].name}: {start}")
        assert ("That is large" in line) == large
        assert ("That is large" in str(error)) == large


def test_a_stochastic_backbone_is_sampled_in_batches_and_images_stay_out_of_memory(episodes, profile, tmp_path):
    class Noisy(OwnLookup):
        stochastic = True

        def predict(self, observations):
            sizes.append(len(observations))
            return super().predict(observations)

    sizes = []
    large = changed(profile, policy={"image_size": (640, 480)})
    tracemalloc.start()
    build_residuals(
        [episodes[0].path], large, lambda: Noisy(episodes, profile), record_for(profile), tmp_path, batch_size=3
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    (episode,) = residuals.load(tmp_path)[1].values()
    assert episode.starts[:9].tolist() == [0, 0, 0, 0, 8, 8, 8, 8, 16]
    assert set(sizes[:-1]) == {3}
    assert peak < sum(map(len, episodes[0].sensors.images.values())) * 640 * 480 * 3 / 4


def test_no_sample_touches_a_stretch_of_zero_wrench(episodes, profile, tmp_path):
    middle = episodes[0].start + 1e9
    wrench_topic = RobotTopics(profile).wrench

    def singular(topic, raw, received):
        if topic == wrench_topic and abs(received - middle) < 0.1e9:
            return drivers.write_wrench(received, profile.wrench.frame, np.zeros(6))
        return raw

    (episode,) = fit_bags([rewrite(episodes[0].path, tmp_path / "bag", profile, singular)], profile, "", Use.RESIDUALS)
    starts = replay_backbone(episode, profile, Lookup(episode, profile), record_for(profile), "").starts
    assert episode.frame_times(profile)[starts].min() - middle == pytest.approx((0.1 + 50 / 30) * 1e9, abs=0.07e9)
