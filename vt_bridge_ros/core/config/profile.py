"""The profile: everything that differs between robots. Validation and docs/profile.md come from these fields."""

from enum import StrEnum
from typing import Annotated, Any, Final, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, StringConstraints, field_validator, model_validator

from vt_bridge_ros.core.config.declaration import Declaration
from vt_bridge_ros.core.config.section import Name, Placement, Point, Section, Topic
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry.kinematics import ARMS
from vt_bridge_ros.core.units import nanoseconds

CARTESIAN: Final = "cartesian"
JOINT: Final = "joint"
ASYNCHRONOUS: Final = "asynchronous"
FRANKA_HAND_LINK: Final = "fr3_hand_tcp"
ANY_FRAME: Final = "any"
type ActionSpace = Literal["cartesian", "joint"]
Side = Annotated[int, Field(ge=16, le=2048)]
Executable = Annotated[str, StringConstraints(pattern=r"^[\w.-]+/[\w.-]+$")]
Host = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9.-]*$")]
Device = Annotated[str, StringConstraints(pattern=r"^/[\w./:-]+$")]
Index = Annotated[int, Field(ge=0, le=63)]


class Topics(Section):
    pose: Topic = Field(description="Measured tool pose, PoseStamped")
    wrench: Topic = Field(description="External wrench, WrenchStamped")
    joints: Topic = Field(description="Measured joints, JointState, at the controller's rate")
    joint_torques: Topic | None = Field(None, description="External joint torques, JointState, signed as the wrench")
    gripper: Topic | None = Field(None, description="The gripper's joints, JointState")
    target: Topic = Field(description="The controller's target: PoseStamped, or JointState in joint space")
    controller_wrench: Topic | None = Field(None, description="Where an admittance controller takes the wrench")
    safety_mode: Topic | None = Field(None, description="A UR's safety mode, latched")
    program_running: Topic | None = Field(None, description="Whether a UR's program runs, latched Bool")


class Tool(Placement):
    """The frame that the controller moves and the driver reports, in the flange's frame."""

    link: str = Field("", description="Its link in the URDF")


class PoseFrame(Placement):
    """The frame of measured poses, in `base_frame`."""

    name: str = Field(description="Its frame_id")


class Payload(Section):
    mass: float = Field(ge=0, le=25, description="What the sensor carries and nothing else compensates, kg")
    centre: Point = Field(description="Its centre of mass in the tool's frame, m")


class WrenchSettings(Section):
    frame: str = Field(description="The frame_id that wrench messages must carry, or `any`")
    axes: Literal["tool", "base", "sensor"] = Field(description="The axes of the numbers")
    sign: Literal["by_robot", "on_robot"] = Field(description="Whether the driver reports force by or on the robot")
    mount: Placement | None = Field(None, description="With `axes: sensor`, the sensor's frame in the tool's")
    payload: Payload | None = Field(None, description="Weight to subtract; required with `axes: sensor`")
    range: float | None = Field(None, gt=0, description="The force at which the sensor saturates, N")
    torque_range: float | None = Field(None, gt=0, description="The torque at which it saturates, Nm")
    precision: float | None = Field(None, gt=0, description="How far its readings of one force can differ, N")
    address: Host | None = Field(None, description="An ATI Axia's network address: launch starts its driver")
    contact_force: float = Field(2.0, gt=0, description="Tared force above which the tool is in contact, N")
    max_bias: float = Field(6.0, gt=0, description="No episode starts if the force at rest is this far from zero, N")

    @model_validator(mode="after")
    def _a_sensor_is_described(self) -> Self:
        if self.axes == "sensor" and not (self.mount and self.payload):
            raise ValueError("an external sensor needs its `mount` and `payload`; add both")
        if self.axes != "sensor" and (self.mount or self.address):
            raise ValueError("`mount` and `address` are for `axes: sensor`; set that, or remove them")
        if self.precision and self.contact_force < self.precision:
            raise ValueError(f"the sensor's error would count as contact; raise contact_force to {self.precision:g} N")
        return self


