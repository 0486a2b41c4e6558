"""The bytes of libfranka's protocol: little-endian and unpadded. The state's fields have libfranka's names."""

import struct
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from vt_bridge_ros.core.arrays import Array, Pose
from vt_bridge_ros.core.geometry import rotations
from vt_bridge_ros.sim.arms import FR3, xml_numbers


class ArmCommand(IntEnum):
    """The commands on the arm's port that the simulated robot carries out."""

    MOVE = 1
    STOP_MOVE = 2
    SET_COLLISION_BEHAVIOR = 3
    ERROR_RECOVERY = 10
    GET_ROBOT_MODEL = 11


class HandCommand(IntEnum):
    """The commands on the hand's port that move the fingers."""

    HOMING = 1
    GRASP = 2
    MOVE = 3


class MoveStatus(IntEnum):
    """The replies to a Move command, which gets one when it starts and one when it ends."""

    FINISHED = 0
    STARTED = 1
    PREEMPTED = 2
    NOT_POSSIBLE = 5
    REFLEX = 8


class RobotMode(IntEnum):
    """The values of a state's `robot_mode`."""

    IDLE = 1
    MOVE = 2
    REFLEX = 4


# The first command on either port.
CONNECT = 0
# The status in a reply to any command but Move.
SUCCESS = 0
INCOMPATIBLE_VERSION = 1
NOT_POSSIBLE = 1
HAND_FAILED = 1
HAND_ABORTED = 3
# A Move command's controller and motion generator: an outside controller, and none.
TORQUE_CONTROL = (2, 4)
# A state's motion generator and controller, at rest and under torque control.
IDLE_MODES = (0, 3)
TORQUE_MODES = (5, 2)
# A state has one flag for each kind of error.
ERROR_COUNT = 41
# Indices among those flags.
CARTESIAN_REFLEX = 7
COMMUNICATION_ERROR = 25

VERSION = struct.Struct("<H")
# The protocol's version, and the client's UDP port.
CONNECT_REQUEST = struct.Struct("<HH")
# How a Move command starts: its controller and its motion generator.
MOVE_REQUEST = struct.Struct("<II")
# How the hand's Move and Grasp commands start: the width, in m.
WIDTH = struct.Struct("<d")
# The number of the state that it answers, a motion that torque control leaves empty, the torques, and the end's flag.
TORQUE_PACKET = struct.Struct("<Q306x7d?")
# The state's number, the width, the stroke, whether it holds something, and the temperature.
HAND_STATE = struct.Struct("<Idd?H")

# The Set Collision Behavior command holds four groups of 7 joint torques, and then four groups of 6 wrench components.
COLLISION_BEHAVIOR = struct.Struct("<52d")
# The last group of each kind is the upper threshold in nominal motion, which stops the robot.
_TORQUE_THRESHOLDS = slice(21, 28)
_WRENCH_THRESHOLDS = slice(46, 52)

# A state's single-precision fields in their order, each with its length. Neighbours that stay zero are joined.
_FLOAT_FIELDS = {
    "O_T_EE": 16,
    "O_T_EE_d": 16,
    "F_T_EE": 16,
    "EE_T_K": 16,
    "F_T_NE": 16,
    "NE_T_EE": 16,
    "loads_and_elbow": 30,
    "tau_J": 7,
    "tau_J_d": 7,
    "dtau_J": 7,
    "q": 7,
    "q_d": 7,
    "dq": 7,
    "desired_rates_and_contacts": 40,
    "tau_ext_hat_filtered": 7,
    "O_F_ext_hat_K": 6,
    "K_F_ext_hat_K": 6,
    "desired_twist_and_elbow": 15,
    "O_T_EE_c": 16,
    "commanded_rates": 12,
    "theta": 7,
    "dtheta": 7,
    "accelerometers": 36,
}
STATE = np.dtype(
    [
        ("message_id", "<u8"),
        *((name, "<f4", count) for name, count in _FLOAT_FIELDS.items()),
        ("modes", "u1", 2),
        ("errors", "?", ERROR_COUNT),
        ("reflex_reason", "?", ERROR_COUNT),
        ("robot_mode", "u1"),
        ("control_command_success_rate", "<f4"),
    ]
)


def new_state(flange_to_tool: Pose) -> NDArray[np.void]:
    """Return one record of type STATE, with the fields filled that never change."""
    state = np.zeros((), STATE)
    for name in ("F_T_EE", "F_T_NE"):
        state[name] = pose_matrix(flange_to_tool)
    for name in ("EE_T_K", "NE_T_EE", "O_T_EE_d", "O_T_EE_c"):
        state[name] = np.eye(4).ravel()
    state["control_command_success_rate"] = 1.0
    return state


def pose_matrix(pose: Pose) -> list[float]:
    """Return a pose as the 16 numbers of its homogeneous matrix, by columns."""
    numbers = pose.tolist()
    x_axis, y_axis, z_axis = (
        rotations.rotate_components(numbers[3:], axis) for axis in ((1, 0, 0), (0, 1, 0), (0, 0, 1))
    )
    return [*x_axis, 0, *y_axis, 0, *z_axis, 0, *numbers[:3], 1]


def read_thresholds(payload: bytes) -> tuple[Array, Array]:
    """Return the wrench and the joint torques at which a Set Collision Behavior command has the robot stop."""
    numbers = np.array(COLLISION_BEHAVIOR.unpack(payload))
    return numbers[_WRENCH_THRESHOLDS], numbers[_TORQUE_THRESHOLDS]


def robot_model() -> str:
    """Return the URDF that libfranka asks the robot for. It must have speed limits, though nothing uses them."""
    parts = ['<link name="link0"/>']
    for number, link in enumerate(FR3.links, 1):
        low, high = link.limits
        xx, yy, zz = link.inertia
        parts.append(f"""
<link name="link{number}"><inertial><origin xyz="{xml_numbers(link.centre_of_mass)}"/><mass value="{link.mass}"/>
  <inertia ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="joint{number}" type="revolute"><parent link="link{number - 1}"/><child link="link{number}"/>
  <origin xyz="{xml_numbers(link.offset)}" rpy="{link.roll} 0 0"/><axis xyz="0 0 1"/>
  <limit lower="{low}" upper="{high}" effort="87" velocity="2"/>
  <position_based_velocity_limits velocity_offset="0.3" deceleration_limit="5"/></joint>""")
    parts.append(f"""
<link name="link8"/>
<joint name="flange" type="fixed"><parent link="link7"/><child link="link8"/>
  <origin xyz="0 0 {FR3.hand_offset}"/></joint>""")
    return f'<robot name="fr3">{"".join(parts)}</robot>'
