"""Resuming after the robot or the guard has dropped out during a motion."""

from vt_bridge_ros.core.arrays import Configuration, zeros
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.guard.contact import Contact, possible_weight
from vt_bridge_ros.core.guard.feedback import Feedback
from vt_bridge_ros.core.guard.release import MAX_CLEARANCE_M
from vt_bridge_ros.core.robot.spaces import space_of
from vt_bridge_ros.core.units import Now, nanoseconds

# Once a new guard has the pose, it waits this long for the wrench.
WRENCH_DISCOVERY_NS = nanoseconds(0.5)
# An arm that has moved further during an outage is no longer in the contact that the guard remembers.
SAME_CONTACT_TOLERANCE_M = 0.008
_TINY_M2 = 1e-12


class Outage:
    """Decides when, and from which state, the release begins after an outage, in which the arm may have been moved.

    `new_guard` says that the guard was lost and replaced. Otherwise the robot has halted.
    """

    def __init__(self, *, new_guard: bool) -> None:
        self.new_guard = new_guard
        self._pose_returned_at: int | None = None
        self._is_over = False

    def prolong(self) -> None:
        """Note that the robot is still halted, or has halted again."""
        self._pose_returned_at = None
        self._is_over = False

    def end_if_over(self, feedback: Feedback, now: Now) -> bool:
        """Return True once, at the tick at which the release can begin."""
        if self._is_over or not feedback.has_pose:
            return False
        if self._pose_returned_at is None:
            self._pose_returned_at = now.steady
        # A robot that has restarted may be letting a weight drop, so only a new guard waits for the wrench.
        has_waited = now.steady - self._pose_returned_at > WRENCH_DISCOVERY_NS
        self._is_over = feedback.has_wrench or not self.new_guard or has_waited
        return self._is_over

    def starting_point(
        self, profile: Profile, last_target: Configuration | None, feedback: Feedback
    ) -> tuple[Configuration, Contact]:
        """Return the target that the controller presumably has, and the contact that the tool is presumably in."""
        space = space_of(profile)
        measured = feedback.configuration
        contact = feedback.contact
        if feedback.has_wrench:
            return space.balancing_target(contact.wrench, measured), contact

        position = space.pose(measured)[:3]
        contact_position = space.pose(contact.configuration)[:3]
        weight = possible_weight(contact.wrench)
        # A release may have undone part of the deflection before the outage. Only the rest of the motion counts.
        deflection = contact.deflection
        moved = position - contact_position
        undone_fraction = min(max(float(moved @ deflection), 0) / max(float(deflection @ deflection), _TINY_M2), 1)
        if length(moved - undone_fraction * deflection) > SAME_CONTACT_TOLERANCE_M:
            contact = Contact(measured, weight, zeros(3))
        if self.new_guard and last_target is not None:
            # The lost guard's last target holds, unless the arm has since moved away from it.
            target_position = space.pose(last_target)[:3]
            if length(target_position - position) < length(target_position - contact_position) + MAX_CLEARANCE_M:
                return last_target, contact
        return space.balancing_target(weight, measured), contact
