"""Teleoperation of the mock arms by simulated leaders."""

from collections import deque

import numpy as np
import pytest
from support.driving import for_seconds, force, run
from support.profiles import changed

from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.messages import TELEOP, Command, FollowRequest
from vt_bridge_ros.core.robot.spaces import kinematics_of
from vt_bridge_ros.core.teleop import Teleoperation
from vt_bridge_ros.sim.rig import Rig
from vt_bridge_ros.system.profiles import load_profile

POSE_LEADER = {"leader": "pose", "topic": "/leader", "run_button": 0}


class Station(Rig):
    """A rig with the teleoperation node's control step as its source. `hand` works the leader before each step."""

    def __init__(self, profile):
        super().__init__(profile, 3)
        self.teleop = Teleoperation(profile, profile.teleop)
        self.output = None
        self.hand = lambda: None
        self.settle()
        self.guard.follow(FollowRequest("episode", TELEOP), self.now)

    def source(self):
        self.hand()
        self.output = self.teleop.step(
            self.now.steady, self.guard.target, self.guard.inputs.wrench(self.guard.status.bias)
        )
        if self.output is None:
            return None
        return Command(self.now.ros, "", self.output.target, self.output.gripper)

    def work(self, duration, hand):
        """Teleoperate for this many seconds, and return the offset by which the tool moved."""
        self.hand = hand
        before = self.simulator.world.pose
        run(self, for_seconds(self, duration), self.source)
        return poses.difference(self.simulator.world.pose, before)


def shipped(tmp_path, *names):
    """Return a profile that extends these shipped ones."""
    (tmp_path / "lab.yaml").write_text(f"extends: [{', '.join(names)}]\nsim: {{image_rate: 0.001}}\n")
    return load_profile(str(tmp_path / "lab.yaml"))


@pytest.mark.parametrize(
    ("robot", "device", "axis"), [("fr3_joint_demo", "gamepad", 1), ("ur5e_demo", "spacemouse", 0)]
)
def test_a_stick_moves_the_arm_only_while_the_run_button_is_held(tmp_path, robot, device, axis):
    profile = shipped(tmp_path, robot, device)
    with Station(profile) as station:

        def stick(*pressed):
            buttons = [index in pressed for index in range(max(pressed, default=-1) + 1)]
            return lambda: station.teleop.on_joy(np.eye(6)[axis], buttons, station.now.steady)

        run_button = profile.teleop.run_button
        gripper = profile.teleop.gripper_button
        assert np.abs(station.work(0.3, stick(gripper))).max() < 0.001
        assert station.guard.gripper_width is None
        # A UR follows its target with a lag of 0.7 s.
        travel = {"fr3_joint_demo": 0.07, "ur5e_demo": 0.035}[robot]
        assert station.work(1, stick(run_button))[:3] == pytest.approx([travel, 0, 0], abs=0.015)
        sent = station.guard.target
        station.work(0.2, stick())
        assert station.guard.target == pytest.approx(sent, abs=1e-9)
        station.work(0.1, stick(run_button, gripper))
        assert station.guard.gripper_width == profile.limits.gripper_width
        station.work(0.35, lambda: None)
        assert "teleoperation input has been silent" in station.guard.status.reason


@pytest.mark.parametrize("robot", ["fr3_demo", "fr3_joint_demo"])
def test_gello_is_clutched_from_wherever_it_is_and_a_lunge_is_no_trip(tmp_path, robot):
    with Station(shipped(tmp_path, robot, "gello")) as station:
        angles = station.simulator.world.angles + np.array([0.0, 0, 0, 0, 0, 0, 1.0])

        def gello(turn, pedal, trigger=1.0):
            def hand():
                if station.now.ros % 40_000_000 == 0:
                    angles[0] += 0.04 * turn
                    station.teleop.on_joy([], [pedal], station.now.steady)
                    station.teleop.on_leader(angles.copy(), station.now.steady)
                    station.teleop.on_trigger(trigger)

            return hand

        assert np.abs(station.work(0.3, gello(0, 1))).max() < 1e-4
        assert station.guard.gripper_width is None
        moved = station.work(1, gello(0.1, 1)) + station.work(0.6, gello(0, 1, trigger=0.5))
        assert moved[[1, 5]] == pytest.approx([0.05, 0.1], rel=0.1)
        assert station.guard.gripper_width == 0.04
        assert np.abs(station.work(0.5, gello(-0.2, 0))).max() < 0.003
        assert station.work(0.2, gello(20, 1))[1] < 0.03
        assert station.guard.status.reason == ""


