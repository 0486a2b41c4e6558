"""The Franka FR3 and the UR5e, in primitive shapes and with the same hand.

Offsets, ranges, masses and inertias are the figures of franka_description 1.0.1 (products of inertia
left out), and the offsets and masses of ur_description. The UR's inertias, all rotor inertias and dry
friction are our own estimates. No figure here comes from `core`, so that a mistake there shows.
"""

from math import cos, pi, sin
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Pose
from vt_bridge_ros.core.geometry.kinematics import ARMS

# From the hand's axis to the centre of a closed finger.
FINGER_OFFSET_M = 0.005
# From the hand's origin to the fingertip.
HAND_LENGTH_M = 0.1034
# An arm that reports its bare flange carries the hand on an adapter, so that the fingertip is 0.15 m from the flange.
ADAPTER_LENGTH_M = 0.15 - HAND_LENGTH_M

type Triple = tuple[float, float, float]


class Link(NamedTuple):
    """One link, and the revolute joint that turns it about its own z axis. All values are in SI units."""

    # The joint's origin in the frame of the link before it.
    offset: Triple
    # The joint frame's rotation about the x axis of the link before it.
    roll: float
    # The joint's lowest and highest angle.
    limits: tuple[float, float]
    mass: float
    centre_of_mass: Triple
    # The moments about the link's axes, at the centre of mass.
    inertia: Triple
    # The motor's inertia, as it acts at the joint.
    rotor_inertia: float
    # The joint's dry friction, in Nm.
    friction: float


class Arm(NamedTuple):
    """An arm's links, and how the hand is mounted on the last one. Lengths are in m, and angles in rad."""

    joints: tuple[str, ...]
    links: tuple[Link, ...]
    # Where the inverse kinematics for the home pose starts, which decides the elbow's posture.
    initial_angles: tuple[float, ...]
    # The rotation of the first joint's mount about the base's z axis.
    base_yaw: float
    # From the last link's origin to the hand's, along their z axis.
    hand_offset: float
    # The hand's rotation about that axis.
    hand_yaw: float
    # From the hand's origin to the tool frame, whose pose the driver reports, along that axis.
    tool_offset: float

    @property
    def tool_to_tip(self) -> float:
        """The distance from the tool frame to the fingertip, along the tool's z axis."""
        return HAND_LENGTH_M - self.tool_offset