class ControllerKind(StrEnum):
    """An impedance controller commands torques, and needs no sensor. An admittance controller obeys the sensor."""

    IMPEDANCE = "impedance"
    ADMITTANCE = "admittance"


class Controller(Section):
    stiffness: float = Field(gt=0, description="Translational stiffness, N/m")
    rotational_stiffness: float = Field(gt=0, description="Rotational stiffness, Nm/rad")
    joint_stiffness: tuple[PositiveFloat, ...] = Field((), description="In joint space, for each joint, Nm/rad")
    error_clip: float = Field(0.1, gt=0, description="The controller's own clip on position error, m")


class Driver(Section):
    """What the launch files start and the driver node talks to. A mock takes its place."""

    kind: Literal["franka", "ur"] = Field(description="franka_ros2 with CRISP, or ur_robot_driver with FZI")
    headless: bool = Field(True, description="A UR gets its program from the driver; false: it is on the pendant")
    arguments: dict[Name, str | bool | int | float] = Field({}, description="More arguments for its launch file")


class Gripper(Section):
    kind: Literal["franka_hand", "robotiq_2f85", "other"] = Field(
        "other", description="`other` gets no goals, and its width is the sum of its joints"
    )
    force: float = Field(20.0, gt=0, description="Grasping force, N")
    port: Device | None = Field(None, description="A Robotiq's serial port, such as /dev/ttyUSB0: launch starts it")
    action: Topic = Field(
        "/robotiq_gripper_controller/gripper_cmd", description="Without `port`, a Robotiq's ParallelGripperCommand"
    )


class Camera(Section):
    topic: Topic = Field(description="Colour images, Image")
    reliable: bool = Field(True, description="Subscribe reliably; false for a best-effort publisher")
    serial: str | None = Field(None, pattern=r"^[0-9]+$", description="A RealSense's serial number: launch starts it")
    mode: str = Field("640x480x30", pattern=r"^[0-9]+x[0-9]+x[0-9]+$", description="Its width, height and rate")

    @field_validator("serial", mode="before")
    @classmethod
    def _is_text(cls, value: object) -> object:
        if isinstance(value, int):
            raise ValueError("put it in quotes, or YAML drops a leading zero; it must be text")
        return value


class Limits(Section):
    workspace_min: Point = Field(description="Lower corner of the box that targets stay in, m")
    workspace_max: Point = Field(description="Upper corner of that box, m")
    force: float = Field(60.0, gt=0, description="Trip above this force, N")
    side_force: float = Field(30.0, gt=0, description="Trip above this force across the tool axis, N")
    torque: float = Field(8.0, gt=0, description="Trip above this torque, Nm")
    homing_force: float = Field(15.0, gt=0, description="Trip above this force on the way home, N")
    back_out: float = Field(0.03, ge=0, description="Before going home, back out this far along the tool axis, m")
    back_out_force: float = Field(25.0, gt=0, description="Trip when that takes more force, N")
    robot_stop_force: float | None = Field(None, gt=0, description="The robot stops itself at this force, N")
    lead_force: float = Field(65.0, gt=0, description="The target stays within this / stiffness of the tool, N")
    lead_torque: float = Field(9.0, gt=0, description="The same for rotation, Nm")
    speed: float = Field(0.1, gt=0, description="Target speed wherever a surface may lie ahead, m/s")
    impact: float = Field(600.0, gt=0, description="The force that a hard stop adds for each m/s, N s/m")
    retreat_speed: float = Field(0.2, gt=0, description="Target speed backward along the tool axis, m/s")
    release_speed: float = Field(0.2, gt=0, description="The tool's speed while the guard takes the force off, m/s")
    angular_speed: float = Field(0.5, gt=0, description="Target angular speed of the tool and of each joint, rad/s")
    joint_speed: float = Field(1.0, gt=0, description="The speed that a Cartesian target may ask of a joint, rad/s")
    disagreement: float = Field(12.0, gt=0, description="Trip when pull and felt force differ by this much at rest, N")
    trip_speed: float = Field(0.5, gt=0, description="Trip when the tool itself moves faster, m/s")
    trip_angular_speed: float = Field(2.0, gt=0, description="Trip when the tool itself turns faster, rad/s")
    jump: float = Field(0.15, gt=0, description="Trip on a command farther than this from the tool, m")
    angular_jump: float = Field(0.8, gt=0, description="Trip on a command that turns tool or joint more, rad")
    retreat: float = Field(0.12, gt=0, description="The furthest that the tool goes back to take the force off, m")
    input_age: float = Field(0.07, gt=0, le=1, description="Trip when pose, wrench or command is older, s")
    guard_silence: float = Field(0.5, ge=0.2, description="A guard that stalls this long is replaced, s")
    gripper_width: float = Field(0.08, gt=0, description="The widest gripper command, m")
    reduced: float = Field(0.5, gt=0, le=1, description="The share of speed and force in a `--reduced` episode")

    def stop_force(self) -> float:
        """`robot_stop_force`, which no robot may run without."""
        if self.robot_stop_force is None:
            raise UserError("limits.robot_stop_force is missing; copy the force limit under Safety on the pendant")
        return self.robot_stop_force


