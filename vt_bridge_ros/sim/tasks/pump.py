"""Press a pump dispenser through its stroke, then let go."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from vt_bridge_ros.core import poses
from vt_bridge_ros.core.units import Array
from vt_bridge_ros.sim.world import World

STROKE = 0.02
PRELOAD = 0.4
FULL_FORCE = (30.0, 45.0)
CENTRE = np.array([0.5, 0.0])
SCATTER = 0.04
HEIGHT = 0.17
PRESSED, RELEASED = 0.9 * STROKE, 0.1 * STROKE


class Pump:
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

    def __init__(self, world: World, rng: np.random.Generator) -> None:
        """Draw the place, which the cameras show, and the full-stroke force, which only touch reveals."""
        self._world = world
        self.top = np.append(CENTRE + rng.uniform(-SCATTER, SCATTER, 2), HEIGHT)
        self.full_force = rng.uniform(*FULL_FORCE)
        self.loose = self.strict = self._pressed = False
        self.aim_error = float("nan")

        model, data = world.model, world.data
        self._joint = data.joint("stroke")
        self._touch = {model.geom("tip").id, model.geom("head").id}
        spring = (1 - PRELOAD) * self.full_force / STROKE
        model.joint("stroke").stiffness[0] = spring
        model.joint("stroke").qpos_spring[0] = -PRELOAD * self.full_force / spring
        data.mocap_pos[0] = [*self.top[:2], 0]
        self._joint.qpos[0] = self._joint.qvel[0] = 0
        world.update()

    @property
    def stroke(self) -> float:
        return float(self._joint.qpos[0])

    def judge(self) -> None:
        if not self.loose and any(set(pair) == self._touch for pair in self._world.data.contact.geom.tolist()):
            self.loose = True
            self.aim_error = poses.length(self._world.tip[:2] - self.top[:2])
        self._pressed |= self.stroke >= PRESSED
        self.strict |= self._pressed and self.stroke <= RELEASED

    def operator(self, rng: np.random.Generator, period: float) -> Iterator[Array]:
        """The positions that a person would command, one each period. It reads the true state."""
        hand = self._world.tip.copy()
        yield from _pause(hand, rng.uniform(0.0, 0.2), period)

        # A rough reach first. The correction that follows shows a backbone how to recover from a miss.
        start, hover = hand, self.top + rng.normal([0, 0, 0.04], [0.008, 0.008, 0.004])
        duration = 1.5 * poses.length(hover - start) / rng.uniform(0.08, 0.1)
        for phase in np.arange(0, 1, period / duration):
            hand = start + (hover - start) * phase**2 * (3 - 2 * phase)
            yield hand

        aim = self.top[:2] + rng.normal(0, 0.0005, 2)
        speed, felt = rng.uniform(0.04, 0.05), deque([0.0] * round(rng.uniform(0.12, 0.2) / period))
        while (stroke := felt.popleft()) < 0.97 * STROKE:
            felt.append(self.stroke)
            miss = np.zeros(2) if self.loose else aim - self._world.tip[:2]
            caution = (1 - 0.6 * stroke / STROKE) / (1 + (poses.length(miss) / 0.01) ** 2)
            hand = hand + period * np.append(3.5 * miss, -speed * caution)
            yield hand
        yield from _pause(hand, rng.uniform(0.15, 0.3), period)

        lift = np.array([0, 0, rng.uniform(0.07, 0.09) * period])
        while hand[2] < HEIGHT + 0.04:
            hand = hand + lift
            yield hand

    def press(self, force: float, stiffness: float, period: float) -> Iterator[Array]:
        """The positions that come down on the head and end by holding that force on it."""
        above = self.top + np.array([0, 0, 0.02])
        stroke = STROKE * min((force / self.full_force - PRELOAD) / (1 - PRELOAD), 1)
        start, end = self._world.tip.copy(), self.top - np.array([0, 0, stroke + force / stiffness])
        yield from np.linspace(start, above, round(poses.length(above - start) / 0.08 / period) + 2)
        yield from np.linspace(above, end, round(poses.length(end - above) / 0.07 / period))
        # The guard slows the target under load.
        yield from _pause(end, 1.5, period)


def _pause(hand: Array, duration: float, period: float) -> Iterator[Array]:
    return iter([hand] * round(duration / period))
