"""Every topic of the graph, with its type and quality of service."""

from dataclasses import dataclass, replace
from enum import Enum

from vt_bridge_ros.core.profile import Profile

POSE = "geometry_msgs/msg/PoseStamped"
WRENCH = "geometry_msgs/msg/WrenchStamped"
JOINTS = "sensor_msgs/msg/JointState"
IMAGE = "sensor_msgs/msg/Image"


class Delivery(Enum):
    # As a subscription, best effort matches every publisher; a reliable one hears nothing from a Franka.
    BEST_EFFORT = "best effort"
    RELIABLE = "reliable"
    LATCHED = "latched"


@dataclass(frozen=True)
class Topic:
    name: str
    kind: str
    delivery: Delivery

    def using(self, delivery: Delivery) -> "Topic":
        return replace(self, delivery=delivery)


REQUEST = Topic("/vt_bridge/chunk_request", "vt_bridge/msg/ChunkRequest", Delivery.LATCHED)
CHUNK = Topic("/vt_bridge/chunk", "vt_bridge/msg/ActionChunk", Delivery.LATCHED)
COMMAND = Topic("/vt_bridge/command", "vt_bridge/msg/Command", Delivery.BEST_EFFORT)
CORRECTION = Topic("/vt_bridge/correction", "vt_bridge/msg/Correction", Delivery.RELIABLE)
STATUS = Topic("/vt_bridge/guard/status", "vt_bridge/msg/GuardStatus", Delivery.LATCHED)
TELEOP_TARGET = Topic("/vt_bridge/teleop/target", POSE, Delivery.BEST_EFFORT)
TELEOP_GRIPPER = Topic("/vt_bridge/teleop/gripper", JOINTS, Delivery.BEST_EFFORT)
GRIPPER_TARGET = Topic("/vt_bridge/gripper_target", JOINTS, Delivery.RELIABLE)
DIAGNOSTICS = Topic("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray", Delivery.RELIABLE)
CLOCK = Topic("/clock", "rosgraph_msgs/msg/Clock", Delivery.RELIABLE)
TRIAL = Topic("/sim/trial", "vt_bridge/msg/TrialState", Delivery.LATCHED)


class RobotTopics:
    """The drivers' topics that a profile names, as we connect to them."""

    def __init__(self, profile: Profile) -> None:
        names = profile.topics
        self.pose = Topic(names.pose, POSE, Delivery.BEST_EFFORT)
        self.wrench = Topic(names.wrench, WRENCH, Delivery.BEST_EFFORT)
        self.joints = Topic(names.joints, JOINTS, Delivery.BEST_EFFORT)
        self.joint_torques = Topic(names.joint_torques, JOINTS, Delivery.BEST_EFFORT) if names.joint_torques else None
        self.gripper = Topic(names.gripper, JOINTS, Delivery.BEST_EFFORT) if names.gripper else None
        self.cameras = {
            name: Topic(camera.topic, IMAGE, Delivery.RELIABLE if camera.reliable else Delivery.BEST_EFFORT)
            for name, camera in profile.cameras.items()
        }
        # The controllers subscribe reliably, and never hear a best-effort publisher.
        self.target = Topic(names.target, POSE, Delivery.RELIABLE)

    @property
    def measured(self) -> list[Topic]:
        streams = (self.pose, self.wrench, self.joints, self.joint_torques, self.gripper, *self.cameras.values())
        return [topic for topic in streams if topic]

    @property
    def recorded(self) -> list[Topic]:
        return [*self.measured, self.target, GRIPPER_TARGET, STATUS, CHUNK, CORRECTION]