class Policy(Section):
    rate: int = Field(30, ge=1, le=200, description="Actions a second, in datasets and chunks")
    horizon: int = Field(50, ge=1, le=500, description="Actions in a chunk")
    image_size: tuple[Side, Side] = Field((320, 240), description="Width and height of the backbone's images, pixels")
    image_delay: float = Field(0.05, ge=0, le=0.5, description="An observation uses images at least this old, s")
    image_age: float = Field(0.5, gt=0, le=2, description="The oldest usable image, s")
    image_sync: float | None = Field(
        None, gt=0, le=0.5, description="Use only images whose stamps lie this close together, s"
    )
    schedule: Literal["asynchronous", "interleaved"] = Field(
        ASYNCHRONOUS,
        description="Compute the next chunk while this one runs, or hold at its end as the paper does",
    )
    blend: int = Field(
        10, ge=0, le=100, description="The next chunk takes over when so many steps are left, and fades in over as many"
    )
    latency: float = Field(0.0, ge=0, description="A chunk is published no sooner after its observation, s")
    timeout: float = Field(2.0, gt=0, description="Trip when a chunk takes longer, s")

    @property
    def step(self) -> int:
        return nanoseconds(1 / self.rate)


class Teleop(Section):
    leader: Literal["pose", "joints", "joy"] = Field(description="PoseStamped, JointState, or the axes of `joy`")
    topic: Topic | None = Field(None, description="A pose or joint leader's topic")
    joy: Topic = Field("/joy", description="Buttons and axes, Joy")
    run_button: Index = Field(description="The arm follows only while this is held; releasing it is the clutch")
    gripper_button: Index | None = Field(None, description="Opens and closes the gripper in turn")
    gripper_topic: Topic | None = Field(None, description="A leader's trigger, Float32, from 0 (closed) to 1")
    axes: dict[Literal["x", "y", "z", "rx", "ry", "rz"], tuple[Index, float]] = Field(
        {}, description="For each base axis, the joy's axis and the speed at full deflection, m/s or rad/s"
    )
    scale: float = Field(1.0, gt=0, le=2, description="The follower's motion for each unit of the leader's")
    smoothing: float = Field(0.02, gt=0, le=0.5, description="Time constant of the filter on the leader's motion, s")
    timeout: float = Field(0.2, gt=0, le=1, description="A leader or joy that is silent this long is lost, s")
    feedback_gain: float = Field(0.1, ge=0, le=1, description="The share of the follower's load that the leader gets")
    feedback_force: float = Field(8.0, gt=0, description="The most force on the leader, N")
    feedback_torque: float = Field(0.4, gt=0, description="The most torque on the leader's handle, Nm")
    nodes: tuple[Executable, ...] = Field((), description="What the launch files start for it, as package/executable")

    @model_validator(mode="after")
    def _the_leader_is_described(self) -> Self:
        if self.leader == "joy" and not self.axes:
            raise ValueError("a joy leader needs `axes`; add them")
        if self.leader != "joy" and not self.topic:
            raise ValueError(f"a {self.leader} leader needs its `topic`; add it")
        return self


