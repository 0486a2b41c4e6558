"""The profile: everything that differs between robots, with the checks that span several of its sections.

The descriptions of the fields are written for users: docs/profile.md and the nodes' ROS parameters are made from them.
"""

from typing import Any, Final, Literal, Self

from pydantic import Field, model_validator

from vt_bridge_ros.core.config.declaration import Declaration
from vt_bridge_ros.core.config.hardware import (
    Camera,
    Controller,
    ControllerKind,
    Driver,
    Gripper,
    PoseFrame,
    Tool,
    Topics,
    WrenchSettings,
)
from vt_bridge_ros.core.config.limits import Limits
from vt_bridge_ros.core.config.operation import ASYNCHRONOUS, Policy, Realtime, Simulation, Teleop
from vt_bridge_ros.core.config.section import Name, Placement, Section
from vt_bridge_ros.core.geometry.kinematics import ARMS

__all__ = [
    "ANY_FRAME",
    "ASYNCHRONOUS",
    "CARTESIAN",
    "FRANKA_HAND_LINK",
    "JOINT",
    "ActionSpace",
    "Camera",
    "Controller",
    "ControllerKind",
    "Driver",
    "Gripper",
    "Limits",
    "Policy",
    "PoseFrame",
    "Profile",
    "Realtime",
    "Simulation",
    "Teleop",
    "Tool",
    "Topics",
    "WrenchSettings",
]

type ActionSpace = Literal["cartesian", "joint"]
CARTESIAN: Final = "cartesian"
JOINT: Final = "joint"
FRANKA_HAND_LINK: Final = "fr3_hand_tcp"
# The value of a frame's name that accepts messages in every frame.
ANY_FRAME: Final = "any"
_MIN_SAMPLES_PER_INPUT_AGE = 3
_PHYSICS_RATE_HZ = 1000