def lean_on_the_table(profile, mass, grip, **settings):
    """A hand pushes a leader down until the follower leans on the table, with 20 ms of delay each way.

    The leader has this mass, and `grip` is the hand's stiffness and damping. Return the last half second's contact
    forces and feedback forces, and the guard's reason for a trip.
    """
    home = {"position": [0.4, 0.15, profile.home.position[2] - 0.25]}
    profile = changed(profile, home=home, limits={"workspace_min": [0.3, -0.25, -0.1]}, teleop=POSE_LEADER | settings)
    period = 1 / profile.state_rate
    delay = round(0.02 * profile.state_rate)
    stiffness, damping = grip
    # The table is 3 cm down, and the hand leans on the leader with this force beyond that.
    lean_force = 2.5 if profile.action_space == "cartesian" else 0.4
    lowest = -0.03 - lean_force / stiffness
    height = 0.0
    speed = 0.0
    outward = deque([0.0] * delay)
    back = deque([0.0] * delay)
    forces = []
    felt = []
    with Station(profile) as station:

        def hand():
            nonlocal height, speed
            back.append(station.output.feedback[2] if station.output else 0.0)
            felt.append(back.popleft())
            wanted = max(-0.04 * period * len(felt), lowest)
            speed += period * (stiffness * (wanted - height) - damping * speed + felt[-1]) / mass
            height += period * speed
            outward.append(height)
            station.teleop.on_joy([], [1], station.now.steady)
            station.teleop.on_leader(np.array([0, 0, outward.popleft(), 0, 0, 0, 1]), station.now.steady)
            forces.append(force(station))

        station.work(5, hand)
        last = slice(-profile.state_rate // 2, None)
        return np.array(forces[last]), np.array(felt[last]), station.guard.status.reason


@pytest.mark.parametrize(("mass", "grip"), [(0.5, (50, 2)), (3.0, (200, 5))], ids=["light and loose", "heavy"])
def test_force_feedback_is_scaled_and_stable_under_20_ms_of_delay(each_robot, mass, grip):
    forces, felt, reason = lean_on_the_table(each_robot, mass, grip)
    assert reason == ""
    assert forces.min() > 8
    assert np.ptp(forces) < 1.5
    # Joint springs are stiffer at the tool than the Cartesian ones, and get less of the gain.
    min_ratio = {"cartesian": 0.09, "joint": 0.005}[each_robot.action_space]
    assert min_ratio < felt.mean() / forces.mean() < 0.11


def test_feedback_is_limited_and_reaches_a_jointed_leader_as_torques(tmp_path):
    profile = shipped(tmp_path, "fr3_demo", "gello")
    teleop = Teleoperation(profile, profile.teleop)
    angles = np.array([0.3, 0, 0, -2, 0, 2, 0])
    teleop.on_joy([], [1], 0)
    teleop.on_leader(angles, 0)
    outputs = [teleop.step(0, profile.home.pose, np.array([0, 0, newtons, 0, 0, 0])) for newtons in (0, 0.5, 99)]
    assert not outputs[1].feedback.any()
    assert outputs[2].feedback == pytest.approx(8 * kinematics_of(profile).jacobian(angles)[2])


@pytest.mark.parametrize(
    ("force", "held", "abandoned"), [(20, False, True), (20, True, False), (-20, False, False), (3, False, False)]
)
def test_only_a_press_that_nobody_attends_ends_the_episode(tmp_path, force, held, abandoned):
    profile = shipped(tmp_path, "fr3_demo", "gamepad")
    teleop = Teleoperation(profile, profile.teleop)
    wrench = force * np.eye(6)[2]
    teleop.on_joy(np.zeros(6), [held] * 11, 0)
    assert [teleop.is_abandoned(second * 10**9, wrench) for second in (0, 4, 6)] == [False, False, abandoned]
