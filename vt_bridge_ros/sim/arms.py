"""The Franka FR3 and the UR5e, in primitive shapes and with the same hand.

Offsets, ranges, masses and inertias are the figures of franka_description 1.0.1 (products of inertia
left out), and the offsets and masses of ur_description. The UR's inertias, all rotor inertias and dry
friction are our own estimates. No figure here comes from `core`, so that a mistake there shows.
"""

from math import cos, pi, sin
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array

FINGER_OFFSET = 0.005
HAND_LENGTH = 0.1034

type Triple = tuple[float, float, float]


class Link(NamedTuple):
    offset: Triple
    roll: float
    limits: tuple[float, float]
    mass: float
    centre: Triple
    inertia: Triple
    rotor: float
    friction: float


class Arm(NamedTuple):
    """The hand sits `stem` along the last link's axis, turned by `yaw`. The reported frame is at `tool` in it."""

    joints: tuple[str, ...]
    links: tuple[Link, ...]
    ready: tuple[float, ...]
    base_yaw: float
    stem: float
    yaw: float
    tool: float


_BIG, _SMALL = (0.2, 0.4), (0.075, 0.2)
FR3 = Arm(
    joints=tuple(f"fr3_joint{number}" for number in range(1, 8)),
    links=(
        Link((0, 0, 0.333), 0, (-2.7437, 2.7437), 2.927, (0, -0.018, -0.039), (0.0239, 0.0225, 0.0064), *_BIG),
        Link((0, 0, 0), -pi / 2, (-1.7837, 1.7837), 2.936, (0.003, -0.074, 0.009), (0.0419, 0.0251, 0.0617), *_BIG),
        Link((0, -0.316, 0), pi / 2, (-2.9007, 2.9007), 2.245, (0.041, -0.005, -0.029), (0.0241, 0.0197, 0.019), *_BIG),
        Link(
            (0.0825, 0, 0), pi / 2, (-3.0421, -0.1518), 2.616, (-0.046, 0.063, -0.009), (0.0345, 0.0289, 0.0413), *_BIG
        ),
        Link(
            (-0.0825, 0.384, 0),
            -pi / 2,
            (-2.8065, 2.8065),
            2.327,
            (-0.002, 0.029, -0.097),
            (0.0516, 0.0479, 0.0164),
            *_SMALL,
        ),
        Link((0, 0, 0), pi / 2, (0.5445, 4.5169), 1.817, (0.06, -0.041, -0.01), (0.0054, 0.0141, 0.0161), *_SMALL),
        Link((0.088, 0, 0), pi / 2, (-3.0159, 3.0159), 0.627, (0.005, 0.009, -0.016), (21e-5, 18e-5, 6e-5), *_SMALL),
    ),
    ready=(0.0, -0.2, 0.0, -2.2, 0.0, 2.0, pi / 4),
    base_yaw=0.0,
    stem=0.107,
    yaw=-pi / 4,
    tool=HAND_LENGTH,
)
# On a flange that reports no tool, the fingers end 0.15 m below it.
_ADAPTER = 0.15 - HAND_LENGTH
FR3_WITHOUT_HAND = FR3._replace(ready=(*FR3.ready[:-1], 0.0), stem=FR3.stem + _ADAPTER, yaw=0.0, tool=-_ADAPTER)

