"""The cell behind a mock robot: all that the sim node and the in-process rig run."""

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.messages import Truth
from vt_bridge_ros.sim.cell import Cell
from vt_bridge_ros.sim.franka import Franka
from vt_bridge_ros.sim.mock import Message, MockRobot
from vt_bridge_ros.sim.ur import Ur

ROBOTS: dict[str, type[Franka | Ur]] = {"fr3": Franka, "ur5e": Ur}


class Simulator(Cell[MockRobot]):
    @property
    def now(self) -> int:
        return self.robot.now

    def advance(self) -> list[Message]:
        """One state period."""
        published = self.robot.advance()
        self.judge()
        return published

    def truth(self, tripped: bool) -> Truth:
        accepted, self.robot.accepted = self.robot.accepted, False
        return super().truth(tripped)._replace(accepted=accepted)

    def _make_robot(self) -> MockRobot:
        return ROBOTS[str(self._profile.kinematics)](
            self.world, _as_built(self._profile, self.settings.stiffness_share)
        )


def _as_built(profile: Profile, share: float) -> Profile:
    """The mock's controller may be softer than the profile says, and no node is told."""
    gains = profile.controller
    actual = {key: share * getattr(gains, key) for key in ("stiffness", "rotational_stiffness")}
    actual["joint_stiffness"] = tuple(share * each for each in gains.joint_stiffness)
    return profile.model_copy(update={"controller": gains.model_copy(update=actual)})
