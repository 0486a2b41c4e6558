"""The release under an impedance controller, which pulls the tool toward its target like a spring."""

import math

from vt_bridge_ros.core.arrays import Configuration
from vt_bridge_ros.core.config.profile import JOINT, Profile
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.guard.contact import wrench_magnitude
from vt_bridge_ros.core.guard.feedback import STILL_M_S, Feedback
from vt_bridge_ros.core.guard.release.anchors import LIGHT_LOAD_N, RELEASED_N, YieldingAnchor, unit_load
from vt_bridge_ros.core.guard.release.base import MAX_CLEARANCE_M, Release
from vt_bridge_ros.core.robot.spaces import Space

# The final target draws the tool away with this force, which has to overcome the joints' friction.
CLEARANCE_N = 2.5
# The pull falls at this rate while the tool is still.
UNLOADING_N_S = 280.0
# That rate falls linearly with the tool's speed, to zero at this multiple of `limits.release_speed`.
ZERO_RATE_SPEED_FACTOR = 1.2
# In open loop the pull falls faster, if the target would otherwise be slower than this.
MIN_OPEN_LOOP_TARGET_SPEED_M_S = 0.4
# Joint dampers hold the tool back more. So once it backs off, the pull regulates its speed at this rate.
JOINT_SPACE_UNLOADING_N_S = 500.0
# The pull stays within this of the measured force. Such a step is harmless if the controller applies it only later.
MAX_IMBALANCE_N = 18.0
# That bound is lifted for a responding tool under this fraction of `limits.release_speed`.
SLOW_FRACTION = 0.7
# A tool that backs off this fast shows that its controller receives the targets, which is trusted for this long.
RESPONSE_SPEED_M_S = 0.02
RESPONSE_VALID_S = 0.25
_TINY_N = 1e-9


