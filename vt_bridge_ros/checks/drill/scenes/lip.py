"""The fingertip moves 5 mm under a lip, presses up against it, and comes down again."""

from collections.abc import Iterator

import numpy as np

from vt_bridge_ros.checks.drill.scene import DOWNWARD, Person, Scene, X, Z, box
from vt_bridge_ros.sim.task import Step


class Lip(Scene):
    name = "lip"
    start = (0.5, 0.0, 0.2, *DOWNWARD)
    scene = box("lip", centre="0.5 0 0.223", half_sizes="0.06 0.03 0.004")

    def work(self, person: Person, rng: np.random.Generator) -> Iterator[Step]:
        yield from person.shift(X, speed=0.04, distance=0.015)
        yield from person.press(Z, force=rng.uniform(8, 30))
        yield from person.pause()
        yield from person.shift(-Z, speed=0.05, distance=0.005)
