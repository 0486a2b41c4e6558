"""Flip a rocker switch without straining it."""

from collections.abc import Iterator

import numpy as np

from vt_bridge_ros.core.arrays import Vector3
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.sim.hand import Hand
from vt_bridge_ros.sim.task import Task, place

# Of the rocker's raised half.
HEIGHT_M = 0.17
# The hidden force at which the rocker snaps over.
SNAP_FORCE_N = (5.0, 9.0)
# A trial that ever presses harder fails.
MAX_FORCE_N = 20.0
# From the hinge to where the raised half is pressed.
LEVER_M = 0.018
# The rocker turns through this angle.
THROW_RAD = 0.2
# The rocker's damping, where it is pressed.
DAMPING_N_S_M = 60
# The spring's force at rest, as a fraction of the snap force.
PRELOAD_FRACTION = 0.6
# The rocker snaps over at this fraction of its throw.
SNAP_FRACTION = 0.85
# Its spring then pulls toward this angle, which lies beyond the stop.
FLIPPED_SPRING_RAD = 1.5 * THROW_RAD

# The operator.
AIM_STD_M = 0.0005
PRESS_SPEED_M_S = (0.01, 0.014)
# Above the rocker it goes faster: by the gain times its height over the margin, and by the maximum at most.
APPROACH_GAIN_PER_S = 2
APPROACH_MARGIN_M = 0.003
MAX_EXTRA_SPEED_M_S = 0.03
HOLD_S = (0.1, 0.2)
LIFT_M = 0.04


class Switch(Task):
    """Loose success is a touch of the rocker. Strict success is to flip it and let go, never above MAX_FORCE_N."""

    name = "switch"
    instruction = "Flip the switch"
    scene = f"""
<body name="housing" mocap="true">
  <geom class="surface" type="box" size="0.035 0.045 0.079" pos="0 {-LEVER_M} -0.091" rgba="0.2 0.45 0.8 1"/>
  <body pos="0 {-LEVER_M} {-LEVER_M * THROW_RAD / 2}" euler="{THROW_RAD / 2} 0 0">
    <inertial mass="0.02" pos="0 0 0" diaginertia="2e-5 2e-5 2e-5"/>
    <joint name="rocker" axis="-1 0 0" range="0 {THROW_RAD}" stiffness="1"
           damping="{DAMPING_N_S_M * LEVER_M**2}" armature="1e-4"
           solreflimit="0.01 1" solimplimit="0.95 0.99 0.001"/>
    <geom name="rocker" class="surface" type="box" size="0.013 0.015 0.004" pos="0 0.015 -0.004"
          solref="-2000 -20" rgba="0.95 0.35 0.1 1"/>
    <geom class="object" type="box" size="0.013 0.015 0.004" pos="0 -0.015 -0.004"/>
  </body>
</body>"""

    def draw(self, rng: np.random.Generator) -> None:
        self.top = place(rng, HEIGHT_M)
        self.snap_force = rng.uniform(*SNAP_FORCE_N)
        self.flipped = False
        self._strained = False
        self._spring = self.world.model.joint("rocker")
        self._spring.stiffness[0] = (1 - PRELOAD_FRACTION) * self.snap_force * LEVER_M / (SNAP_FRACTION * THROW_RAD)
        self._spring.qpos_spring[0] = -PRELOAD_FRACTION / (1 - PRELOAD_FRACTION) * SNAP_FRACTION * THROW_RAD
        self._joint = self.world.data.joint("rocker")
        self._joint.qpos[0] = 0
        self._joint.qvel[0] = 0
        self.world.data.mocap_pos[0] = self.top

    def judge(self) -> None:
        if not self.loose and self.touches("tip", "rocker"):
            self.loose = True
            self.aim_error = poses.length(self.world.tip[:2] - self.top[:2])
        if not self.flipped and self._joint.qpos[0] > SNAP_FRACTION * THROW_RAD:
            self.flipped = True
            self._spring.qpos_spring[0] = FLIPPED_SPRING_RAD
        if poses.length(self.world.wrench[:3]) > MAX_FORCE_N:
            self._strained = True
        # Success waits until the finger has let go, so that the force after the snap counts too.
        if self.flipped and not self._strained and self.world.tip[2] > HEIGHT_M:
            self.strict = True

    def operator(self, rng: np.random.Generator, period: float) -> Iterator[Vector3]:
        """Slow down above the rocker, press until it clicks, and lift off."""
        world = self.world
        hand = Hand(world.tip, rng, period)
        yield from hand.reach_above(self.top)
        aim = self.top[:2] + rng.normal(0, AIM_STD_M, 2)
        speed = rng.uniform(*PRESS_SPEED_M_S)
        delayed = hand.reaction()
        while not delayed(self.flipped):
            miss = np.zeros(2) if self.loose else aim - world.tip[:2]
            clearance = world.tip[2] - HEIGHT_M - APPROACH_MARGIN_M
            extra_speed = min(max(APPROACH_GAIN_PER_S * clearance, 0), MAX_EXTRA_SPEED_M_S)
            yield hand.descend(miss, speed + extra_speed)
        yield from hand.pause(*HOLD_S)
        yield from hand.lift_to(HEIGHT_M + LIFT_M)
