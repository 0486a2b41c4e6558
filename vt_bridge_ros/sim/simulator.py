"""A cell with a mock robot in it. The sim node and the in-process rig both run this."""

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.messages import Truth
from vt_bridge_ros.sim.cell import Cell
from vt_bridge_ros.sim.franka import Franka
from vt_bridge_ros.sim.mock import Message, MockRobot
from vt_bridge_ros.sim.ur import Ur

# By the profile's `kinematics`.
MOCK_ROBOTS: dict[str, type[Franka | Ur]] = {"fr3": Franka, "ur5e": Ur}


class Simulator(Cell[MockRobot]):
    """A cell in simulated time, which passes only in `advance`."""

    @property
    def now(self) -> int:
        return self.robot.now

    def advance(self) -> list[Message]:
        """Run the physics for one state period, judge the task, and return what the drivers publish."""
        published = self.robot.advance()
        self.judge()
        return published

    def truth(self, tripped: bool) -> Truth:
        """Return the true state, and whether the controller has accepted a target since the last call."""
        accepted = self.robot.target_accepted
        self.robot.target_accepted = False
        return super().truth(tripped)._replace(accepted=accepted)

    def _make_robot(self) -> MockRobot:
        robot_class = MOCK_ROBOTS[str(self._profile.kinematics)]
        # The mock's controller may be softer or stiffer than the profile says, and no node is told.
        return robot_class(self.world, _with_scaled_stiffness(self._profile, self.settings.stiffness_share))


def _with_scaled_stiffness(profile: Profile, factor: float) -> Profile:
    gains = profile.controller
    scaled = {
        "stiffness": factor * gains.stiffness,
        "rotational_stiffness": factor * gains.rotational_stiffness,
        "joint_stiffness": tuple(factor * stiffness for stiffness in gains.joint_stiffness),
    }
    return profile.model_copy(update={"controller": gains.model_copy(update=scaled)})
