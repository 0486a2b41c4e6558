"""force-servo and the small baselines, trained on the pump's demonstrations."""

import json
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_allclose
from support.commands import here
from support.lookup import Lookup
from support.profiles import changed

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.policy.chunk import Progress
from vt_bridge_ros.core.policy.corrector import SensorSample
from vt_bridge_ros.correctors.checkpoint import DESCRIPTION, WEIGHTS, read_description, read_weights
from vt_bridge_ros.correctors.dual_rate.fixed_target import FixedTarget
from vt_bridge_ros.correctors.force_servo.training import normal_force
from vt_bridge_ros.correctors.loading import find_method, load_corrector
from vt_bridge_ros.data.datasets import residuals
from vt_bridge_ros.data.episodes import read_episode
from vt_bridge_ros.evaluation.episode_page.curves import episode_curves
from vt_bridge_ros.nodes.graph.description import describe_graph
from vt_bridge_ros.sim.rollout import roll_out
from vt_bridge_ros.training.corrector import train


@pytest.fixture(scope="module")
def trained(folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("correctors")

    def checkpoint(method):
        if not (out / method).exists():
            train(folder, out / method, find_method(method), steps=500)
        return out / method

    return checkpoint


def test_force_servo_is_the_default_and_presses_the_pump_without_touching_the_approach(
    folder, demonstrations, episodes, profile, tmp_path
):
    record = train(folder, tmp_path / "corrector", steps=1000)
    assert (record.method, record.validation_error < record.zero_error / 4) == ("force-servo", True)
    corrector, backbone = load_corrector(tmp_path / "corrector", profile), Lookup(episodes[8], profile)
    rollout, again = (roll_out(profile, demonstrations[8].seed, backbone, corrector) for _ in range(2))
    assert (rollout.strict, rollout.trip) == (True, "")
    assert rollout.peak_force < 1.25 * record.demonstrated_peak_n
    approach = np.flatnonzero(rollout.executed_heights < 0.19)[0]
    assert not np.any([each.residual for each in rollout.steps[:approach]])
    assert np.array_equal(rollout.forces, again.forces), "something carried over from the last episode"

    header, *rows = (tmp_path / "corrector" / "curves.csv").read_text().splitlines()
    curves = np.loadtxt(rows, delimiter=",")
    assert (header, curves[-1, 0]) == ("step,training_loss,validation_loss", 1000)
    assert curves[-1, 2] < curves[0, 2]


def test_friction_is_no_part_of_the_pressing_force(folder):
    episode = next(iter(residuals.load(folder)[1].values()))
    load, frames = np.tile([0, -3.0, 10, 0, 0, 0], (5, 1)), np.arange(5)[:, None]
    for motion, expected in (([0, 0.002, 0], [0, 0, -10]), ([0, 0, -0.002], [0, 3, -10])):
        size, direction = normal_force(
            replace(episode, load=load, executed=frames * motion, contact=np.ones(5, bool)), 30
        )
        assert_allclose(size * direction, np.tile(expected, (5, 1)), atol=1e-4)


@pytest.mark.parametrize(
    ("method", "alpha", "clip", "silent"),
    [
        ("dual-rate", 0.3, 0.005, [1.5]),
        ("dual-rate-aggressive", 0.6, 0.01, [0.5]),
        ("dual-rate-conservative", 0.15, 0.002, [1.5, 45]),
    ],
)
def test_dual_rate_blends_the_springs_stretch_and_clips_it(trained, profile, method, alpha, clip, silent):
    assert sum(each.size for each in read_weights(trained(method)).values()) == 5382
    corrector, pose = load_corrector(trained(method), profile), profile.home.pose

    def offset(force):
        return corrector.refine(SensorSample(0.002, np.array([0, 0, force, 0, 0, 0]), pose, pose))

    assert offset(10)[2] == pytest.approx(-alpha * 10 / 900, rel=0.4)
    assert poses.length(offset(30)[:3]) == pytest.approx(clip)
    assert [offset(force) for force in silent] == [None] * len(silent)


def test_per_chunk_hears_only_the_force_at_a_chunks_start(trained, profile):
    corrector, rng = load_corrector(trained("per-chunk"), profile), np.random.default_rng(0)
    window = rng.normal(0, 20, (corrector.window_length, 6))

    def residual(*windows):
        corrector.begin_chunk(np.tile(profile.home.pose, (50, 1)))
        return [corrector.correct(each, 7 + step) for step, each in enumerate(windows)][-1]

    later = np.vstack([window[:-7], np.zeros((7, 6))])
    assert np.array_equal(residual(window, window), residual(later, 0 * window))
    assert not np.allclose(residual(window, window), residual(0 * window, window))


def test_corrector_only_is_its_own_backbone_and_aims_at_the_demonstrations_mean_press(trained, episodes, profile):
    folder, observation = trained("corrector-only"), episodes[0].sensors.observe(episodes[0].start, "")
    fixed = FixedTarget(folder, profile)
    assert_allclose(fixed.predict([observation])[0, 0, :3], profile.home.position, atol=0.001)
    assert_allclose(fixed.predict([observation], Progress(done=999))[0, 0, :3], [0.5, 0, 0.105], atol=0.025)
    assert describe_graph("fr3_demo", str(folder), [folder]).nodes["backbone"][-1] == f"--checkpoint={folder}"
    with pytest.raises(UserError, match="give it as the backbone too"):
        describe_graph("fr3_demo", str(episodes[0].path), [folder])
    with pytest.raises(UserError, match="different methods and the same backbone"):
        describe_graph("fr3_demo", "remote", [folder, trained("dual-rate")])


def test_weights_of_another_method_or_a_newer_method_are_refused(trained, profile, tmp_path):
    (tmp_path / "corrector.safetensors").write_bytes((trained("per-chunk") / "corrector.safetensors").read_bytes())
    description = read_description(trained("dual-rate"), profile).model_dump(mode="json")
    for method, message in (("dual-rate", "does not fit"), ("force-servo", "does not fit"), ("new", "upgrade")):
        (tmp_path / DESCRIPTION).write_text(json.dumps(description | {"method": method, "settings": {}}))
        with pytest.raises(UserError, match=message):
            load_corrector(tmp_path, profile)


def test_an_option_that_cannot_apply_is_refused_before_training(folder, tmp_path, monkeypatch):
    with pytest.raises(UserError, match="force-servo has no setting 'step_index'; its settings are gain_per_s, "):
        here("train", folder, "--step-index", "--out", tmp_path / "out")
    for text, message in (
        ("gain_per_s=fast", "valid number"),
        ("gain_per_s=-1", "greater than 0"),
        ("x", "NAME=VALUE"),
    ):
        with pytest.raises(UserError, match=message):
            here("train", folder, "--set", text, "--out", tmp_path / "out")
    monkeypatch.setitem(sys.modules, "wandb", None)
    with pytest.raises(UserError, match="pip install wandb"):
        train(folder, tmp_path / "out", wandb="touch")
    assert not list(tmp_path.iterdir())


def test_a_methods_settings_are_stored_in_its_checkpoint_and_decide_how_it_runs(folder, profile, tmp_path):
    here("train", folder, "--method", "Dual-Rate", "--steps", 300, "--set", "clip_m = 0.001", "--out", tmp_path / "c")
    stored = json.loads((tmp_path / "c" / DESCRIPTION).read_text())
    assert stored["settings"] == {"alpha": 0.3, "clip_m": 0.001, "min_force_ratio": 1.0, "max_force_ratio": 1.25}
    sample = SensorSample(0.002, np.array([0, 0, 30.0, 0, 0, 0]), profile.home.pose, profile.home.pose)
    assert poses.length(load_corrector(tmp_path / "c", profile).refine(sample)[:3]) == pytest.approx(0.001)


def test_weights_that_are_not_finite_are_refused(trained, profile, tmp_path):
    copy = shutil.copytree(trained("dual-rate"), tmp_path / "copy")
    safetensors.numpy.save_file(read_weights(copy) | {"1.bias": np.full(64, np.nan, np.float32)}, copy / WEIGHTS)
    with pytest.raises(UserError, match=r"1\.bias in .* holds NaN"):
        load_corrector(copy, profile)


def test_curves_go_to_weights_and_biases_on_request(folder, tmp_path, monkeypatch):
    pytest.importorskip("wandb", reason="wandb is an optional extra")
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_DIR", str(tmp_path))
    train(folder, tmp_path / "out", find_method("dual-rate"), steps=60, wandb="touch")
    (log,) = tmp_path.glob("wandb/offline-run-*/*.wandb")
    assert b"validation_loss" in log.read_bytes()


def test_the_page_shows_the_guards_clipping_and_replays_a_corrector_as_it_ran(
    trained, demonstrations, episodes, profile, tmp_path
):
    folder, bag, page = trained("force-servo"), tmp_path / "<b>trial", tmp_path / "page.html"
    corrector, slow = load_corrector(folder, profile), changed(profile, limits={"speed": 0.05})
    roll_out(slow, demonstrations[8].seed, Lookup(episodes[8], profile), corrector, bag)
    curves = episode_curves(read_episode(bag, profile), profile, {"again": corrector})
    recorded, again = curves.corrections.values()
    assert np.nanmax(abs(recorded)) > 0.02
    assert np.nanmax(abs(again - recorded)) < 0.002
    assert curves.clipping[curves.time < 1.5].max() > 0.005
    assert episode_curves(episodes[8], profile, {}).clipping[:30].max() < 1e-6

    options = ("--page", page, "--corrector", trained("dual-rate"), "--demonstrations", demonstrations[0].path)
    assert json.loads(here("inspect", bag, "--json", *options))["labels"]["method"] == "force-servo"
    text = page.read_text()
    assert (text.count("data:image/svg+xml"), "<b>" in text, "The guard held the target back" in text) == (
        3,
        False,
        True,
    )
    page.write_text("mine")
    with pytest.raises(UserError, match="no page of `inspect`"):
        here("inspect", bag, "--page", page)
