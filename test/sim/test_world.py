"""The physics' contacts, recorded demonstrations, and the lockstep of simulated time."""

import numpy as np
import pytest
from support.profiles import changed

from vt_bridge_ros.data.episodes import read_episode
from vt_bridge_ros.data.labels import Outcome, read_labels
from vt_bridge_ros.evaluation.report.results import collect_rows
from vt_bridge_ros.sim.lockstep import Lockstep
from vt_bridge_ros.sim.rig import record_demonstration
from vt_bridge_ros.sim.simulator import Simulator


@pytest.fixture
def without_images(profile):
    return changed(profile, sim={"image_rate": 0.001})


def pressed(profile, depth):
    """Return a simulator whose controller has held its target this far below the pump's head, with no guard."""
    simulator = Simulator(profile)
    for height in [*np.linspace(0.27, 0.17 - depth, 700), *[0.17 - depth] * 300]:
        simulator.robot.controller.target = np.array([*simulator.task.top[:2], height, 1, 0, 0, 0])
        simulator.advance()
    return simulator


def test_contact_is_at_least_20_kn_per_m(without_images):
    simulator = pressed(without_images, 0.08)
    world = simulator.world
    sunk = simulator.task.top[2] - simulator.task.stroke - world.pose[2]
    assert world.wrench[2] / sunk > 20_000
    assert simulator.task.stroke == pytest.approx(0.02, abs=0.0005)
    assert not simulator.trial.strict, "strict needs the release too"


def test_the_operator_succeeds_within_the_guards_limits(demonstrations, profile):
    (row,), _ = collect_rows([demonstration.path for demonstration in demonstrations], profile)
    assert row.strict == (10, 10)
    assert 30 < min(row.peak_forces_n) < max(row.peak_forces_n) < 55


def test_the_same_seed_gives_the_same_bag(demonstrations, profile, tmp_path):
    first = demonstrations[0]
    assert record_demonstration(profile, first.seed, tmp_path / first.path.name) == Outcome.STRICT
    one, other = (read_episode(path, profile) for path in (first.path, tmp_path / first.path.name))
    assert np.array_equal(one.sensors.wrench.values, other.sensors.wrench.values)
    assert read_labels(first.path) == other.labels


def test_the_clock_waits_for_a_consumer_but_not_for_ever():
    lockstep = Lockstep(timeout=5)
    lockstep.allow("adapter", until=100)
    assert [lockstep.must_wait(now, wall) for now, wall in ((100, 0), (101, 1), (101, 5.9))] == [False, True, True]
    assert not lockstep.must_wait(101, 5.9, ignored=["adapter"])
    assert [lockstep.must_wait(101, wall) for wall in (10, 15, 15)] == [True, False, False]
    lockstep.allow("adapter", until=100)
    assert lockstep.must_wait(101, 16)
