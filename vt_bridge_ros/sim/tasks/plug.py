"""Push a plug home in a socket that is not quite where it seems."""

from collections.abc import Iterator

import mujoco
import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.sim.hand import Hand, along
from vt_bridge_ros.sim.task import Task, place

HEIGHT = 0.15
# The plug's half-width, and how far it stands out of the fingers.
SIDE, LENGTH = 0.006, 0.02
CLEARANCE, CHAMFER = 0.0005, 0.0025
# The socket's contacts grip the plug over the last part of its depth.
DEPTH, GRIP, SEATED = 0.014, 0.006, 0.001
SOCKET_ERROR, TILT, DRAG, SEATING_FORCE = 0.002, np.radians(2), (0.5, 1.5), (30.0, 45.0)
# As shares of the seating force: the contacts' friction, and their spring's push at the start and the end of the grip.
FRICTION, SPRING = 0.6, (0.15, 0.4)

_HOLE, _OUTSIDE = SIDE + CLEARANCE, 0.03
_OUTLINE = ((_HOLE, -0.14), (_HOLE, -CHAMFER), (_HOLE + CHAMFER, 0), (_OUTSIDE, 0), (_OUTSIDE, -0.14))
_WALL = " ".join(f"{x} {y} {z}" for x, z in _OUTLINE for y in (-_OUTSIDE, _OUTSIDE))
_WALLS = "".join(
    f'<geom class="surface" type="mesh" mesh="wall" euler="0 0 {side * np.pi / 2}" solref="-5000 -25" friction="0.3" '
    'group="3"/>'
    for side in range(4)
)


class Plug(Task):
    name = "plug"
    instruction = "Push the plug into the socket"
    # The cameras see the socket's cover, and the plug meets the socket behind it.
    scene = f"""
<body name="cover" mocap="true">
  <geom type="box" size="{_OUTSIDE} {_OUTSIDE} 0.075" pos="0 0 -0.075" rgba="0.2 0.45 0.8 1"/>
  <geom type="box" size="0.013 0.013 0.0002" rgba="0.95 0.35 0.1 1"/>
  <geom type="box" size="{_HOLE} {_HOLE} 0.0004" rgba="0.05 0.05 0.05 1"/>
</body>
<body name="socket" mocap="true">{_WALLS}
  <body name="contacts" pos="0 0 {GRIP - DEPTH}">
    <inertial mass="0.1" pos="0 0 0" diaginertia="1e-5 1e-5 1e-5"/>
    <joint name="grip" type="slide" axis="0 0 -1" range="0 {GRIP}" stiffness="1" damping="40" frictionloss="1"
           solreflimit="0.004 1" solimplimit="0.95 0.99 0.001" solreffriction="0.002 1" solimpfriction="0.999 0.999 1"/>
    <geom name="contacts" class="object" type="sphere" size="0.003" pos="0 0 -0.003" priority="1" condim="1"
          solref="-20000 -100" solimp="0.95 0.95 0.001" group="3"/>
  </body>
</body>"""
    held = f"""
<body name="plug">
  <inertial mass="0.001" pos="0 0 0" diaginertia="1e-7 1e-7 1e-7"/>
  <geom name="plug" class="solid" type="box" size="{SIDE} {SIDE} {LENGTH / 2}" pos="0 0 {LENGTH / 2}"
        rgba="0.1 0.6 0.3 1"/>
  <site name="end" pos="0 0 {LENGTH}" rgba="0 0 0 0"/>
</body>"""
    sections = f"""
<asset><mesh name="wall" vertex="{_WALL}"/></asset>
<equality><connect body1="plug" body2="contacts" anchor="0 0 {LENGTH}" active="false" solref="-20000 -100"
                   solimp="0.9 0.9 0.001"/></equality>"""

    def draw(self, rng: np.random.Generator) -> None:
        model, data = self.world.model, self.world.data
        cover = place(rng, HEIGHT)
        self.top = cover + np.array([0, 0, LENGTH])
        self.socket = cover + np.append(rng.uniform(-SOCKET_ERROR, SOCKET_ERROR, 2), 0)
        data.mocap_pos[:2] = cover, self.socket
        mujoco.mju_axisAngle2Quat(model.body("plug").quat, np.array([0.0, 1, 0]), rng.uniform(-TILT, TILT))
        heading = rng.uniform(0, 2 * np.pi)
        self._drag = rng.uniform(*DRAG) * np.array([np.cos(heading), np.sin(heading)])
        self.seating_force = rng.uniform(*SEATING_FORCE)
        grip, rise = model.joint("grip"), SPRING[1] - SPRING[0]
        grip.frictionloss[0] = FRICTION * self.seating_force
        grip.stiffness[0], grip.qpos_spring[0] = rise * self.seating_force / GRIP, -SPRING[0] / rise * GRIP
        self._joint, self._end, self._plug = data.joint("grip"), data.site("end").xpos, data.body("plug")
        self._joint.qpos[0] = self._joint.qvel[0] = data.eq_active[0] = 0
        self._plug.xfrc_applied[:] = 0

    @property
    def gripped(self) -> float:
        return float(self._joint.qpos[0])

    def judge(self) -> None:
        data, depth = self.world.data, HEIGHT - self._end[2]
        # The cable comes taut on the way down.
        self._plug.xfrc_applied[:2] = self._drag * min(max(1 + depth / 0.08, 0), 1)
        miss = self._end[:2] - self.socket[:2]
        if depth > 0 and np.isnan(self.aim_error):
            self.aim_error = poses.length(miss)
        self.loose |= bool(depth > 1.5 * CHAMFER and poses.length(miss) < SIDE)
        self.strict |= self.gripped >= GRIP - SEATED
        if self.gripped > 0.0005 and not data.eq_active[0]:
            self.world.model.eq_data[0, 3:6] = self._end - data.body("contacts").xpos
        data.eq_active[0] = self.gripped > 0.0005

    def operator(self, rng: np.random.Generator, period: float) -> Iterator[Array]:
        """It aims at what it sees. Only once it has felt the socket does it steer to where that is."""
        world, hand = self.world, Hand(self.world.tip, rng, period)
        yield from hand.reach_above(self.top)
        aim, speed, feel = self.top[:2] + rng.normal(0, 0.001, 2), rng.uniform(0.025, 0.035), hand.reaction()
        felt = False
        while not self.loose:
            force = feel(world.wrench[2])
            felt |= force > 2
            miss = self.socket[:2] - self._end[:2] if felt else aim - world.tip[:2]
            yield hand.descend(miss, speed * (1 - force / 10))
        speed, notice = rng.uniform(0.04, 0.05), hand.reaction()
        while (gripped := notice(self.gripped)) < 0.97 * GRIP:
            yield hand.descend(np.zeros(2), speed * (1 - 0.6 * gripped / GRIP))
        yield from hand.pause(0.15, 0.3)
        yield from hand.lift_to(world.tip[2])
        yield from hand.pause(0.3, 0.5)

    def press(self, stiffness: float, period: float) -> Iterator[Array]:
        above = self.socket + np.array([0, 0, LENGTH + 0.005])
        end = above - np.array([0, 0, 0.005 + DEPTH + (SEATING_FORCE[1] + 8) / stiffness])
        return along(self.world.tip.copy(), (above, 0.05), (end, 0.05), period=period)