FR3 = Arm(
    joints=ARMS["fr3"].joints,
    links=(
        Link(
            offset=(0, 0, 0.333),
            roll=0,
            limits=(-2.7437, 2.7437),
            mass=2.927,
            centre_of_mass=(0, -0.018, -0.039),
            inertia=(0.0239, 0.0225, 0.0064),
            rotor_inertia=0.2,
            friction=0.4,
        ),
        Link(
            offset=(0, 0, 0),
            roll=-pi / 2,
            limits=(-1.7837, 1.7837),
            mass=2.936,
            centre_of_mass=(0.003, -0.074, 0.009),
            inertia=(0.0419, 0.0251, 0.0617),
            rotor_inertia=0.2,
            friction=0.4,
        ),
        Link(
            offset=(0, -0.316, 0),
            roll=pi / 2,
            limits=(-2.9007, 2.9007),
            mass=2.245,
            centre_of_mass=(0.041, -0.005, -0.029),
            inertia=(0.0241, 0.0197, 0.019),
            rotor_inertia=0.2,
            friction=0.4,
        ),
        Link(
            offset=(0.0825, 0, 0),
            roll=pi / 2,
            limits=(-3.0421, -0.1518),
            mass=2.616,
            centre_of_mass=(-0.046, 0.063, -0.009),
            inertia=(0.0345, 0.0289, 0.0413),
            rotor_inertia=0.2,
            friction=0.4,
        ),
        Link(
            offset=(-0.0825, 0.384, 0),
            roll=-pi / 2,
            limits=(-2.8065, 2.8065),
            mass=2.327,
            centre_of_mass=(-0.002, 0.029, -0.097),
            inertia=(0.0516, 0.0479, 0.0164),
            rotor_inertia=0.075,
            friction=0.2,
        ),
        Link(
            offset=(0, 0, 0),
            roll=pi / 2,
            limits=(0.5445, 4.5169),
            mass=1.817,
            centre_of_mass=(0.06, -0.041, -0.01),
            inertia=(0.0054, 0.0141, 0.0161),
            rotor_inertia=0.075,
            friction=0.2,
        ),
        Link(
            offset=(0.088, 0, 0),
            roll=pi / 2,
            limits=(-3.0159, 3.0159),
            mass=0.627,
            centre_of_mass=(0.005, 0.009, -0.016),
            inertia=(21e-5, 18e-5, 6e-5),
            rotor_inertia=0.075,
            friction=0.2,
        ),
    ),
    initial_angles=(0.0, -0.2, 0.0, -2.2, 0.0, 2.0, pi / 4),
    base_yaw=0.0,
    hand_offset=0.107,
    hand_yaw=-pi / 4,
    tool_offset=HAND_LENGTH_M,
)
# An FR3 with another gripper than the Franka Hand. Its driver reports the flange.
FR3_WITHOUT_HAND = FR3._replace(
    initial_angles=(*FR3.initial_angles[:-1], 0.0),
    hand_offset=FR3.hand_offset + ADAPTER_LENGTH_M,
    hand_yaw=0.0,
    tool_offset=-ADAPTER_LENGTH_M,
)
UR5E = Arm(
    joints=ARMS["ur5e"].joints,
    links=(
        Link(
            offset=(0, 0, 0.1625),
            roll=0,
            limits=(-2 * pi, 2 * pi),
            mass=3.761,
            centre_of_mass=(0, 0, 0),
            inertia=(0.01, 0.01, 0.007),
            rotor_inertia=2.0,
            friction=0.0,
        ),
        Link(
            offset=(0, 0, 0),
            roll=pi / 2,
            limits=(-2 * pi, 2 * pi),
            mass=8.058,
            centre_of_mass=(-0.2125, 0, 0.138),
            inertia=(0.015, 0.134, 0.134),
            rotor_inertia=2.0,
            friction=0.0,
        ),
        Link(
            offset=(-0.425, 0, 0),
            roll=0,
            limits=(-pi, pi),
            mass=2.846,
            centre_of_mass=(-0.1961, 0, 0.007),
            inertia=(0.004, 0.031, 0.031),
            rotor_inertia=2.0,
            friction=0.0,
        ),
        Link(
            offset=(-0.3922, 0, 0.1333),
            roll=0,
            limits=(-2 * pi, 2 * pi),
            mass=1.37,
            centre_of_mass=(0, 0, 0),
            inertia=(0.003, 0.003, 0.002),
            rotor_inertia=0.3,
            friction=0.0,
        ),
        Link(
            offset=(0, -0.0997, 0),
            roll=pi / 2,
            limits=(-2 * pi, 2 * pi),
            mass=1.3,
            centre_of_mass=(0, 0, 0),
            inertia=(0.003, 0.003, 0.002),
            rotor_inertia=0.3,
            friction=0.0,
        ),
        Link(
            offset=(0, 0.0996, 0),
            roll=-pi / 2,
            limits=(-2 * pi, 2 * pi),
            mass=0.365,
            centre_of_mass=(0, 0, -0.023),
            inertia=(1e-4, 1e-4, 1e-4),
            rotor_inertia=0.3,
            friction=0.0,
        ),
    ),
    initial_angles=(-0.3, -1.6, 1.7, -1.7, -pi / 2, -0.3 - pi / 2),
    base_yaw=pi,
    hand_offset=ADAPTER_LENGTH_M,
    hand_yaw=0.0,
    tool_offset=-ADAPTER_LENGTH_M,
)