class Profile(Section):
    """The settings of one robot and its cell. `system.profiles.load_profile` reads them from YAML."""

    robot: Name = Field(description="The robot's name in bags, checkpoints and results")
    kinematics: Literal["fr3", "ur5e"] | None = Field(
        None, description="The arm's model, which gives its joint names and its geometry"
    )
    action_space: ActionSpace = Field(
        CARTESIAN,
        description="Whether actions are tool poses, corrected from the wrench, or joint angles, corrected from the "
        "joint torques",
    )
    base_frame: str = Field(description="The frame of targets, the home pose and the workspace. Its z axis points up")
    state_rate: int = Field(
        ge=50, le=1000, description="The rate of the measured pose and wrench, which is also the control rate, in Hz"
    )
    time_limit: float = Field(90.0, gt=0, description="The maximum duration of a trial, in s")
    pose_frame: PoseFrame | None = Field(
        None, description="The frame of the measured poses in `base_frame`, if the driver measures in another frame"
    )
    tool: Tool = Field(
        Tool(position=(0, 0, 0), orientation=(0, 0, 0, 1)), description="The tool's frame in the flange's frame"
    )
    topics: Topics
    wrench: WrenchSettings
    controller: Controller
    driver: Driver | None = None
    gripper: Gripper = Gripper()
    cameras: dict[Name, Camera] = Field(min_length=1)
    home: Placement = Field(description="The tool's pose at the start of a trial, in `base_frame`")
    limits: Limits
    policy: Policy = Policy()
    backbone: Declaration | None = Field(
        None, description="The inputs and outputs of a policy server, or of a checkpoint that `finetune` did not make"
    )
    realtime: Realtime = Realtime()
    teleop: Teleop | None = None
    sim: Simulation | None = None

    @property
    def joint_names(self) -> tuple[str, ...]:
        """The arm's joints, in the order of the controller's commands. Empty if `kinematics` is not set."""
        return ARMS[self.kinematics].joints if self.kinematics else ()

    @property
    def controller_kind(self) -> ControllerKind:
        """Admittance if the controller is fed the measured wrench, and impedance otherwise."""
        return ControllerKind.ADMITTANCE if self.topics.controller_wrench else ControllerKind.IMPEDANCE

    @property
    def mocked(self) -> bool:
        """Whether a mock takes the drivers' place. The mock then also drives the clock."""
        return self.sim is not None and self.sim.drivers == "mock"

    @property
    def rehearsed(self) -> bool:
        """Whether the real drivers run against the simulated robot, in real time."""
        return self.sim is not None and self.sim.drivers == "real"

    @model_validator(mode="before")
    @classmethod
    def _replace_franka_hand_with_robotiq(cls, settings: Any) -> Any:
        """Make the flange the tool, as config/no_hand.yaml does, on an FR3 whose gripper is a Robotiq."""
        match settings:
            case {"gripper": {"kind": str(kind)}, "tool": {"link": str(link)}, "wrench": dict(wrench)}:
                if kind.lower() == "robotiq_2f85" and link == FRANKA_HAND_LINK:
                    flange = {"link": "fr3_link8", "position": (0, 0, 0), "orientation": (0, 0, 0, 1)}
                    if wrench.get("frame") == link:
                        wrench = wrench | {"frame": ANY_FRAME}
                    return settings | {"tool": flange, "wrench": wrench}
        return settings

    @model_validator(mode="after")
    def _check_limits_and_rates(self) -> Self:
        limits = self.limits
        if limits.robot_stop_force and limits.force >= limits.robot_stop_force:
            raise ValueError("limits.force must be below limits.robot_stop_force, or the robot stops before the guard")
        sensor_ranges = {
            "force": self.wrench.range,
            "lead_force": self.wrench.range,
            "torque": self.wrench.torque_range,
            "lead_torque": self.wrench.torque_range,
        }
        for key, maximum in sensor_ranges.items():
            if maximum and getattr(limits, key) >= maximum:
                raise ValueError(
                    f"the sensor reads no more than {maximum:g}; lower limits.{key}, or use another sensor"
                )
        corners = zip(limits.workspace_min, self.home.position, limits.workspace_max, strict=True)
        if not all(low < home < high for low, home, high in corners):
            raise ValueError("home.position must lie between limits.workspace_min and limits.workspace_max")
        if limits.input_age * self.state_rate < _MIN_SAMPLES_PER_INPUT_AGE:
            raise ValueError("limits.input_age must span at least three samples at state_rate")
        if self.policy.latency >= self.policy.timeout:
            raise ValueError("policy.latency must be below policy.timeout")
        if self.sim and _PHYSICS_RATE_HZ % self.state_rate:
            raise ValueError("state_rate must divide the simulator's 1000 Hz: use 1000, 500, 250, 200, 125 or 100")
        return self

    @model_validator(mode="after")
    def _check_hardware(self) -> Self:
        joint_space = self.action_space == JOINT
        joint_leader = self.teleop and self.teleop.leader == "joints"
        if not self.kinematics and (joint_space or joint_leader or self.sim):
            raise ValueError("joint space, a joint leader and a simulation each need `kinematics`; name the arm")
        if joint_space and (not self.topics.joint_torques or self.topics.controller_wrench):
            raise ValueError("joint space needs joint impedance and topics.joint_torques; a UR has neither")
        if joint_space and len(self.controller.joint_stiffness) != len(self.joint_names):
            raise ValueError(f"controller.joint_stiffness needs {len(self.joint_names)} numbers in joint space")
        if self.driver and self.driver.kind == "ur" and not self.topics.controller_wrench:
            raise ValueError("set topics.controller_wrench: without the wrench, FZI's controller is rigid")
        if self.rehearsed and not self.driver:
            raise ValueError("a rehearsal needs a `driver`; extend fr3 or ur5e")
        if self.gripper.kind != "other" and not self.topics.gripper:
            raise ValueError(f"a {self.gripper.kind} needs topics.gripper; add it, or set gripper.kind to other")
        return self

    @model_validator(mode="after")
    def _check_backbone(self) -> Self:
        declared = self.backbone
        if not declared:
            return self
        if not {"rate", "horizon"} <= self.policy.model_fields_set:
            raise ValueError("a checkpoint does not say how fast its actions run; set policy.rate and policy.horizon")
        unknown = {camera for camera in declared.cameras.values() if camera and camera not in self.cameras}
        if unknown:
            raise ValueError(f"backbone.cameras names {sorted(unknown)}; choose from the cameras {list(self.cameras)}")
        if declared.action and ("joints" in declared.action) != (self.action_space == JOINT):
            raise ValueError(f"backbone.action is not in action_space {self.action_space}; change one of them")
        if "joints" in declared.state_parts and not self.kinematics:
            raise ValueError("a backbone's state with `joints` needs `kinematics`; name the arm")
        if declared.axes == "tool" and self.action_space == JOINT:
            raise ValueError("backbone.axes is for Cartesian actions; remove it")
        return self
