"""The profile: everything that differs between robots. Validation and docs/profile.md come from these fields."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationInfo, field_validator, model_validator

from vt_bridge_ros.core import poses
from vt_bridge_ros.core.units import Array, nanoseconds

type Point = tuple[float, float, float]
Topic = Annotated[str, StringConstraints(pattern=r"^(/[A-Za-z_][A-Za-z0-9_]*)+$")]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]
Side = Annotated[int, Field(ge=16, le=2048)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_no_number(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation is not bool:
            raise ValueError("give a value")
        return value


class Topics(Section):
    pose: Topic = Field(description="Measured tool pose, PoseStamped")
    wrench: Topic = Field(description="External wrench, WrenchStamped")
    joints: Topic = Field(description="Measured joints, JointState")
    joint_torques: Topic | None = Field(None, description="External joint torques, JointState")
    gripper: Topic | None = Field(None, description="Finger joints, JointState; their sum is the width")
    target: Topic = Field(description="The impedance controller's target, PoseStamped")


class Wrench(Section):
    frame: str = Field(description="The frame_id that wrench messages must carry")
    axes: Literal["tool", "base"] = Field(description="The axes of the numbers")
    sign: Literal["by_robot", "on_robot"] = Field(description="Whether the driver reports force by or on the robot")
    contact_force: float = Field(2.0, gt=0, description="Tared force above which the tool is in contact, N")
    max_bias: float = Field(6.0, gt=0, description="An episode does not start if the force at rest is above this, N")


class Controller(Section):
    stiffness: float = Field(gt=0, description="Translational stiffness, N/m")
    rotational_stiffness: float = Field(gt=0, description="Rotational stiffness, Nm/rad")
    error_clip: float = Field(0.1, gt=0, description="The controller's own clip on position error, m")


class Camera(Section):
    topic: Topic = Field(description="Colour images, Image")
    reliable: bool = Field(True, description="Subscribe reliably; false for a best-effort publisher")


class Home(Section):
    position: Point = Field(description="Where the tool starts a trial, m")
    orientation: tuple[float, float, float, float] = Field(description="Quaternion x y z w")

    @property
    def pose(self) -> Array:
        return poses.normalised(np.array([*self.position, *self.orientation]))

    @model_validator(mode="after")
    def _is_a_pose(self) -> Self:
        if not poses.are_valid(np.array([*self.position, *self.orientation])):
            raise ValueError("orientation must be a unit quaternion x y z w")
        return self


class Limits(Section):
    workspace_min: Point = Field(description="Lower corner of the box that targets stay in, m")
    workspace_max: Point = Field(description="Upper corner of that box, m")
    force: float = Field(60.0, gt=0, description="Trip above this force, N")
    side_force: float = Field(30.0, gt=0, description="Trip above this force across the tool axis, N")
    torque: float = Field(8.0, gt=0, description="Trip above this torque, Nm")
    homing_force: float = Field(15.0, gt=0, description="Trip above this force on the way home, N")
    robot_stop_force: float = Field(gt=0, description="The force at which the robot stops itself, N")
    lead_force: float = Field(65.0, gt=0, description="The target stays within this / stiffness of the tool, N")
    lead_torque: float = Field(9.0, gt=0, description="The same for rotation, Nm")
    speed: float = Field(0.1, gt=0, description="Target speed wherever a surface may lie ahead, m/s")
    retreat_speed: float = Field(
        0.2, gt=0, description="Target speed backward along the tool axis or in a retreat, m/s"
    )
    angular_speed: float = Field(0.5, gt=0, description="Target angular speed, rad/s")
    trip_speed: float = Field(0.5, gt=0, description="Trip when the tool itself moves faster, m/s")
    trip_angular_speed: float = Field(2.0, gt=0, description="Trip when the tool itself turns faster, rad/s")
    jump: float = Field(0.15, gt=0, description="Trip on a command farther than this from the tool, m")
    angular_jump: float = Field(0.8, gt=0, description="Trip on a command turned more than this from the tool, rad")
    retreat: float = Field(0.1, gt=0, description="The longest retreat, m")
    input_age: float = Field(0.08, gt=0, le=1, description="Trip when pose, wrench or command is older, s")
    gripper_width: float = Field(0.08, gt=0, description="The widest gripper command, m")


class Policy(Section):
    rate: int = Field(30, ge=1, le=200, description="Actions a second, in datasets and chunks")
    horizon: int = Field(50, ge=1, le=500, description="Actions in a chunk")
    image_size: tuple[Side, Side] = Field((320, 240), description="Width and height of the backbone's images, pixels")
    image_delay: float = Field(0.05, ge=0, le=0.5, description="An observation uses images at least this old, s")
    image_age: float = Field(0.5, gt=0, le=2, description="The oldest usable image, s")
    latency: float = Field(0.0, ge=0, description="A chunk is published no sooner after its observation, s")
    timeout: float = Field(2.0, gt=0, description="Trip when a chunk takes longer, s")

    @property
    def step(self) -> int:
        return nanoseconds(1 / self.rate)


class Simulation(Section):
    task: Literal["pump"] = Field("pump", description="The scene and its criteria")
    image_rate: float = Field(30.0, gt=0, le=100, description="Frames a second from each camera")
    speed: float = Field(1.0, gt=0, description="The most simulated seconds per real second while the arm moves")
    patience: float = Field(5.0, gt=0, description="How long the clock waits for a silent node, real s")


class Profile(Section):
    robot: Name = Field(description="The robot's name in bags, checkpoints and results")
    base_frame: str = Field(description="The frame_id of measured poses and of targets")
    state_rate: int = Field(ge=50, le=1000, description="The rate of pose and wrench, and so of control, Hz")
    time_limit: float = Field(90.0, gt=0, description="The length of a trial, s")
    topics: Topics
    wrench: Wrench
    controller: Controller
    cameras: dict[Name, Camera] = Field(min_length=1)
    home: Home
    limits: Limits
    policy: Policy = Policy()
    sim: Simulation | None = None

    @model_validator(mode="after")
    def _limits_are_ordered(self) -> Self:
        limits = self.limits
        if limits.force >= limits.robot_stop_force:
            raise ValueError("limits.force must be below limits.robot_stop_force, or the robot stops before the guard")
        corners = zip(limits.workspace_min, self.home.position, limits.workspace_max, strict=True)
        if not all(low < home < high for low, home, high in corners):
            raise ValueError("home.position must lie between limits.workspace_min and limits.workspace_max")
        if limits.input_age * self.state_rate < 3:
            raise ValueError("limits.input_age must span at least three samples at state_rate")
        if self.policy.latency >= self.policy.timeout:
            raise ValueError("policy.latency must be below policy.timeout")
        if self.sim and 1000 % self.state_rate:
            raise ValueError("state_rate must divide the simulator's 1000 Hz: use 1000, 500, 250, 200, 125 or 100")
        return self
