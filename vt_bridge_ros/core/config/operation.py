"""The profile's sections on how the robot is run: by a policy, by teleoperation, in real time, or in simulation."""

from typing import Annotated, Final, Literal, Self

from pydantic import Field, NonNegativeInt, StringConstraints, model_validator

from vt_bridge_ros.core.config.section import Section, Topic
from vt_bridge_ros.core.units import nanoseconds

ASYNCHRONOUS: Final = "asynchronous"
# The width or the height of an image, in pixels.
ImageSide = Annotated[int, Field(ge=16, le=2048)]
# A ROS executable, as package/executable.
Executable = Annotated[str, StringConstraints(pattern=r"^[\w.-]+/[\w.-]+$")]
# The index of a button or an axis in a Joy message.
JoyIndex = Annotated[int, Field(ge=0, le=63)]


class Policy(Section):
    """The timing of a backbone's observations and action chunks."""

    rate: int = Field(30, ge=1, le=200, description="The rate of actions in datasets and chunks, in Hz")
    horizon: int = Field(50, ge=1, le=500, description="The number of actions in a chunk")
    image_size: tuple[ImageSide, ImageSide] = Field(
        (320, 240), description="The width and height of the images that the backbone gets, in pixels"
    )
    image_delay: float = Field(
        0.05,
        ge=0,
        le=0.5,
        description="An observation uses images that are at least this old, so that they have surely arrived, in s",
    )
    image_age: float = Field(0.5, gt=0, le=2, description="The maximum age of an image in an observation, in s")
    image_sync: float | None = Field(
        None,
        gt=0,
        le=0.5,
        description="The maximum difference between the stamps of the images in one observation, in s",
    )
    schedule: Literal["asynchronous", "interleaved"] = Field(
        ASYNCHRONOUS,
        description="Whether the next chunk is computed while the current one runs, or while the arm holds at its end "
        "as in the paper",
    )
    blend: int = Field(
        10,
        ge=0,
        le=100,
        description="The next chunk takes over when this many actions are left, and fades in over as many steps",
    )
    latency: float = Field(
        0.0, ge=0, description="The minimum time from an observation to its chunk, to imitate a slower backbone, in s"
    )
    timeout: float = Field(2.0, gt=0, description="The guard trips when a requested chunk takes longer than this, in s")

    @property
    def step(self) -> int:
        """The time between two actions, in nanoseconds."""
        return nanoseconds(1 / self.rate)


class Teleop(Section):
    """The leader, which is the device that the operator moves, and how it drives the robot."""

    leader: Literal["pose", "joints", "joy"] = Field(
        description="What the operator's device publishes: a PoseStamped, a JointState, or stick axes on `joy`"
    )
    topic: Topic | None = Field(None, description="The topic of a `pose` or `joints` leader")
    joy: Topic = Field("/joy", description="The topic of the buttons and stick axes (Joy)")
    run_button: JoyIndex = Field(
        description="The button that must be held for the arm to follow. Releasing it acts as a clutch"
    )
    gripper_button: JoyIndex | None = Field(None, description="The button that opens and closes the gripper in turn")
    gripper_topic: Topic | None = Field(
        None, description="The topic of the leader's gripper trigger (Float32), from 0 (closed) to 1 (open)"
    )
    axes: dict[Literal["x", "y", "z", "rx", "ry", "rz"], tuple[JoyIndex, float]] = Field(
        {},
        description="For each base axis, the index of its stick axis and its speed at full deflection, in m/s or rad/s",
    )
    scale: float = Field(1.0, gt=0, le=2, description="The ratio of the robot's motion to the leader's")
    smoothing: float = Field(
        0.02, gt=0, le=0.5, description="The time constant of the low-pass filter on the leader's motion, in s"
    )
    timeout: float = Field(
        0.2, gt=0, le=1, description="The leader counts as lost when `topic` or `joy` is silent for this long, in s"
    )
    feedback_gain: float = Field(
        0.1, ge=0, le=1, description="The fraction of the robot's load that is fed back to the leader"
    )
    feedback_force: float = Field(8.0, gt=0, description="The maximum force that is fed back to the leader, in N")
    feedback_torque: float = Field(
        0.4, gt=0, description="The maximum torque that is fed back to the leader's handle, in Nm"
    )
    nodes: tuple[Executable, ...] = Field(
        (), description="The nodes that the launch files start for the leader, each as package/executable"
    )

    @model_validator(mode="after")
    def _check_leader(self) -> Self:
        if self.leader == "joy" and not self.axes:
            raise ValueError("a joy leader needs `axes`; add them")
        if self.leader != "joy" and not self.topic:
            raise ValueError(f"a {self.leader} leader needs its `topic`; add it")
        return self


class Realtime(Section):
    """The scheduling of the guard, the adapter and the teleop node on real drivers, where the system permits it."""

    priority: int = Field(
        40,
        ge=0,
        le=98,
        description="The SCHED_RR priority of the guard, the adapter and the teleop node. Keep it below the controller "
        "manager's, which is 50 by default. 0 turns it off",
    )
    cores: tuple[NonNegativeInt, NonNegativeInt] | None = Field(
        None,
        description="The CPU core of the adapter, then that of the guard and the teleop node. By default they take the "
        "last two cores of a computer with two or three, and are not pinned on any other",
    )


class Simulation(Section):
    """The simulated robot and its task. A profile with this section never drives a real robot."""

    task: str = Field("pump", description="The task: pump, whiteboard, plug, switch, or a Python file that defines one")
    drivers: Literal["mock", "real"] = Field(
        "mock", description="Whether mocks replace the drivers, or the launch files run the real ones in a rehearsal"
    )
    image_rate: float = Field(30.0, gt=0, le=100, description="The frame rate of each simulated camera, in Hz")
    speed: float = Field(
        1.0, gt=0, description="The maximum number of simulated seconds per real second while the arm moves"
    )
    patience: float = Field(
        5.0, gt=0, description="How long the simulated clock waits for a silent node, in real seconds"
    )
    stiffness_share: float = Field(
        1.0,
        ge=0.1,
        le=2,
        description="The ratio of the simulated controller's true stiffness to the one in the profile",
    )
    drift: float = Field(
        0.0, ge=0, le=20, description="How far the force sensor drifts in the first 5 s of a scene, in N"
    )
    wrench_delay: float = Field(
        0.0, ge=0, le=0.5, description="An extra delay of the wrench that its stamps do not show, in s"
    )
    under_home: bool = Field(
        True, description="Whether a rehearsal moves the scene so that the task lies under the home pose"
    )
    wrench_rate: float | None = Field(
        None,
        gt=0,
        description="The rate of a force sensor that is slower than its driver, which then repeats values, in Hz",
    )
    command_delay: float = Field(
        0.0, ge=0, le=0.1, description="An extra delay of the controller's commands to the robot, in s"
    )
