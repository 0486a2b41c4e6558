"""What the releases under both kinds of controller share: the anchor, and the target at which they end."""

from abc import ABC, abstractmethod

from vt_bridge_ros.core.arrays import Configuration, Wrench
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.guard.contact import wrench_magnitude
from vt_bridge_ros.core.guard.feedback import Feedback
from vt_bridge_ros.core.guard.release.anchors import RetracingAnchor, YieldingAnchor
from vt_bridge_ros.core.guard.release.weight import WeightProbe
from vt_bridge_ros.core.robot.spaces import Space

# The final target lies at most this far beyond the anchor.
MAX_CLEARANCE_M = 0.003


class Release(ABC):
    """Makes the targets that bring the tool to its anchor, for as long as the same measurements are available.

    With both pose and wrench it `is_closed_loop`, and its anchor yields. Otherwise its anchor retraces.
    """

    def __init__(
        self,
        profile: Profile,
        space: Space,
        feedback: Feedback,
        weight_probe: WeightProbe | None,
        *,
        clearance_force: float,
        rigid: bool,
    ) -> None:
        """Choose the anchor.

        `weight_probe` is that of an earlier release, since each new probe would let a weight sink a little further.
        The final target draws the tool out of the contact with `clearance_force`, in N. `rigid` says that the arm
        yields to nothing without a wrench.
        """
        self.is_closed_loop = feedback.is_complete
        self.weight_probe = weight_probe
        # The fraction of the last trusted wrench that an admittance controller is to be fed.
        self.wrench_scale = 1.0
        self._profile = profile
        self._space = space
        self._has_pose = feedback.has_pose
        self._has_wrench = feedback.has_wrench
        self._clearance_force = min(clearance_force, MAX_CLEARANCE_M * profile.controller.stiffness)
        # Whether the tool has reached a retracing anchor, as far as is known.
        self._has_arrived = True
        self._anchor: YieldingAnchor | RetracingAnchor
        if self.is_closed_loop:
            if self.weight_probe is None:
                self.weight_probe = WeightProbe(feedback.contact.wrench, space.pose(feedback.configuration)[2])
            self._anchor = YieldingAnchor(space, feedback, profile.limits.retreat, self.weight_probe)
        else:
            self._anchor = RetracingAnchor(space, feedback, profile.limits.retreat, rigid=rigid)

    @property
    def weight(self) -> Wrench:
        """The wrench of what the arm carries."""
        return self._anchor.weight

    @property
    def is_done(self) -> bool:
        return self._anchor.is_done if isinstance(self._anchor, YieldingAnchor) else self._has_arrived

    @property
    def measured_load(self) -> float:
        """The magnitude of the measured wrench less the weight, in N. It is zero in open loop."""
        return wrench_magnitude(self._anchor.load) if isinstance(self._anchor, YieldingAnchor) else 0.0

    @property
    def stalled_s(self) -> float:
        """The time since the measured load last fell. It is zero in open loop."""
        return self._anchor.stalled_s if isinstance(self._anchor, YieldingAnchor) else 0.0

    @property
    def has_responded(self) -> bool:
        """Whether the tool has shown, by backing off, that an impedance controller receives the targets."""
        return False

    def is_valid_for(self, feedback: Feedback) -> bool:
        """Whether this release can go on. It cannot once the pose or the wrench has been lost or has come back."""
        return feedback.has_pose == self._has_pose and feedback.has_wrench == self._has_wrench

    @abstractmethod
    def step(self, feedback: Feedback, duration: float, *, in_handover: bool) -> Configuration:
        """Return the target `duration` seconds after the last.

        `in_handover` says that this guard is new, so that the controller may not be accepting its targets yet.
        """

    def _final_target(self) -> Configuration:
        """Return the target whose pull at the anchor is -weight + clearance force * away."""
        anchor = self._anchor
        return self._space.balancing_target(anchor.weight - self._clearance_force * anchor.away, anchor.configuration)
