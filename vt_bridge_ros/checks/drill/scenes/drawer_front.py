"""The fingertip pulls a sticky drawer, whose front follows 16 mm behind it."""

from collections.abc import Iterator

import numpy as np

from vt_bridge_ros.checks.drill.scene import DOWNWARD, Person, Scene, Y
from vt_bridge_ros.sim.task import Step


class DrawerFront(Scene):
    name = "drawer_front"
    start = (0.5, 0.0, 0.155, *DOWNWARD)
    scene = """
<body pos="0.5 0 0.16">
  <inertial mass="0.4" pos="0 0 0" diaginertia="1e-3 1e-3 1e-3"/>
  <joint name="slide" type="slide" axis="0 1 0" range="0 0.2" damping="25" frictionloss="15"
         solreffriction="0.002 1" solimpfriction="0.999 0.999 1"/>
  <geom name="handle" class="object" type="box" size="0.025 0.004 0.014" pos="0 0.015 0" friction="0.4"/>
  <geom name="front" class="object" type="box" size="0.05 0.004 0.014" pos="0 -0.023 0" friction="0.4"/>
</body>"""

    def work(self, person: Person, rng: np.random.Generator) -> Iterator[Step]:
        self.world.model.joint("slide").frictionloss[0] = rng.uniform(8, 16)
        yield from person.shift(Y, speed=0.03, distance=0.045)
        yield from person.pause()
