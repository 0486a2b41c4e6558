from itertools import product

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.profiles import changed

from vt_bridge_ros.core.commands import TELEOP, Command
from vt_bridge_ros.data.episodes import read_episode
from vt_bridge_ros.data.labels import Outcome, read_labels
from vt_bridge_ros.evaluation.results import collect
from vt_bridge_ros.sim import fr3, franka
from vt_bridge_ros.sim.lockstep import Lockstep
from vt_bridge_ros.sim.rig import Rig, record_demonstration
from vt_bridge_ros.sim.simulator import Simulator
from vt_bridge_ros.sim.world import World
from vt_bridge_ros.wire import cdr

# Franka's published modified Denavit-Hartenberg parameters: a, d, alpha. The last row leads to the hand's centre point.
DH = [
    (0, 0.333, 0),
    (0, 0, -90),
    (0, 0.316, 90),
    (0.0825, 0, 90),
    (-0.0825, 0.384, -90),
    (0, 0, 90),
    (0.088, 0, 90),
    (0, 0.2104, 0),
]


@pytest.fixture
def blind(profile):
    return changed(profile, sim={"image_rate": 0.001})


def test_the_arm_has_the_fr3s_kinematics(profile):
    world, rng = World(profile, ""), np.random.default_rng(0)
    for _ in range(10):
        world.data.qpos[:] = angles = [rng.uniform(*link.limits) for link in fr3.LINKS]
        world.update()
        position, turn = np.zeros(3), Rotation.identity()
        for (a, d, alpha), angle in zip(DH, [*angles, -np.pi / 4], strict=True):
            turn *= Rotation.from_euler("x", alpha, degrees=True)
            position += turn.apply([a, 0, d])
            turn *= Rotation.from_euler("z", angle)
        assert world.pose[:3] == pytest.approx(position, abs=1e-9)
        assert (Rotation.from_quat(world.pose[3:]) * turn.inv()).magnitude() < 1e-9


def pressed(profile, depth):
    simulator = Simulator(profile)
    for height in [*np.linspace(0.27, 0.17 - depth, 700), *[0.17 - depth] * 300]:
        simulator.world.controller.target = np.array([*simulator.task.top[:2], height, 1, 0, 0, 0])
        published = dict(simulator.advance())
    return simulator, published


def test_pressing_down_reads_as_on_a_franka(blind):
    simulator, published = pressed(blind, 0.01)
    message = cdr.decode(franka.WRENCH_TOPIC.kind, published[franka.WRENCH_TOPIC])
    assert message.header.frame_id == "fr3_hand_tcp"
    # 10 mm at 900 N/m, positive along the tool axis, give or take bias and friction.
    assert message.wrench.force.z == pytest.approx(9, abs=3)
    assert (simulator.trial.loose > 0, simulator.trial.strict) == (True, 0)
    assert simulator.task.stroke < 0.0005


def test_contact_is_at_least_20_kn_per_m(blind):
    simulator, _ = pressed(blind, 0.08)
    world = simulator.world
    sunk = simulator.task.top[2] - simulator.task.stroke - world.pose[2]
    assert world.wrench[2] / sunk > 20_000
    assert simulator.task.stroke == pytest.approx(0.02, abs=0.0005)
    assert not simulator.trial.strict, "strict needs the release too"


def test_the_operator_succeeds_within_the_guards_limits(demonstrations, profile):
    (row,), _ = collect([each.path for each in demonstrations], profile)
    assert row.strict == (10, 10)
    assert 30 < min(row.peaks) < max(row.peaks) < 55


def test_the_same_seed_gives_the_same_bag(demonstrations, profile, tmp_path):
    first = demonstrations[0]
    assert record_demonstration(profile, first.seed, tmp_path / first.path.name) == Outcome.STRICT
    one, other = (read_episode(path, profile) for path in (first.path, tmp_path / first.path.name))
    assert np.array_equal(one.sensors.wrench.values, other.sensors.wrench.values)
    assert read_labels(first.path) == other.labels


def test_replaying_another_trials_demonstration_mostly_fails(demonstrations, blind):
    successes = []
    for each, other in product(demonstrations, (1, 101, 201)):
        episode = read_episode(each.path, blind, images=False)
        with Rig(blind, each.seed + other) as rig:
            rig.wait(0.3)
            rig.guard.follow("replay", TELEOP, "", rig.now)
            for target in episode.desired.values:
                rig.tick(lambda target=target, rig=rig: Command(rig.now.ros, "", target, None))
            successes.append(bool(rig.simulator.trial.strict))
    assert np.mean(successes) < 0.2


def test_the_clock_waits_for_a_consumer_but_not_for_ever():
    lockstep = Lockstep(patience=5)
    lockstep.allow("adapter", until=100)
    assert [lockstep.must_wait(now, wall) for now, wall in ((100, 0), (101, 1), (101, 5.9))] == [False, True, True]
    assert not lockstep.must_wait(101, 5.9, excused=["adapter"])
    assert [lockstep.must_wait(101, wall) for wall in (10, 15, 15)] == [True, False, False]
    lockstep.allow("adapter", until=100)
    assert lockstep.must_wait(101, 16)