class Realtime(Section):
    """For the guard, the adapter and the teleop node on real drivers, where the system permits it."""

    priority: int = Field(40, ge=0, le=98, description="SCHED_RR's, below the controller manager's 50. 0: none")
    cores: tuple[NonNegativeInt, NonNegativeInt] | None = Field(
        None, description="The adapter's core, then guard's and teleop's. Default: the last two of two or three, or any"
    )


class Simulation(Section):
    task: str = Field("pump", description="pump, whiteboard, plug, switch, or a Python file that defines a task")
    drivers: Literal["mock", "real"] = Field("mock", description="`real` makes it a rehearsal, for the launch files")
    image_rate: float = Field(30.0, gt=0, le=100, description="Frames a second from each camera")
    speed: float = Field(1.0, gt=0, description="The most simulated seconds per real second while the arm moves")
    patience: float = Field(5.0, gt=0, description="How long the clock waits for a silent node, real s")
    stiffness_share: float = Field(1.0, ge=0.1, le=2, description="The controller's true stiffness over the profile's")
    drift: float = Field(0.0, ge=0, le=20, description="The force sensor drifts this far in a scene's first 5 s, N")
    wrench_delay: float = Field(0.0, ge=0, le=0.5, description="The wrench lags this much more than it says, s")
    under_home: bool = Field(True, description="In a rehearsal, move the scene so that the task lies under home")
    wrench_rate: float | None = Field(None, gt=0, description="A slower sensor's rate, Hz. Its driver repeats values")
    command_delay: float = Field(0.0, ge=0, le=0.1, description="The controller's commands come this much late, s")


