"""The release under an admittance controller, which moves the tool at a speed in proportion to pull plus wrench."""

from vt_bridge_ros.core.arrays import Configuration, Vector3, zeros
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.geometry.poses import clip_norm, length
from vt_bridge_ros.core.guard.contact import wrench_magnitude
from vt_bridge_ros.core.guard.feedback import Feedback
from vt_bridge_ros.core.guard.release.anchors import RetracingAnchor, YieldingAnchor, translated
from vt_bridge_ros.core.guard.release.base import Release
from vt_bridge_ros.core.robot.spaces import Space

# The final target draws the tool away with this force.
CLEARANCE_N = 1.0
# The controller lags by 0.7 s at 900 N/m. So a boost adds this pull for each metre that the tool has yet to go.
BOOST_N_M = 4500.0
# The limit on the boost plus the force that drives the tool back without it.
MAX_DRIVE_N = 115.0
# The tool has reached a retracing anchor when it is this close.
ARRIVAL_TOLERANCE_M = 0.0002
# An old wrench and the pull that cancels it fade together at this rate.
FADE_N_S = 20.0
# If that moves the tool off its anchor, this much of the wrench is restored.
RESTORED_N = 4.0
# A lighter wrench fades as if it were this large, which avoids a division by zero.
MIN_FADED_N = 1.0


class AdmittanceRelease(Release):
    """Steps the target to the anchor at once, which the controller's damping makes harmless, and adds a boost.

    With an old wrench the controller is rigid. The target then also cancels that wrench, and both fade to zero.
    """

    def __init__(self, profile: Profile, space: Space, feedback: Feedback, previous: Release | None) -> None:
        weight_probe = previous.weight_probe if previous else None
        super().__init__(profile, space, feedback, weight_probe, clearance_force=CLEARANCE_N, rigid=True)
        self._fades_wrench = feedback.has_pose and not feedback.has_wrench

    @property
    def is_done(self) -> bool:
        if self._fades_wrench and self.wrench_scale > 0:
            return False
        return super().is_done

    def step(self, feedback: Feedback, duration: float, *, in_handover: bool) -> Configuration:
        if isinstance(self._anchor, YieldingAnchor):
            self._anchor.update(feedback, duration, in_handover=in_handover)
            return self._yielding_target(self._anchor, feedback)
        had_arrived = self._has_arrived
        target = self._retracing_target(self._anchor, feedback)
        if self._fades_wrench:
            self._fade_wrench(feedback, duration, had_arrived=had_arrived)
        return target

    def _yielding_target(self, anchor: YieldingAnchor, feedback: Feedback) -> Configuration:
        """Return the final target, boosted toward where the force began. If yielding has ended, hold the tool still."""
        contact = feedback.contact
        to_go = zeros(3)
        if anchor.is_yielding:
            target = self._final_target()
            if contact.deflection @ anchor.away[:3] > 0 and not anchor.weight.any():
                to_go = contact.deflection
        else:
            target = self._space.balancing_target(contact.wrench, feedback.configuration)
        return self._boosted(target, to_go, self.measured_load, feedback)

    def _retracing_target(self, anchor: RetracingAnchor, feedback: Feedback) -> Configuration:
        """Return the target that holds the tool at the anchor against the wrench that is fed, boosted toward there."""
        space = self._space
        wrench = anchor.weight if feedback.has_wrench else self.wrench_scale * feedback.contact.wrench
        target = space.balancing_target(wrench, anchor.configuration)
        to_go = zeros(3)
        if feedback.has_pose:
            to_go = space.pose(anchor.configuration)[:3] - space.pose(feedback.configuration)[:3]
        distance = length(to_go)
        self._has_arrived = distance < ARRIVAL_TOLERANCE_M
        return self._boosted(target, to_go, self._profile.controller.stiffness * distance, feedback)

    def _boosted(self, target: Configuration, to_go: Vector3, drive: float, feedback: Feedback) -> Configuration:
        """Shift a target so that it adds a pull of BOOST_N_M * to_go, unless the tool is too fast.

        `to_go` is the translation that the tool has yet to make. `drive` is the force that already moves it, in N.
        """
        if feedback.speed > self._profile.limits.release_speed:
            return target
        boost = clip_norm(BOOST_N_M * to_go, max(MAX_DRIVE_N - drive, 0))
        return translated(self._space, target, boost / self._profile.controller.stiffness)

    def _fade_wrench(self, feedback: Feedback, duration: float, *, had_arrived: bool) -> None:
        """Lower `wrench_scale` while the tool stays at the anchor, and raise it again if the tool leaves.

        It falls slowly, since a controller that receives no targets keeps its pull, and would drive into the contact.
        """
        load = max(wrench_magnitude(feedback.contact.wrench), MIN_FADED_N)
        if self._has_arrived:
            self.wrench_scale = max(self.wrench_scale - FADE_N_S * duration / load, 0)
        elif had_arrived:
            self.wrench_scale = min(self.wrench_scale + RESTORED_N / load, 1)