# The closed fingers touch the world through one sphere whose lowest point is the tip.
_HAND_XML = f"""
<geom type="cylinder" size="0.042 0.03" pos="0 0 {{collar_offset}}" rgba="0.8 0.8 0.82 1"/>
<body name="hand" pos="0 0 {{hand_offset}}" euler="0 0 {{hand_yaw}}">
  <inertial mass="0.73" pos="-0.01 0 0.03" diaginertia="0.001 0.0025 0.0017"/>
  <geom class="solid" type="box" size="0.025 0.09 0.026" pos="0 0 0.032" rgba="0.92 0.92 0.92 1"/>
  <geom name="finger1" type="box" size="0.008 0.005 0.022" pos="0 {FINGER_OFFSET_M} 0.08"
        rgba="0.15 0.15 0.17 1"/>
  <geom name="finger2" type="box" size="0.008 0.005 0.022" pos="0 {-FINGER_OFFSET_M} 0.08"
        rgba="0.15 0.15 0.17 1"/>
  <geom name="tip" class="solid" type="sphere" size="0.007" pos="0 0 0.0964" rgba="0.15 0.15 0.17 1"/>
  <site name="tip" pos="0 0 {HAND_LENGTH_M}" rgba="0 0 0 0"/>
  <site name="tool" pos="0 0 {{tool_offset}}" rgba="0 0 0 0"/>
  <camera name="wrist" pos="0.065 0 0.04" xyaxes="0 1 0 0.94 0 0.34" fovy="70" resolution="128 128"/>
  <frame pos="0 0 {HAND_LENGTH_M}">{{held}}</frame>
</body>
"""


def flange_to_tool(arm: Arm) -> Pose:
    """Return the pose of the tool frame in the frame of an FR3's flange."""
    distance = arm.hand_offset - FR3.hand_offset + arm.tool_offset
    return np.array([0, 0, distance, 0, 0, sin(arm.hand_yaw / 2), cos(arm.hand_yaw / 2)])


def arm_xml(arm: Arm, held: str, base_position: Triple) -> str:
    """Return the arm as nested MJCF bodies.

    `held` is MJCF for what the hand holds. Its frame is at the fingertip, with z pointing out of the hand.
    """
    xml = _HAND_XML.format(
        collar_offset=arm.hand_offset - 0.03,
        hand_offset=arm.hand_offset,
        hand_yaw=arm.hand_yaw,
        tool_offset=arm.tool_offset,
        held=held,
    )
    # The bodies are wrapped from the hand back to the base. Each draws a capsule to its child.
    child_offset = (0.0, 0.0, 0.0)
    for name, link in reversed(list(zip(arm.joints, arm.links, strict=True))):
        capsule = ""
        if any(child_offset):
            capsule = f'<geom type="capsule" size="0.045" fromto="0 0 0 {xml_numbers(child_offset)}"/>'
        xml = f"""
<body pos="{xml_numbers(link.offset)}" euler="{link.roll} 0 0">
  <inertial mass="{link.mass}" pos="{xml_numbers(link.centre_of_mass)}" diaginertia="{xml_numbers(link.inertia)}"/>
  <joint name="{name}" range="{xml_numbers(link.limits)}" armature="{link.rotor_inertia}"
         frictionloss="{link.friction}"/>
  <geom type="cylinder" size="0.05 0.05" rgba="0.3 0.3 0.32 1"/>{capsule}{xml}
</body>"""
        child_offset = link.offset
    base = f'<geom type="capsule" size="0.06" fromto="0 0 0 {xml_numbers(child_offset)}"/>'
    return f'<body pos="{xml_numbers(base_position)}" euler="0 0 {arm.base_yaw}">{base}{xml}</body>'


def xml_numbers(values: tuple[float, ...]) -> str:
    return " ".join(map(str, values))