class Profile(Section):
    robot: Name = Field(description="The robot's name in bags, checkpoints and results")
    kinematics: Literal["fr3", "ur5e"] | None = Field(None, description="The arm's joint names and geometry")
    action_space: ActionSpace = Field(CARTESIAN, description="Poses with the wrench, or joints with their torques")
    base_frame: str = Field(description="The frame of targets, home and the workspace; z points up")
    state_rate: int = Field(ge=50, le=1000, description="The rate of pose and wrench, and so of control, Hz")
    time_limit: float = Field(90.0, gt=0, description="The length of a trial, s")
    pose_frame: PoseFrame | None = Field(None, description="The frame of measured poses, if another, in `base_frame`")
    tool: Tool = Field(Tool(position=(0, 0, 0), orientation=(0, 0, 0, 1)), description="The tool's frame on the flange")
    topics: Topics
    wrench: WrenchSettings
    controller: Controller
    driver: Driver | None = None
    gripper: Gripper = Gripper()
    cameras: dict[Name, Camera] = Field(min_length=1)
    home: Placement = Field(description="Where the tool starts a trial")
    limits: Limits
    policy: Policy = Policy()
    backbone: Declaration | None = Field(None, description="For a server, or a checkpoint that `finetune` did not make")
    realtime: Realtime = Realtime()
    teleop: Teleop | None = None
    sim: Simulation | None = None

    @property
    def joint_names(self) -> tuple[str, ...]:
        """In the order of the controller's commands. Empty for an arm whose kinematics we do not know."""
        return ARMS[self.kinematics].joints if self.kinematics else ()

    @property
    def controller_kind(self) -> ControllerKind:
        """A controller that is fed the wrench is an admittance controller."""
        return ControllerKind.ADMITTANCE if self.topics.controller_wrench else ControllerKind.IMPEDANCE

    @property
    def mocked(self) -> bool:
        """Whether a mock takes the drivers' place. It also owns the clock."""
        return self.sim is not None and self.sim.drivers == "mock"

    @property
    def rehearsed(self) -> bool:
        """Whether the real drivers run against the simulated robot, in real time."""
        return self.sim is not None and self.sim.drivers == "real"

    @model_validator(mode="before")
    @classmethod
    def _a_robotiq_replaces_the_franka_hand(cls, settings: Any) -> Any:
        """The tool is then the flange, as in config/no_hand.yaml."""
        match settings:
            case {"gripper": {"kind": str(kind)}, "tool": {"link": str(link)}, "wrench": dict(wrench)}:
                if kind.lower() == "robotiq_2f85" and link == FRANKA_HAND_LINK:
                    flange = {"link": "fr3_link8", "position": (0, 0, 0), "orientation": (0, 0, 0, 1)}
                    frame = {"frame": ANY_FRAME} if wrench.get("frame") == link else {}
                    return settings | {"tool": flange, "wrench": wrench | frame}
        return settings

    @model_validator(mode="after")
    def _limits_are_ordered(self) -> Self:
        limits, wrench = self.limits, self.wrench
        if limits.robot_stop_force and limits.force >= limits.robot_stop_force:
            raise ValueError("limits.force must be below limits.robot_stop_force, or the robot stops before the guard")
        ranges = dict.fromkeys(("force", "lead_force"), wrench.range)
        for key, most in (ranges | dict.fromkeys(("torque", "lead_torque"), wrench.torque_range)).items():
            if most and getattr(limits, key) >= most:
                raise ValueError(f"the sensor reads no more than {most:g}; lower limits.{key}, or use another sensor")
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

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        joints = self.action_space == JOINT
        if not self.kinematics and (joints or self.sim or (self.teleop and self.teleop.leader == "joints")):
            raise ValueError("joint space, a joint leader and a simulation each need `kinematics`; name the arm")
        if joints and (not self.topics.joint_torques or self.topics.controller_wrench):
            raise ValueError("joint space needs joint impedance and topics.joint_torques; a UR has neither")
        if joints and len(self.controller.joint_stiffness) != len(self.joint_names):
            raise ValueError(f"controller.joint_stiffness needs {len(self.joint_names)} numbers in joint space")
        if self.driver and self.driver.kind == "ur" and not self.topics.controller_wrench:
            raise ValueError("set topics.controller_wrench: without the wrench, FZI's controller is rigid")
        if self.rehearsed and not self.driver:
            raise ValueError("a rehearsal needs a `driver`; extend fr3 or ur5e")
        if self.gripper.kind != "other" and not self.topics.gripper:
            raise ValueError(f"a {self.gripper.kind} needs topics.gripper; add it, or set gripper.kind to other")
        return self

    @model_validator(mode="after")
    def _the_backbone_fits(self) -> Self:
        if not (declared := self.backbone):
            return self
        if not {"rate", "horizon"} <= self.policy.model_fields_set:
            raise ValueError("a checkpoint does not say how fast its actions run; set policy.rate and policy.horizon")
        if unknown := {*filter(None, declared.cameras.values())} - self.cameras.keys():
            raise ValueError(f"backbone.cameras names {sorted(unknown)}; choose from the cameras {list(self.cameras)}")
        if declared.action and ("joints" in declared.action) != (self.action_space == JOINT):
            raise ValueError(f"backbone.action is not in action_space {self.action_space}; change one of them")
        if "joints" in declared.state_parts and not self.kinematics:
            raise ValueError("a backbone's state with `joints` needs `kinematics`; name the arm")
        if declared.axes == "tool" and self.action_space == JOINT:
            raise ValueError("backbone.axes is for Cartesian actions; remove it")
        return self