_TURNS = (-2 * pi, 2 * pi)
UR5E = Arm(
    joints=tuple(f"{n}_joint" for n in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")),
    links=(
        Link((0, 0, 0.1625), 0, _TURNS, 3.761, (0, 0, 0), (0.01, 0.01, 0.007), 2.0, 0.0),
        Link((0, 0, 0), pi / 2, _TURNS, 8.058, (-0.2125, 0, 0.138), (0.015, 0.134, 0.134), 2.0, 0.0),
        Link((-0.425, 0, 0), 0, (-pi, pi), 2.846, (-0.1961, 0, 0.007), (0.004, 0.031, 0.031), 2.0, 0.0),
        Link((-0.3922, 0, 0.1333), 0, _TURNS, 1.37, (0, 0, 0), (0.003, 0.003, 0.002), 0.3, 0.0),
        Link((0, -0.0997, 0), pi / 2, _TURNS, 1.3, (0, 0, 0), (0.003, 0.003, 0.002), 0.3, 0.0),
        Link((0, 0.0996, 0), -pi / 2, _TURNS, 0.365, (0, 0, -0.023), (1e-4, 1e-4, 1e-4), 0.3, 0.0),
    ),
    ready=(-0.3, -1.6, 1.7, -1.7, -pi / 2, -0.3 - pi / 2),
    base_yaw=pi,
    stem=_ADAPTER,
    yaw=0.0,
    tool=-_ADAPTER,
)

# The closed fingers touch the world through one sphere whose lowest point is the tip.
_HAND = f"""
<geom type="cylinder" size="0.042 0.03" pos="0 0 {{collar}}" rgba="0.8 0.8 0.82 1"/>
<body name="hand" pos="0 0 {{stem}}" euler="0 0 {{yaw}}">
  <inertial mass="0.73" pos="-0.01 0 0.03" diaginertia="0.001 0.0025 0.0017"/>
  <geom class="solid" type="box" size="0.025 0.09 0.026" pos="0 0 0.032" rgba="0.92 0.92 0.92 1"/>
  <geom name="finger1" type="box" size="0.008 0.005 0.022" pos="0 {FINGER_OFFSET} 0.08" rgba="0.15 0.15 0.17 1"/>
  <geom name="finger2" type="box" size="0.008 0.005 0.022" pos="0 {-FINGER_OFFSET} 0.08" rgba="0.15 0.15 0.17 1"/>
  <geom name="tip" class="solid" type="sphere" size="0.007" pos="0 0 0.0964" rgba="0.15 0.15 0.17 1"/>
  <site name="tip" pos="0 0 {HAND_LENGTH}" rgba="0 0 0 0"/>
  <site name="tool" pos="0 0 {{tool}}" rgba="0 0 0 0"/>
  <camera name="wrist" pos="0.065 0 0.04" xyaxes="0 1 0 0.94 0 0.34" fovy="70" resolution="128 128"/>
  <frame pos="0 0 {HAND_LENGTH}">{{held}}</frame>
</body>
"""


def flange_to_tool(arm: Arm) -> Array:
    """The pose of the reported frame on an FR3's flange."""
    return np.array([0, 0, arm.stem - FR3.stem + arm.tool, 0, 0, sin(arm.yaw / 2), cos(arm.yaw / 2)])


def arm_xml(arm: Arm, held: str, base_position: Triple) -> str:
    """The arm as nested MJCF bodies. What is `held` is placed from the fingertip, with z pointing on."""
    inner = _HAND.format(collar=arm.stem - 0.03, stem=arm.stem, yaw=arm.yaw, tool=arm.tool, held=held)
    reach = (0.0, 0.0, 0.0)
    for name, link in reversed(list(zip(arm.joints, arm.links, strict=True))):
        limb = f'<geom type="capsule" size="0.045" fromto="0 0 0 {xml_numbers(reach)}"/>' if any(reach) else ""
        inner = f"""
<body pos="{xml_numbers(link.offset)}" euler="{link.roll} 0 0">
  <inertial mass="{link.mass}" pos="{xml_numbers(link.centre)}" diaginertia="{xml_numbers(link.inertia)}"/>
  <joint name="{name}" range="{xml_numbers(link.limits)}" armature="{link.rotor}" frictionloss="{link.friction}"/>
  <geom type="cylinder" size="0.05 0.05" rgba="0.3 0.3 0.32 1"/>{limb}{inner}
</body>"""
        reach = link.offset
    base = f'<geom type="capsule" size="0.06" fromto="0 0 0 {xml_numbers(reach)}"/>'
    return f'<body pos="{xml_numbers(base_position)}" euler="0 0 {arm.base_yaw}">{base}{inner}</body>'


def xml_numbers(values: tuple[float, ...]) -> str:
    return " ".join(map(str, values))
