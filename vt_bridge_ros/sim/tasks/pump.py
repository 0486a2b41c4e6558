"""Press a pump dispenser through its stroke, then let go."""

from collections.abc import Iterator

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.sim.hand import Hand, along
from vt_bridge_ros.sim.task import Task, place

STROKE = 0.02
PRELOAD = 0.4
FULL_FORCE = (30.0, 45.0)
DRILL_FORCE = 41.0
HEIGHT = 0.17
PRESSED, RELEASED = 0.9 * STROKE, 0.1 * STROKE


class Pump(Task):
    name = "pump"
    instruction = "Press the pump"
    scene = f"""
<body name="bottle" mocap="true">
  <geom class="object" type="cylinder" size="0.032 0.058" pos="0 0 0.058" rgba="0.2 0.45 0.8 1"/>
  <geom class="object" type="cylinder" size="0.014 0.01" pos="0 0 0.126"/>
  <body pos="0 0 {HEIGHT}">
    <inertial mass="0.05" pos="0 0 0" diaginertia="1e-5 1e-5 1e-5"/>
    <joint name="stroke" type="slide" axis="0 0 -1" range="0 {STROKE}" stiffness="1" damping="15"
           solreflimit="0.004 1" solimplimit="0.95 0.99 0.001"/>
    <geom name="head" class="object" type="cylinder" size="0.012 0.006" pos="0 0 -0.006" rgba="0.95 0.35 0.1 1"/>
    <geom type="box" size="0.004 0.01 0.003" pos="0 0.02 -0.007"/>
    <geom type="cylinder" size="0.004 0.014" pos="0 0 -0.026"/>
  </body>
</body>"""

    def draw(self, rng: np.random.Generator) -> None:
        self.top, self.full_force = place(rng, HEIGHT), rng.uniform(*FULL_FORCE)
        self._pressed = False
        model, data = self.world.model, self.world.data
        self._joint = data.joint("stroke")
        spring = (1 - PRELOAD) * self.full_force / STROKE
        model.joint("stroke").stiffness[0] = spring
        model.joint("stroke").qpos_spring[0] = -PRELOAD * self.full_force / spring
        data.mocap_pos[0] = [*self.top[:2], 0]
        self._joint.qpos[0] = self._joint.qvel[0] = 0

    @property
    def stroke(self) -> float:
        return float(self._joint.qpos[0])

    def judge(self) -> None:
        if not self.loose and self.touches("tip", "head"):
            self.loose, self.aim_error = True, poses.length(self.world.tip[:2] - self.top[:2])
        self._pressed |= self.stroke >= PRESSED
        self.strict |= self._pressed and self.stroke <= RELEASED

    def operator(self, rng: np.random.Generator, period: float) -> Iterator[Array]:
        hand = Hand(self.world.tip, rng, period)
        yield from hand.reach_above(self.top)
        aim, speed, feel = self.top[:2] + rng.normal(0, 0.0005, 2), rng.uniform(0.04, 0.05), hand.reaction()
        while (stroke := feel(self.stroke)) < 0.97 * STROKE:
            miss = np.zeros(2) if self.loose else aim - self.world.tip[:2]
            yield hand.descend(miss, speed * (1 - 0.6 * stroke / STROKE))
        yield from hand.pause(0.15, 0.3)
        yield from hand.lift_to(HEIGHT + 0.04)

    def press(self, stiffness: float, period: float) -> Iterator[Array]:
        stroke = STROKE * min((DRILL_FORCE / self.full_force - PRELOAD) / (1 - PRELOAD), 1)
        above, end = self.top + np.array([0, 0, 0.02]), self.top - np.array([0, 0, stroke + DRILL_FORCE / stiffness])
        return along(self.world.tip.copy(), (above, 0.08), (end, 0.07), period=period)
