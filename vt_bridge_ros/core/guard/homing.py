"""The motion that takes the arm to the profile's home pose."""

import numpy as np

from vt_bridge_ros.core.arrays import Configuration
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.guard.contact import Contact
from vt_bridge_ros.core.guard.inputs import Inputs
from vt_bridge_ros.core.guard.motions import ShapedMotion
from vt_bridge_ros.core.units import Now, nanoseconds

HOMING_TIMEOUT_NS = nanoseconds(40.0)
# Within this distance of home there is nothing to back out of.
NEAR_HOME_M = 0.01
# The tool has backed out once it is this near the first waypoint, along its axis.
BACKED_OUT_TOLERANCE_M = 0.01
# Home is out of reach if inverse kinematics misses it by more. This is the norm of an offset, in m and rad.
REACH_TOLERANCE = 1e-3
# The target is at a waypoint if it is nearer. This is the norm of an offset too.
WAYPOINT_TOLERANCE = 1e-4
# A tool lags its target, a UR's by centimetres. So the target waits at each corner, and at home, until it is this slow.
CORNER_SPEED_M_S = 0.008
ARRIVAL_SPEED_M_S = 0.003
# An arm that swings is slow at each reversal, so at home it must stay slow for this long.
ARRIVAL_NS = nanoseconds(0.1)


class Homing(ShapedMotion):
    """Goes home by three waypoints: back out along the tool axis, rise to the height of home, then cross over."""

    def __init__(self, profile: Profile, inputs: Inputs, first_target: Configuration, now: Now) -> None:
        super().__init__(profile, inputs, now)
        space = self._space
        home = profile.home.pose
        # The pull of the first target carries what the arm holds.
        self._weight = -space.spring_wrench(first_target, inputs.configuration)[:3]

        backed_out = space.pose(first_target).copy()
        self._tool_axis = poses.tool_axis(backed_out)
        if length(backed_out[:3] - home[:3]) > NEAR_HOME_M:
            backed_out[:3] -= self.limits.back_out * self._tool_axis
        backed_out[:3] = np.clip(backed_out[:3], self.limits.workspace_min, self.limits.workspace_max)
        self._backed_out_position = backed_out[:3]
        raised = backed_out.copy()
        raised[2] = max(backed_out[2], home[2])

        self._waypoints = [
            space.inverse_kinematics(backed_out, first_target),
            space.inverse_kinematics(raised, first_target),
            space.inverse_kinematics(home),
        ]
        if length(poses.difference(space.pose(self._waypoints[-1]), home)) > REACH_TOLERANCE:
            raise UserError("the arm cannot reach the profile's home; move home closer to the base")
        self._waypoint_index = 0
        self._moved_at = now.steady

    def problem(self, target: Configuration, contact: Contact, now: Now) -> str:
        if now.steady - self._started_at > HOMING_TIMEOUT_NS:
            return "the way home takes too long; check the arm"
        force = contact.wrench[:3] - self._weight
        target_backs_out = self._waypoint_index == 0
        # A tool that is held lags its target, so it backs out for longer than the target does.
        tool_depth = (self._inputs.pose[:3] - self._backed_out_position) @ self._tool_axis
        if target_backs_out or tool_depth > BACKED_OUT_TOLERANCE_M:
            resistance = max(float(force @ self._tool_axis), 0)
            if resistance > self.limits.back_out_force:
                return "backing out takes more than limits.back_out_force; free the tool with `vt-bridge arm guide`"
            force = force - resistance * self._tool_axis
        if not target_backs_out and length(force) > self.limits.homing_force:
            return "the way home is blocked; clear it"
        return super().problem(target, contact, now)

    def is_over(self, now: Now) -> bool:
        return self._is_on_last_leg and now.steady - self._moved_at > ARRIVAL_NS

    @property
    def _is_on_last_leg(self) -> bool:
        return self._waypoint_index == len(self._waypoints) - 1

    def _goal(self, target: Configuration, now: Now) -> Configuration:
        speed = length(self._inputs.twist[:3])
        waypoint = self._waypoints[self._waypoint_index]
        is_at_waypoint = length(self._space.difference(waypoint, target)) < WAYPOINT_TOLERANCE
        if not is_at_waypoint or speed > ARRIVAL_SPEED_M_S:
            self._moved_at = now.steady
        if is_at_waypoint and not self._is_on_last_leg and speed <= CORNER_SPEED_M_S:
            self._waypoint_index += 1
            self._moved_at = now.steady
        return self._waypoints[self._waypoint_index]
