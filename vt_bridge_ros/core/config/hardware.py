"""The profile's sections that describe the hardware: topics, frames, force sensor, controller, gripper and cameras."""

from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, StringConstraints, field_validator, model_validator

from vt_bridge_ros.core.config.section import Name, Placement, Point, Section, Topic

# A host name or an IPv4 address.
Host = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9.-]*$")]
# The absolute path of a device.
Device = Annotated[str, StringConstraints(pattern=r"^/[\w./:-]+$")]


class Topics(Section):
    """The names of the driver's and the controller's topics."""

    pose: Topic = Field(description="The topic of the measured tool pose (PoseStamped)")
    wrench: Topic = Field(description="The topic of the external wrench (WrenchStamped)")
    joints: Topic = Field(description="The topic of the measured joint angles (JointState), at the controller's rate")
    joint_torques: Topic | None = Field(
        None,
        description="The topic of the external joint torques (JointState), which have the wrench's sign convention",
    )
    gripper: Topic | None = Field(None, description="The topic of the gripper's measured joints (JointState)")
    target: Topic = Field(
        description="The topic on which the controller takes its target: PoseStamped, or JointState in joint space"
    )
    controller_wrench: Topic | None = Field(
        None, description="The topic on which an admittance controller takes the wrench. Unset for impedance control"
    )
    safety_mode: Topic | None = Field(None, description="The latched topic of a UR's safety mode")
    program_running: Topic | None = Field(
        None, description="The latched topic that says whether a UR's program is running (Bool)"
    )


class Tool(Placement):
    """The frame that the controller moves and the driver reports, in the flange's frame."""

    link: str = Field("", description="The name of the tool's link in the URDF")


class PoseFrame(Placement):
    """The frame of measured poses, in `base_frame`."""

    name: str = Field(description="The frame_id that the measured poses carry")


class Payload(Section):
    """The weight that hangs on the force sensor and that the driver does not compensate."""

    mass: float = Field(
        ge=0, le=25, description="The mass that the sensor carries and that nothing else compensates, in kg"
    )
    centre: Point = Field(description="The centre of that mass in the tool's frame, in m")


class WrenchSettings(Section):
    """The conventions and the limitations of the force/torque sensor."""

    frame: str = Field(description="The frame_id that wrench messages must carry, or `any` to accept every frame")
    axes: Literal["tool", "base", "sensor"] = Field(description="The axes in which the driver reports the wrench")
    sign: Literal["by_robot", "on_robot"] = Field(
        description="Whether the driver reports the force applied by the robot or the force acting on it"
    )
    mount: Placement | None = Field(
        None, description="The sensor's frame in the tool's frame, required with `axes: sensor`"
    )
    payload: Payload | None = Field(
        None, description="A weight to subtract from the wrench, required with `axes: sensor`"
    )
    range: float | None = Field(None, gt=0, description="The force at which the sensor saturates, in N")
    torque_range: float | None = Field(None, gt=0, description="The torque at which the sensor saturates, in Nm")
    precision: float | None = Field(
        None, gt=0, description="How far the sensor's readings of the same force can differ, in N"
    )
    address: Host | None = Field(
        None, description="The network address of an ATI Axia. With it, the launch files start the sensor's driver"
    )
    contact_force: float = Field(
        2.0, gt=0, description="The tared force above which the tool counts as in contact, in N"
    )
    max_bias: float = Field(
        6.0, gt=0, description="No episode starts if the force at rest is further than this from zero, in N"
    )

    @model_validator(mode="after")
    def _check_sensor(self) -> Self:
        if self.axes == "sensor" and not (self.mount and self.payload):
            raise ValueError("an external sensor needs its `mount` and `payload`; add both")
        if self.axes != "sensor" and (self.mount or self.address):
            raise ValueError("`mount` and `address` are for `axes: sensor`; set that, or remove them")
        if self.precision and self.contact_force < self.precision:
            raise ValueError(f"the sensor's error would count as contact; raise contact_force to {self.precision:g} N")
        return self


class ControllerKind(StrEnum):
    """How the controller makes the arm compliant."""

    # It commands torques from the position error, and needs no force sensor.
    IMPEDANCE = "impedance"
    # It commands positions from the measured wrench, and so believes the sensor even when that is wrong.
    ADMITTANCE = "admittance"


class Controller(Section):
    """The spring of the compliant controller."""

    stiffness: float = Field(gt=0, description="The translational stiffness, in N/m")
    rotational_stiffness: float = Field(gt=0, description="The rotational stiffness, in Nm/rad")
    joint_stiffness: tuple[PositiveFloat, ...] = Field(
        (), description="The stiffness of each joint, required in joint space, in Nm/rad"
    )
    error_clip: float = Field(
        0.1, gt=0, description="The position error at which the controller itself clips its spring, in m"
    )


class Driver(Section):
    """The robot driver that the launch files start and the driver node talks to. In a simulation, a mock of it."""

    kind: Literal["franka", "ur"] = Field(
        description="franka_ros2 with the CRISP controller, or ur_robot_driver with FZI's compliance controller"
    )
    headless: bool = Field(
        True, description="Whether a UR gets its program from the driver. If false, the program is on the pendant"
    )
    arguments: dict[Name, str | bool | int | float] = Field(
        {}, description="Further arguments for the driver's launch file"
    )


class Gripper(Section):
    """The gripper, and how its goals are sent."""

    kind: Literal["franka_hand", "robotiq_2f85", "other"] = Field(
        "other", description="The gripper's model. `other` is sent no goals, and its width is the sum of its joints"
    )
    force: float = Field(20.0, gt=0, description="The grasping force, in N")
    port: Device | None = Field(
        None, description="A Robotiq's serial port, such as /dev/ttyUSB0. With it, the launch files start its driver"
    )
    action: Topic = Field(
        "/robotiq_gripper_controller/gripper_cmd",
        description="The ParallelGripperCommand action of a Robotiq whose driver you start yourself, without `port`",
    )


class Camera(Section):
    """One colour camera whose images the backbone sees."""

    topic: Topic = Field(description="The topic of the camera's colour images (Image)")
    reliable: bool = Field(
        True, description="Whether to subscribe reliably. Set it to false for a best-effort publisher"
    )
    serial: str | None = Field(
        None,
        pattern=r"^[0-9]+$",
        description="A RealSense's serial number, in quotes. With it, the launch files start the camera",
    )
    mode: str = Field(
        "640x480x30",
        pattern=r"^[0-9]+x[0-9]+x[0-9]+$",
        description="The width, height and frame rate at which the launch files start a RealSense",
    )

    @field_validator("serial", mode="before")
    @classmethod
    def _require_text(cls, value: object) -> object:
        if isinstance(value, int):
            raise ValueError("put it in quotes, or YAML drops a leading zero; it must be text")
        return value
