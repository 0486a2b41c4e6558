"""Every topic of the graph, with its type and quality of service."""

from dataclasses import dataclass, field, replace
from enum import Enum

from vt_bridge_ros.core.config.profile import CARTESIAN, Profile

# Message types.
POSE = "geometry_msgs/msg/PoseStamped"
WRENCH = "geometry_msgs/msg/WrenchStamped"
JOINTS = "sensor_msgs/msg/JointState"
IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
JOY = "sensor_msgs/msg/Joy"
BOOL = "std_msgs/msg/Bool"
FLOAT = "std_msgs/msg/Float32"
SAFETY_MODE = "ur_dashboard_msgs/msg/SafetyMode"
# Serialises to the same single byte as SAFETY_MODE. A mock uses it, since it must run without the UR driver's packages.
SIMULATED_SAFETY_MODE = "std_msgs/msg/UInt8"


class Delivery(Enum):
    """A topic's quality of service."""

    # A best-effort subscription matches every publisher, whereas a reliable one receives nothing from a Franka.
    BEST_EFFORT = "best effort"
    RELIABLE = "reliable"
    # Reliable, and the last message is kept for subscribers that join later (transient local).
    LATCHED = "latched"


@dataclass(frozen=True)
class Topic:
    """A topic's name, the full name of its message type, and its quality of service."""

    name: str
    kind: str
    delivery: Delivery
    # Whether a message on it moves the robot with no guard in between. A bag stores such a topic under another name.
    moves_robot: bool = field(default=False, compare=False)

    def using(self, delivery: Delivery) -> "Topic":
        """Return this topic with another quality of service."""
        return replace(self, delivery=delivery)


# docs/nodes.md says which nodes publish and subscribe to each of these.
REQUEST = Topic("/vt_bridge/chunk_request", "vt_bridge/msg/ChunkRequest", Delivery.LATCHED)
CHUNK = Topic("/vt_bridge/chunk", "vt_bridge/msg/ActionChunk", Delivery.LATCHED)
COMMAND = Topic("/vt_bridge/command", "vt_bridge/msg/Command", Delivery.BEST_EFFORT)
CORRECTION = Topic("/vt_bridge/correction", "vt_bridge/msg/Correction", Delivery.RELIABLE)
STATUS = Topic("/vt_bridge/guard/status", "vt_bridge/msg/GuardStatus", Delivery.LATCHED)
# A stop request from a button or a pedal. It is not latched, so that an old press does not stop a new graph.
STOP = Topic("/vt_bridge/stop", BOOL, Delivery.RELIABLE)
TELEOP_TARGET = Topic("/vt_bridge/teleop/target", POSE, Delivery.BEST_EFFORT)
TELEOP_JOINTS = Topic("/vt_bridge/teleop/joints", JOINTS, Delivery.BEST_EFFORT)
FEEDBACK_WRENCH = Topic("/vt_bridge/teleop/feedback_wrench", WRENCH, Delivery.RELIABLE)
FEEDBACK_TORQUES = Topic("/vt_bridge/teleop/feedback_torques", JOINTS, Delivery.RELIABLE)
TELEOP_GRIPPER = Topic("/vt_bridge/teleop/gripper", JOINTS, Delivery.BEST_EFFORT)
GRIPPER_TARGET = Topic("/vt_bridge/gripper_target", JOINTS, Delivery.RELIABLE, moves_robot=True)
DIAGNOSTICS = Topic("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray", Delivery.RELIABLE)
SLOW_JOINTS = Topic("/vt_bridge/driver/joint_states", JOINTS, Delivery.RELIABLE)
DESCRIPTION = Topic("/robot_description", "std_msgs/msg/String", Delivery.LATCHED)
ROBOT_MODE = Topic("/io_and_status_controller/robot_mode", "ur_dashboard_msgs/msg/RobotMode", Delivery.LATCHED)
CLOCK = Topic("/clock", "rosgraph_msgs/msg/Clock", Delivery.RELIABLE)
TRIAL = Topic("/sim/trial", "vt_bridge/msg/TrialState", Delivery.LATCHED)
TRUTH = Topic("/sim/truth", "vt_bridge/msg/Truth", Delivery.RELIABLE)


class RobotTopics:
    """The drivers' topics that a profile names, with the type and quality of service that our nodes use for each."""

    def __init__(self, profile: Profile) -> None:
        names = profile.topics
        self.pose = Topic(names.pose, POSE, Delivery.BEST_EFFORT)
        self.wrench = Topic(names.wrench, WRENCH, Delivery.BEST_EFFORT)
        self.joints = Topic(names.joints, JOINTS, Delivery.BEST_EFFORT)
        self.joint_torques = _optional(names.joint_torques, JOINTS, Delivery.BEST_EFFORT)
        self.gripper = _optional(names.gripper, JOINTS, Delivery.BEST_EFFORT)
        self.cameras = {
            name: Topic(camera.topic, IMAGE, Delivery.RELIABLE if camera.reliable else Delivery.BEST_EFFORT)
            for name, camera in profile.cameras.items()
        }
        cartesian = profile.action_space == CARTESIAN
        # The controllers subscribe reliably, and receive nothing from a best-effort publisher.
        self.target = Topic(names.target, POSE if cartesian else JOINTS, Delivery.RELIABLE, moves_robot=True)
        self.controller_wrench = _optional(names.controller_wrench, WRENCH, Delivery.RELIABLE)
        # These are sent only on change, so a subscriber that is not latched never learns the state.
        safety_mode_kind = SIMULATED_SAFETY_MODE if profile.mocked else SAFETY_MODE
        self.safety_mode = _optional(names.safety_mode, safety_mode_kind, Delivery.LATCHED)
        self.program_running = _optional(names.program_running, BOOL, Delivery.LATCHED)
        self.teleop = TELEOP_TARGET if cartesian else TELEOP_JOINTS
        # The measured topics that the action space works with.
        self.configuration = self.pose if cartesian else self.joints
        self.load = self.wrench if cartesian or not self.joint_torques else self.joint_torques

    @property
    def measured(self) -> list[Topic]:
        """The sensors' topics. Each is listed once, although a gripper may share the arm's."""
        streams = (self.pose, self.wrench, self.joints, self.joint_torques, self.gripper, *self.cameras.values())
        return list(dict.fromkeys(topic for topic in streams if topic))

    @property
    def recorded(self) -> list[Topic]:
        """The topics that go into an episode's bag."""
        return [*self.measured, self.target, self.teleop, COMMAND, GRIPPER_TARGET, STATUS, CHUNK, CORRECTION]


def _optional(name: str | None, kind: str, delivery: Delivery) -> Topic | None:
    return Topic(name, kind, delivery) if name else None
