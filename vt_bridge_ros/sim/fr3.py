"""The Franka FR3 with its hand, in primitive shapes.

Offsets, ranges, masses and inertias are the figures of franka_description 1.0.1 (products of inertia
left out). Rotor inertia and dry friction are our own estimates.
"""

from math import pi
from typing import NamedTuple

JOINT_NAMES = tuple(f"fr3_joint{number}" for number in range(1, 8))
FINGER_NAMES = ("fr3_finger_joint1", "fr3_finger_joint2")
READY = (0.0, -0.2, 0.0, -2.2, 0.0, 2.0, pi / 4)
TORQUE_LIMITS = (87.0, 87.0, 87.0, 87.0, 12.0, 12.0, 12.0)
FINGER_OFFSET = 0.005

type Triple = tuple[float, float, float]


class Link(NamedTuple):
    offset: Triple
    roll: float
    limits: tuple[float, float]
    mass: float
    centre: Triple
    inertia: Triple


LINKS = (
    Link((0, 0, 0.333), 0, (-2.7437, 2.7437), 2.927, (0, -0.018, -0.039), (0.0239, 0.0225, 0.0064)),
    Link((0, 0, 0), -pi / 2, (-1.7837, 1.7837), 2.936, (0.003, -0.074, 0.009), (0.0419, 0.0251, 0.0617)),
    Link((0, -0.316, 0), pi / 2, (-2.9007, 2.9007), 2.245, (0.041, -0.005, -0.029), (0.0241, 0.0197, 0.019)),
    Link((0.0825, 0, 0), pi / 2, (-3.0421, -0.1518), 2.616, (-0.046, 0.063, -0.009), (0.0345, 0.0289, 0.0413)),
    Link((-0.0825, 0.384, 0), -pi / 2, (-2.8065, 2.8065), 2.327, (-0.002, 0.029, -0.097), (0.0516, 0.0479, 0.0164)),
    Link((0, 0, 0), pi / 2, (0.5445, 4.5169), 1.817, (0.06, -0.041, -0.01), (0.0054, 0.0141, 0.0161)),
    Link((0.088, 0, 0), pi / 2, (-3.0159, 3.0159), 0.627, (0.005, 0.009, -0.016), (0.00021, 0.00018, 0.00006)),
)

# The closed fingers touch the world through one sphere whose lowest point is the tool centre point.
_HAND = f"""
<geom type="cylinder" size="0.042 0.03" pos="0 0 0.077" rgba="0.8 0.8 0.82 1"/>
<body name="hand" pos="0 0 0.107" euler="0 0 {-pi / 4}">
  <inertial mass="0.73" pos="-0.01 0 0.03" diaginertia="0.001 0.0025 0.0017"/>
  <geom class="solid" type="box" size="0.025 0.09 0.026" pos="0 0 0.032" rgba="0.92 0.92 0.92 1"/>
  <geom name="finger1" type="box" size="0.008 0.005 0.022" pos="0 {FINGER_OFFSET} 0.08" rgba="0.15 0.15 0.17 1"/>
  <geom name="finger2" type="box" size="0.008 0.005 0.022" pos="0 {-FINGER_OFFSET} 0.08" rgba="0.15 0.15 0.17 1"/>
  <geom name="tip" class="solid" type="sphere" size="0.007" pos="0 0 0.0964" rgba="0.15 0.15 0.17 1"/>
  <site name="tcp" pos="0 0 0.1034" rgba="0 0 0 0"/>
  <camera name="wrist" pos="0.065 0 0.04" xyaxes="0 1 0 0.94 0 0.34" fovy="70" resolution="128 128"/>
</body>
"""


def arm_xml() -> str:
    """The arm as nested MJCF bodies."""
    inner, reach = _HAND, (0.0, 0.0, 0.0)
    for number, link in reversed(list(enumerate(LINKS, 1))):
        armature, friction = (0.2, 0.4) if number <= 4 else (0.075, 0.2)
        limb = f'<geom type="capsule" size="0.045" fromto="0 0 0 {_text(reach)}"/>' if any(reach) else ""
        inner = f"""
<body pos="{_text(link.offset)}" euler="{link.roll} 0 0">
  <inertial mass="{link.mass}" pos="{_text(link.centre)}" diaginertia="{_text(link.inertia)}"/>
  <joint name="fr3_joint{number}" range="{_text(link.limits)}" armature="{armature}" frictionloss="{friction}"/>
  <geom type="cylinder" size="0.05 0.05" rgba="0.3 0.3 0.32 1"/>{limb}{inner}
</body>"""
        reach = link.offset
    return f'<geom type="capsule" size="0.06" fromto="0 0 0 {_text(reach)}"/>{inner}'


def _text(values: tuple[float, ...]) -> str:
    return " ".join(map(str, values))
