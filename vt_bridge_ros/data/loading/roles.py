"""The roles that a profile gives to topics. Messages to users call a stream by its role: "its desired pose"."""

POSE = "pose"
WRENCH = "wrench"
JOINTS = "joints"
TORQUES = "torques"
GRIPPER = "gripper"
DESIRED = "desired pose"
DESIRED_GRIPPER = "gripper command"


def camera(name: str) -> str:
    return f"{name} camera"
