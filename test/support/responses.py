"""The controllers' responses to a step, a stiff contact and a restart: one script for the real ones and the mocks.

A response is a table with a row every 10 ms: the phase, the fingertip's position in mm, and its true force in N.
"""

import csv
from pathlib import Path

import numpy as np

from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.robot.spaces import space_of
from vt_bridge_ros.core.units import nanoseconds

RECORDED = Path(__file__).parents[1] / "sim" / "responses"
# The robot, the profiles after it, and the delay that is added to the controller's loop.
CASES = {
    "crisp": ("fr3", [], {}),
    "crisp_delayed": ("fr3", [], {"command_delay": 0.008}),
    "crisp_joint": ("fr3", ["joint_space"], {}),
    "crisp_joint_delayed": ("fr3", ["joint_space"], {"command_delay": 0.008}),
    "fzi": ("ur5e", [], {}),
    "fzi_delayed": ("ur5e", [], {"wrench_delay": 0.008}),
}
COLUMNS = ("phase", "x_mm", "y_mm", "z_mm", "force_n")
ROW_PERIOD = nanoseconds(0.01)
STEP = np.array([0.004, 0.008, 0.0, 0.02, 0.0, 0.02])
PRESS_SPEED_M_S = 0.05
# The plate is 30 mm below. Joint springs are stiffer than Cartesian ones.
PRESS_DEPTHS_M = {"cartesian": 0.07, "joint": 0.045}


def respond(robot, profile):
    """`robot` has `tick`, which gives the next truth, and `send`, `stop` and `restart`."""
    space, home, rows = space_of(profile), profile.home.pose, []
    start = robot.configuration()

    def run(phase, duration, offset=None, truth=None):
        truth = truth or robot.tick()
        began = due = truth.time
        while (elapsed := (truth.time - began) / 1e9) < duration:
            if offset:
                robot.send(space.inverse_kinematics(poses.displace(home, offset(elapsed)), start))
            while phase and due <= truth.time:
                rows.append((phase, *(1000 * truth.position).round(2), round(truth.force, 2)))
                due += ROW_PERIOD
            truth = robot.tick()
        return truth

    depth = PRESS_DEPTHS_M[profile.action_space]
    run("step", 2.5, lambda _: STEP)
    run("contact", 4, lambda elapsed: STEP - min(PRESS_SPEED_M_S * elapsed, depth) * np.eye(6)[2])
    robot.stop()
    truth = run("stop", 1)
    held, deadline = truth.force, truth.time + nanoseconds(20)
    robot.restart()
    # A real restart takes its time, so the phase begins when the force gives way.
    while truth.force > held - 2:
        truth = robot.tick()
        assert truth.time < deadline, "the controller never came back"
    run("restart", 1, truth=truth)
    return rows


def write(rows, path):
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([COLUMNS, *rows])


def read(case):
    with (RECORDED / f"{case}.csv").open(newline="") as file:
        return [(phase, *map(float, numbers)) for phase, *numbers in list(csv.reader(file))[1:]]


def phase_of(rows, phase):
    return np.array([row[1:] for row in rows if row[0] == phase])


def deviation(rows, recorded, phase):
    """The largest distance in mm and difference in N. Real messages take their time, so a row may be three off."""
    ours, theirs = phase_of(rows, phase), phase_of(recorded, phase)
    count = min(len(ours), len(theirs))
    shifts = np.stack([theirs[np.clip(np.arange(count) + shift, 0, count - 1)] for shift in range(-3, 4)])
    outside = ours[:count] - np.clip(ours[:count], shifts.min(0), shifts.max(0))
    return np.linalg.norm(outside[:, :3], axis=1).max(), np.abs(outside[:, 3]).max()


def assert_alike(rows, recorded):
    for phase in ("step", "contact", "stop", "restart"):
        distance, force = deviation(rows, recorded, phase)
        print(f"{phase}: {distance:.2f} mm, {force:.2f} N")
        assert distance < 0.5, phase
        assert force < 2.0, phase


def assert_settled(rows):
    """In the last half second of the step and of the contact."""
    assert np.abs(np.diff(phase_of(rows, "step")[-50:, :3], axis=0)).max() < 0.03
    pressing = phase_of(rows, "contact")[-50:, 3]
    assert pressing.min() > 15
    assert np.ptp(pressing) < 1.0
