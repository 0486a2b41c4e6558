"""A corrector in a control loop of your own, with no ROS and no MuJoCo.

    python own_loop.py admittance_corrector.py

The argument is a corrector's Python file, or the output of `vt-bridge train`. Replace the parts marked CHANGE.
"""

import sys

import numpy as np

from vt_bridge_ros import Runner, load_corrector, load_profile

# CHANGE: your robot's profile, which says in which axes and with which sign it reports the wrench.
profile = load_profile("fr3_demo")
PERIOD_S = 1 / profile.state_rate
TABLE_M = 0.2


class Arm:
    """CHANGE: your robot or simulator. This one is a damped spring that moves a tool up and down over a table."""

    def __init__(self) -> None:
        self.pose = profile.home.pose.copy()
        self.force_n = 0.0

    def wrench(self) -> list[float]:
        """As an FR3 reports it: the force by the robot, in the axes of a tool that points down."""
        return [0.0, 0.0, self.force_n, 0.0, 0.0, 0.0]

    def command(self, target: np.ndarray) -> None:
        self.force_n = 5000 * max(TABLE_M - self.pose[2], 0)
        spring_n = profile.controller.stiffness * (target[2] - self.pose[2])
        self.pose[2] += PERIOD_S * (spring_n + self.force_n) / 100


def policy(pose: np.ndarray) -> np.ndarray:
    """CHANGE: your policy. This one plans down to the table at 6 cm/s, and would only touch it."""
    plan = np.tile(pose, (profile.policy.horizon, 1))
    heights = pose[2] - 0.06 * np.arange(1, len(plan) + 1) / profile.policy.rate
    plan[:, 2] = np.maximum(heights, TABLE_M - 0.005)
    return plan


arm = Arm()
runner = Runner(profile, load_corrector(sys.argv[1], profile))
for time_s in np.arange(0, 5, PERIOD_S):
    # CHANGE: on a real arm, catch UserError here and stop the arm. It is raised on too much force, for one.
    target = runner.step(time_s, arm.pose, arm.wrench())
    arm.command(target.configuration)
    if runner.needs_chunk:
        runner.add_chunk(policy(arm.pose))
print(f"The tool presses with {arm.force_n:.1f} N.")
