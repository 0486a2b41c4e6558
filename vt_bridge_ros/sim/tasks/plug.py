"""Push a plug home in a socket that is not quite where it seems."""

from collections.abc import Iterator

import mujoco
import numpy as np

from vt_bridge_ros.core.arrays import Vector3
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.sim.hand import Hand, along
from vt_bridge_ros.sim.task import Task, place

# Of the socket's mouth.
HEIGHT_M = 0.15
PLUG_HALF_WIDTH_M = 0.006
# How far the plug stands out of the fingers.
PLUG_LENGTH_M = 0.02
# Between the plug and each wall.
CLEARANCE_M = 0.0005
CHAMFER_M = 0.0025
SOCKET_DEPTH_M = 0.014
# The socket's contacts grip the plug over this last part of its depth.
GRIP_LENGTH_M = 0.006
# They resist a pull once the plug is this far into them.
HOLDING_DEPTH_M = 0.0005
# The plug has entered the socket at this depth, which is past the chamfer.
ENTERED_DEPTH_M = 1.5 * CHAMFER_M
# It is seated this near to the bottom.
SEATED_TOLERANCE_M = 0.001

# The hidden values. The socket is off its cover on x and on y, and the plug is tilted in the fingers.
MAX_SOCKET_ERROR_M = 0.002
MAX_TILT_RAD = np.radians(2)
CABLE_DRAG_N = (0.5, 1.5)
SEATING_FORCE_N = (30.0, 45.0)
# The cable comes taut over this last part of the way down to the socket.
CABLE_SLACK_M = 0.08
# As fractions of the seating force: the contacts' friction, and their spring's force at each end of the grip.
FRICTION_FRACTION = 0.6
SPRING_START_FRACTION = 0.15
SPRING_END_FRACTION = 0.4

# The operator.
AIM_STD_M = 0.001
SEARCH_SPEED_M_S = (0.025, 0.035)
CONTACT_THRESHOLD_N = 2
# While it searches for the hole, it slows down with the force, to a standstill at this one.
SEARCH_FORCE_N = 10
INSERTION_SPEED_M_S = (0.04, 0.05)
# By the end of the grip it has slowed down by this fraction.
SLOWDOWN_FRACTION = 0.6
# It stops pushing once it notices that the plug is this far into the contacts.
STOP_DEPTH_M = 0.97 * GRIP_LENGTH_M
HOLD_S = (0.15, 0.3)
FINAL_PAUSE_S = (0.3, 0.5)

# The drill's insertion, which seats any plug.
DRILL_FORCE_N = SEATING_FORCE_N[1] + 8
DRILL_HOVER_M = 0.005
DRILL_SPEED_M_S = 0.05

# The socket is four copies of one chamfered wall, each a quarter turn on.
_HOLE_HALF_WIDTH_M = PLUG_HALF_WIDTH_M + CLEARANCE_M
_SOCKET_HALF_WIDTH_M = 0.03
_WALL_HEIGHT_M = 0.14
_WALL_OUTLINE_XZ = (
    (_HOLE_HALF_WIDTH_M, -_WALL_HEIGHT_M),
    (_HOLE_HALF_WIDTH_M, -CHAMFER_M),
    (_HOLE_HALF_WIDTH_M + CHAMFER_M, 0),
    (_SOCKET_HALF_WIDTH_M, 0),
    (_SOCKET_HALF_WIDTH_M, -_WALL_HEIGHT_M),
)
_WALL_VERTICES = " ".join(
    f"{x} {y} {z}" for x, z in _WALL_OUTLINE_XZ for y in (-_SOCKET_HALF_WIDTH_M, _SOCKET_HALF_WIDTH_M)
)
_WALLS_XML = "".join(
    f'<geom class="surface" type="mesh" mesh="wall" euler="0 0 {side * np.pi / 2}" solref="-5000 -25" friction="0.3" '
    'group="3"/>'
    for side in range(4)
)


