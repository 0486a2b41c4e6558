"""Flip a rocker switch without straining it."""

from collections.abc import Iterator

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.sim.hand import Hand
from vt_bridge_ros.sim.task import Task, place

HEIGHT = 0.17
SNAP_FORCE, MOST_FORCE = (5.0, 9.0), 20.0
# The raised half is pressed this far from the hinge, and turns through this angle.
LEVER, THROW = 0.018, 0.2
# The spring starts at this share of the snap force, and goes over centre at this share of the throw.
PRELOAD, OVER_CENTRE = 0.6, 0.85


class Switch(Task):
    name = "switch"
    instruction = "Flip the switch"
    scene = f"""
<body name="housing" mocap="true">
  <geom class="surface" type="box" size="0.035 0.045 0.079" pos="0 {-LEVER} -0.091" rgba="0.2 0.45 0.8 1"/>
  <body pos="0 {-LEVER} {-LEVER * THROW / 2}" euler="{THROW / 2} 0 0">
    <inertial mass="0.02" pos="0 0 0" diaginertia="2e-5 2e-5 2e-5"/>
    <joint name="rocker" axis="-1 0 0" range="0 {THROW}" stiffness="1" damping="{60 * LEVER**2}"
           armature="1e-4" solreflimit="0.01 1" solimplimit="0.95 0.99 0.001"/>
    <geom name="rocker" class="surface" type="box" size="0.013 0.015 0.004" pos="0 0.015 -0.004"
          solref="-2000 -20" rgba="0.95 0.35 0.1 1"/>
    <geom class="object" type="box" size="0.013 0.015 0.004" pos="0 -0.015 -0.004"/>
  </body>
</body>"""

    def draw(self, rng: np.random.Generator) -> None:
        self.top, self.snap_force = place(rng, HEIGHT), rng.uniform(*SNAP_FORCE)
        self.flipped = self._strained = False
        self._joint, self._spring = self.world.data.joint("rocker"), self.world.model.joint("rocker")
        self._spring.stiffness[0] = (1 - PRELOAD) * self.snap_force * LEVER / (OVER_CENTRE * THROW)
        self._spring.qpos_spring[0] = -PRELOAD / (1 - PRELOAD) * OVER_CENTRE * THROW
        self._joint.qpos[0] = self._joint.qvel[0] = 0
        self.world.data.mocap_pos[0] = self.top

    def judge(self) -> None:
        """The force counts until the finger has let go."""
        touching = self.touches("tip", "rocker")
        if touching and not self.loose:
            self.loose, self.aim_error = True, poses.length(self.world.tip[:2] - self.top[:2])
        if not self.flipped and self._joint.qpos[0] > OVER_CENTRE * THROW:
            self.flipped, self._spring.qpos_spring[0] = True, 1.5 * THROW
        self._strained |= poses.length(self.world.wrench[:3]) > MOST_FORCE
        self.strict |= self.flipped and not self._strained and self.world.tip[2] > HEIGHT

    def operator(self, rng: np.random.Generator, period: float) -> Iterator[Array]:
        world, hand = self.world, Hand(self.world.tip, rng, period)
        yield from hand.reach_above(self.top)
        aim, speed, hear = self.top[:2] + rng.normal(0, 0.0005, 2), rng.uniform(0.01, 0.014), hand.reaction()
        while not hear(self.flipped):
            miss = np.zeros(2) if self.loose else aim - world.tip[:2]
            yield hand.descend(miss, speed + min(max(2 * (world.tip[2] - HEIGHT - 0.003), 0), 0.03))
        yield from hand.pause(0.1, 0.2)
        yield from hand.lift_to(HEIGHT + 0.04)