class ImpedanceRelease(Release):
    """Unloads the controller's spring gradually, since a step of the target would fling the tool back.

    The target is the final target plus (remaining pull / initial pull) times the offset that it had at the start.
    The pull is also a second estimate of the force, so this release notices a wrench of the wrong sign, and negates it.
    """

    def __init__(
        self, profile: Profile, space: Space, target: Configuration, feedback: Feedback, previous: Release | None
    ) -> None:
        self._target = target
        self._is_sign_flipped = False
        weight_probe = None
        sign_is_wrong = False
        if isinstance(previous, ImpedanceRelease):
            self._is_sign_flipped = previous._is_sign_flipped
            weight_probe = previous.weight_probe
            sign_is_wrong = previous._motion_shows_wrong_sign
        if sign_is_wrong or _pull_shows_wrong_sign(space, target, self._sign_corrected(feedback), RELEASED_N):
            self._is_sign_flipped = not self._is_sign_flipped
            weight_probe = None
        feedback = self._sign_corrected(feedback)
        super().__init__(profile, space, feedback, weight_probe, clearance_force=CLEARANCE_N, rigid=False)

        self._is_joint_space = profile.action_space == JOINT
        self._since_response_s = math.inf
        # The spring that is to be unloaded: its extension, its force in N, and its stiffness in N/m.
        final = self._final_target()
        self._initial_offset = space.difference(target, final)
        self._initial_pull = max(wrench_magnitude(space.spring_wrench(target, final)), _TINY_N)
        self._remaining_pull = self._initial_pull
        distance = max(length(space.pose(target)[:3] - space.pose(final)[:3]), MAX_CLEARANCE_M)
        self._stiffness = self._initial_pull / distance

    @property
    def is_done(self) -> bool:
        if self._remaining_pull > 0:
            return False
        return super().is_done

    @property
    def has_responded(self) -> bool:
        return self._since_response_s < math.inf

    def is_valid_for(self, feedback: Feedback) -> bool:
        """Whether this release can go on: the same measurements are available, and the wrench's sign seems right."""
        if not super().is_valid_for(feedback) or self._motion_shows_wrong_sign:
            return False
        # In joint space the pull may be reversed on purpose, and then says nothing of the sign.
        if self.is_closed_loop and self._remaining_pull >= 0:
            return not _pull_shows_wrong_sign(self._space, self._target, self._sign_corrected(feedback), LIGHT_LOAD_N)
        return True

    def step(self, feedback: Feedback, duration: float, *, in_handover: bool) -> Configuration:
        feedback = self._sign_corrected(feedback)
        if isinstance(self._anchor, YieldingAnchor):
            self._anchor.update(feedback, duration, in_handover=in_handover)
        elif feedback.has_pose:
            self._has_arrived = not self._anchor.follow_rotation(feedback)

        if feedback.twist @ self._anchor.away > RESPONSE_SPEED_M_S:
            self._since_response_s = 0.0
        else:
            self._since_response_s += duration
        self._remaining_pull = self._next_pull(feedback, duration, in_handover=in_handover)

        has_stopped = self._remaining_pull == 0 and feedback.has_pose and feedback.speed < STILL_M_S
        if has_stopped and not self.is_closed_loop and not in_handover:
            self._move_anchor_to_held_tool(feedback)
        offset = self._initial_offset * (self._remaining_pull / self._initial_pull)
        self._target = self._space.normalised(self._space.displace(self._final_target(), offset))
        return self._target

    @property
    def _is_responding(self) -> bool:
        return self._since_response_s < RESPONSE_VALID_S

    @property
    def _motion_shows_wrong_sign(self) -> bool:
        """Whether the tool's motion shows a wrong sign, under a load too light for the pull to show it."""
        return not self._is_sign_flipped and isinstance(self._anchor, YieldingAnchor) and self._anchor.shows_wrong_sign

    def _sign_corrected(self, feedback: Feedback) -> Feedback:
        if not self._is_sign_flipped:
            return feedback
        return feedback._replace(contact=feedback.contact._replace(wrench=-feedback.contact.wrench))

    def _next_pull(self, feedback: Feedback, duration: float, *, in_handover: bool) -> float:
        """Return the pull that remains after `duration` seconds, in N. In joint space it may be negative."""
        if self._must_pause(feedback, in_handover=in_handover):
            pull = self._remaining_pull
        else:
            pull = max(self._remaining_pull - self._unloading_rate(feedback) * duration, 0)
        if not self.is_closed_loop:
            return pull
        load = self.measured_load
        if self._is_joint_space and self._is_responding:
            speed_error = 1 - feedback.speed / self._profile.limits.release_speed
            pull = self._remaining_pull - JOINT_SPACE_UNLOADING_N_S * speed_error * duration
            pull = min(max(pull, -load / 2), self._initial_pull)
        # A pull beyond the load only presses harder, so that part goes at once.
        return min(pull, load + self._clearance_force)

    def _unloading_rate(self, feedback: Feedback) -> float:
        """Return how fast the pull may fall, in N/s."""
        release_speed = self._profile.limits.release_speed
        if not feedback.has_pose:
            # The tool's speed is unknown, so the target itself keeps to the limit.
            return release_speed * self._stiffness
        rate = UNLOADING_N_S
        if not self.is_closed_loop:
            rate = max(rate, MIN_OPEN_LOOP_TARGET_SPEED_M_S * self._stiffness)
        return rate * max(1 - feedback.speed / (ZERO_RATE_SPEED_FACTOR * release_speed), 0)

    def _must_pause(self, feedback: Feedback, *, in_handover: bool) -> bool:
        """Whether the target is so far ahead that it would jerk the tool if the controller applied it only later."""
        # An old wrench says nothing of a tool that may be on its way out.
        if not self.is_closed_loop and (self.has_responded or not in_handover):
            return False
        # A well damped arm needs more imbalance to get going.
        if self._is_responding and feedback.speed < SLOW_FRACTION * self._profile.limits.release_speed:
            return False
        imbalance = self._space.spring_wrench(self._target, feedback.configuration) + feedback.contact.wrench
        return bool(imbalance[:3] @ self._anchor.away[:3] > MAX_IMBALANCE_N)

    def _move_anchor_to_held_tool(self, feedback: Feedback) -> None:
        """Move the anchor to a tool that has stopped short of it under load, as where a socket holds its plug.

        Without a wrench, the pull is the only measure of that load.
        """
        pull = self._space.spring_wrench(self._final_target(), feedback.configuration) + self.weight
        if wrench_magnitude(pull) > self._clearance_force + RELEASED_N:
            self._anchor.configuration = feedback.configuration
            self._anchor.away = unit_load(-pull)


def _pull_shows_wrong_sign(space: Space, target: Configuration, feedback: Feedback, threshold: float) -> bool:
    """Whether a wrench W above `threshold` newtons equals the pull P instead of cancelling it: |P - W| < |W| / 2."""
    wrench = feedback.contact.wrench
    size = wrench_magnitude(wrench)
    if size <= threshold:
        return False
    return wrench_magnitude(space.spring_wrench(target, feedback.configuration) - wrench) < size / 2