class Plug(Task):
    """Loose success is a plug that has entered the socket. Strict success is one that is seated."""

    name = "plug"
    instruction = "Push the plug into the socket"
    # The cameras see the socket's cover, and the plug meets the socket behind it.
    # The socket's electrical contacts are a sprung slider, which the plug pushes ahead of itself.
    scene = f"""
<body name="cover" mocap="true">
  <geom type="box" size="{_SOCKET_HALF_WIDTH_M} {_SOCKET_HALF_WIDTH_M} 0.075" pos="0 0 -0.075"
        rgba="0.2 0.45 0.8 1"/>
  <geom type="box" size="0.013 0.013 0.0002" rgba="0.95 0.35 0.1 1"/>
  <geom type="box" size="{_HOLE_HALF_WIDTH_M} {_HOLE_HALF_WIDTH_M} 0.0004" rgba="0.05 0.05 0.05 1"/>
</body>
<body name="socket" mocap="true">{_WALLS_XML}
  <body name="contacts" pos="0 0 {GRIP_LENGTH_M - SOCKET_DEPTH_M}">
    <inertial mass="0.1" pos="0 0 0" diaginertia="1e-5 1e-5 1e-5"/>
    <joint name="grip" type="slide" axis="0 0 -1" range="0 {GRIP_LENGTH_M}" stiffness="1" damping="40"
           frictionloss="1" solreflimit="0.004 1" solimplimit="0.95 0.99 0.001"
           solreffriction="0.002 1" solimpfriction="0.999 0.999 1"/>
    <geom name="contacts" class="object" type="sphere" size="0.003" pos="0 0 -0.003" priority="1" condim="1"
          solref="-20000 -100" solimp="0.95 0.95 0.001" group="3"/>
  </body>
</body>"""
    held = f"""
<body name="plug">
  <inertial mass="0.001" pos="0 0 0" diaginertia="1e-7 1e-7 1e-7"/>
  <geom name="plug" class="solid" type="box" size="{PLUG_HALF_WIDTH_M} {PLUG_HALF_WIDTH_M} {PLUG_LENGTH_M / 2}"
        pos="0 0 {PLUG_LENGTH_M / 2}" rgba="0.1 0.6 0.3 1"/>
  <site name="end" pos="0 0 {PLUG_LENGTH_M}" rgba="0 0 0 0"/>
</body>"""
    # While it is active, the constraint ties the plug to the contacts, which then also resist a pull.
    sections = f"""
<asset><mesh name="wall" vertex="{_WALL_VERTICES}"/></asset>
<equality><connect body1="plug" body2="contacts" anchor="0 0 {PLUG_LENGTH_M}" active="false" solref="-20000 -100"
                   solimp="0.9 0.9 0.001"/></equality>"""

    def draw(self, rng: np.random.Generator) -> None:
        model = self.world.model
        data = self.world.data
        cover = place(rng, HEIGHT_M)
        self.top = cover + np.array([0, 0, PLUG_LENGTH_M])
        self.socket = cover + np.append(rng.uniform(-MAX_SOCKET_ERROR_M, MAX_SOCKET_ERROR_M, 2), 0)
        data.mocap_pos[0] = cover
        data.mocap_pos[1] = self.socket
        tilt = rng.uniform(-MAX_TILT_RAD, MAX_TILT_RAD)
        mujoco.mju_axisAngle2Quat(model.body("plug").quat, np.array([0.0, 1, 0]), tilt)
        heading = rng.uniform(0, 2 * np.pi)
        self._cable_drag = rng.uniform(*CABLE_DRAG_N) * np.array([np.cos(heading), np.sin(heading)])

        self.seating_force = rng.uniform(*SEATING_FORCE_N)
        contacts = model.joint("grip")
        spring_rise = SPRING_END_FRACTION - SPRING_START_FRACTION
        contacts.frictionloss[0] = FRICTION_FRACTION * self.seating_force
        contacts.stiffness[0] = spring_rise * self.seating_force / GRIP_LENGTH_M
        contacts.qpos_spring[0] = -SPRING_START_FRACTION / spring_rise * GRIP_LENGTH_M

        self._joint = data.joint("grip")
        self._joint.qpos[0] = 0
        self._joint.qvel[0] = 0
        data.eq_active[0] = False
        self._plug_end = data.site("end").xpos
        self._plug = data.body("plug")
        self._plug.xfrc_applied[:] = 0

    @property
    def gripped(self) -> float:
        """How far the plug is into the socket's contacts, in m."""
        return float(self._joint.qpos[0])

    def judge(self) -> None:
        depth = HEIGHT_M - self._plug_end[2]
        miss = poses.length(self._plug_end[:2] - self.socket[:2])
        if depth > 0 and np.isnan(self.aim_error):
            self.aim_error = miss
        if depth > ENTERED_DEPTH_M and miss < PLUG_HALF_WIDTH_M:
            self.loose = True
        if self.gripped >= GRIP_LENGTH_M - SEATED_TOLERANCE_M:
            self.strict = True
        self._update_physics(depth)

    def operator(self, rng: np.random.Generator, period: float) -> Iterator[Vector3]:
        """Aim at the cover, steer to the true socket only after feeling it, seat the plug, and take the force off."""
        world = self.world
        hand = Hand(world.tip, rng, period)
        yield from hand.reach_above(self.top)
        aim = self.top[:2] + rng.normal(0, AIM_STD_M, 2)
        speed = rng.uniform(*SEARCH_SPEED_M_S)
        delayed_force = hand.reaction()
        has_felt_socket = False
        while not self.loose:
            force = delayed_force(world.wrench[2])
            if force > CONTACT_THRESHOLD_N:
                has_felt_socket = True
            miss = self.socket[:2] - self._plug_end[:2] if has_felt_socket else aim - world.tip[:2]
            yield hand.descend(miss, speed * (1 - force / SEARCH_FORCE_N))

        speed = rng.uniform(*INSERTION_SPEED_M_S)
        delayed_depth = hand.reaction()
        while (gripped := delayed_depth(self.gripped)) < STOP_DEPTH_M:
            yield hand.descend(np.zeros(2), speed * (1 - SLOWDOWN_FRACTION * gripped / GRIP_LENGTH_M))
        yield from hand.pause(*HOLD_S)
        yield from hand.lift_to(world.tip[2])
        yield from hand.pause(*FINAL_PAUSE_S)

    def press(self, stiffness: float, period: float) -> Iterator[Vector3]:
        """Go straight into the true socket, until the controller's spring presses with DRILL_FORCE_N."""
        above = self.socket + np.array([0, 0, PLUG_LENGTH_M + DRILL_HOVER_M])
        seated = above - np.array([0, 0, DRILL_HOVER_M + SOCKET_DEPTH_M + DRILL_FORCE_N / stiffness])
        return along(self.world.tip.copy(), (above, DRILL_SPEED_M_S), (seated, DRILL_SPEED_M_S), period=period)

    def _update_physics(self, depth: float) -> None:
        """Set the cable's drag for the plug's depth, and tie the plug to the contacts while they hold it."""
        data = self.world.data
        tautness = min(max(1 + depth / CABLE_SLACK_M, 0), 1)
        self._plug.xfrc_applied[:2] = self._cable_drag * tautness
        is_held = self.gripped > HOLDING_DEPTH_M
        if is_held and not data.eq_active[0]:
            # The constraint's anchor on the contacts is where the plug's end is now.
            self.world.model.eq_data[0, 3:6] = self._plug_end - data.body("contacts").xpos
        data.eq_active[0] = is_held
