"""The fingertip presses a pad of 600 N/m as much as 60 mm deep, and rises again."""

from collections.abc import Iterator

import numpy as np

from vt_bridge_ros.checks.drill.scene import DOWNWARD, Person, Scene, Z
from vt_bridge_ros.sim.task import Step


class Soft(Scene):
    name = "soft"
    start = (0.5, 0.0, 0.255, *DOWNWARD)
    scene = """
<body pos="0.5 0 0.25">
  <inertial mass="0.2" pos="0 0 0" diaginertia="1e-3 1e-3 1e-3"/>
  <joint type="slide" axis="0 0 1" stiffness="600" damping="20"/>
  <geom name="pad" class="object" type="box" size="0.04 0.04 0.005" pos="0 0 -0.005"/>
</body>"""

    def work(self, person: Person, rng: np.random.Generator) -> Iterator[Step]:
        yield from person.shift(-Z, speed=0.08, distance=rng.uniform(0.04, 0.065))
        yield from person.pause()
        yield from person.shift(Z, speed=0.1, distance=0.02)
