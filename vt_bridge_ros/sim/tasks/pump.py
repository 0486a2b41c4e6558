"""Press a pump dispenser through its stroke, then let go."""

from collections.abc import Iterator

import numpy as np

from vt_bridge_ros.core.arrays import Vector3
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.sim.hand import Hand, along
from vt_bridge_ros.sim.task import Task, place

# Of the top of the pump's head.
HEIGHT_M = 0.17
STROKE_M = 0.02
# The hidden force at the end of the stroke.
FULL_FORCE_N = (30.0, 45.0)
# The force at the start of the stroke, as a fraction of that.
PRELOAD_FRACTION = 0.4
# The head counts as pressed beyond the first stroke, and as released again below the second.
PRESSED_STROKE_M = 0.9 * STROKE_M
RELEASED_STROKE_M = 0.1 * STROKE_M

# The operator.
AIM_STD_M = 0.0005
PRESS_SPEED_M_S = (0.04, 0.05)
# By the end of the stroke it has slowed down by this fraction.
SLOWDOWN_FRACTION = 0.6
# It stops pressing once it notices this stroke.
STOP_STROKE_M = 0.97 * STROKE_M
HOLD_S = (0.15, 0.3)
LIFT_M = 0.04

# The drill's press.
DRILL_FORCE_N = 41.0
DRILL_HOVER_M = 0.02
DRILL_APPROACH_SPEED_M_S = 0.08
DRILL_PRESS_SPEED_M_S = 0.07


class Pump(Task):
    """Loose success is a touch of the head. Strict success is nearly the whole stroke, and then its release."""

    name = "pump"
    instruction = "Press the pump"
    scene = f"""
<body name="bottle" mocap="true">
  <geom class="object" type="cylinder" size="0.032 0.058" pos="0 0 0.058" rgba="0.2 0.45 0.8 1"/>
  <geom class="object" type="cylinder" size="0.014 0.01" pos="0 0 0.126"/>
  <body pos="0 0 {HEIGHT_M}">
    <inertial mass="0.05" pos="0 0 0" diaginertia="1e-5 1e-5 1e-5"/>
    <joint name="stroke" type="slide" axis="0 0 -1" range="0 {STROKE_M}" stiffness="1" damping="15"
           solreflimit="0.004 1" solimplimit="0.95 0.99 0.001"/>
    <geom name="head" class="object" type="cylinder" size="0.012 0.006" pos="0 0 -0.006" rgba="0.95 0.35 0.1 1"/>
    <geom type="box" size="0.004 0.01 0.003" pos="0 0.02 -0.007"/>
    <geom type="cylinder" size="0.004 0.014" pos="0 0 -0.026"/>
  </body>
</body>"""

    def draw(self, rng: np.random.Generator) -> None:
        self.top = place(rng, HEIGHT_M)
        self.full_force = rng.uniform(*FULL_FORCE_N)
        self._was_pressed = False
        spring = self.world.model.joint("stroke")
        stiffness = (1 - PRELOAD_FRACTION) * self.full_force / STROKE_M
        spring.stiffness[0] = stiffness
        spring.qpos_spring[0] = -PRELOAD_FRACTION * self.full_force / stiffness
        self.world.data.mocap_pos[0] = [*self.top[:2], 0]
        self._joint = self.world.data.joint("stroke")
        self._joint.qpos[0] = 0
        self._joint.qvel[0] = 0

    @property
    def stroke(self) -> float:
        """How far the head is pressed, in m."""
        return float(self._joint.qpos[0])

    def judge(self) -> None:
        if not self.loose and self.touches("tip", "head"):
            self.loose = True
            self.aim_error = poses.length(self.world.tip[:2] - self.top[:2])
        if self.stroke >= PRESSED_STROKE_M:
            self._was_pressed = True
        if self._was_pressed and self.stroke <= RELEASED_STROKE_M:
            self.strict = True

    def operator(self, rng: np.random.Generator, period: float) -> Iterator[Vector3]:
        """Steer until the head is touched, press straight down to the end of the stroke, and lift off."""
        hand = Hand(self.world.tip, rng, period)
        yield from hand.reach_above(self.top)
        aim = self.top[:2] + rng.normal(0, AIM_STD_M, 2)
        speed = rng.uniform(*PRESS_SPEED_M_S)
        delayed = hand.reaction()
        while (stroke := delayed(self.stroke)) < STOP_STROKE_M:
            miss = np.zeros(2) if self.loose else aim - self.world.tip[:2]
            yield hand.descend(miss, speed * (1 - SLOWDOWN_FRACTION * stroke / STROKE_M))
        yield from hand.pause(*HOLD_S)
        yield from hand.lift_to(HEIGHT_M + LIFT_M)

    def press(self, stiffness: float, period: float) -> Iterator[Vector3]:
        """Go to the target at which the controller's spring presses the head with DRILL_FORCE_N."""
        stroke_fraction = (DRILL_FORCE_N / self.full_force - PRELOAD_FRACTION) / (1 - PRELOAD_FRACTION)
        depth = STROKE_M * min(stroke_fraction, 1) + DRILL_FORCE_N / stiffness
        return along(
            self.world.tip.copy(),
            (self.top + np.array([0, 0, DRILL_HOVER_M]), DRILL_APPROACH_SPEED_M_S),
            (self.top - np.array([0, 0, depth]), DRILL_PRESS_SPEED_M_S),
            period=period,
        )
