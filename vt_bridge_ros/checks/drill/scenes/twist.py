"""The fingers grasp a sprung knob and turn it to about 2 Nm."""

from collections.abc import Iterator

import numpy as np

from vt_bridge_ros.checks.drill.scene import DOWNWARD, Person, Scene, Z
from vt_bridge_ros.sim.task import Step


class Twist(Scene):
    name = "twist"
    start = (0.5, 0.0, 0.16, *DOWNWARD)
    graspable = ("knob",)
    scene = """
<body name="knob" pos="0.5 0 0.17">
  <inertial mass="0.3" pos="0 0 0" diaginertia="2e-3 2e-3 2e-3"/>
  <joint type="slide" axis="1 0 0" stiffness="8000" damping="60"/>
  <joint type="slide" axis="0 1 0" stiffness="8000" damping="60"/>
  <joint type="slide" axis="0 0 1" stiffness="8000" damping="60"/>
  <joint type="ball" stiffness="4" damping="0.1"/>
  <geom type="cylinder" size="0.015 0.012" rgba="0.95 0.35 0.1 1"/>
</body>"""

    def work(self, person: Person, rng: np.random.Generator) -> Iterator[Step]:
        yield from person.grip(width=0.04)
        yield from person.grip(width=0.0)
        yield from person.turn(Z, angle=rng.uniform(0.3, 0.6))
        yield from person.pause()
