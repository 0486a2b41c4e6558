"""The 14 mm fingertip leans on one wall of a 20 mm slot, slides along it, and leans on the other."""

from collections.abc import Iterator

import numpy as np

from vt_bridge_ros.checks.drill.scene import DOWNWARD, Person, Scene, X, Y, box
from vt_bridge_ros.sim.task import Step


class Slot(Scene):
    name = "slot"
    start = (0.5, 0.0, 0.14, *DOWNWARD)
    scene = box("near", centre="0.5 0.03 0.08", half_sizes="0.1 0.02 0.08") + box(
        "far", centre="0.5 -0.03 0.08", half_sizes="0.1 0.02 0.08"
    )

    def work(self, person: Person, rng: np.random.Generator) -> Iterator[Step]:
        yield from person.press(Y, force=rng.uniform(6, 18))
        yield from person.pause()
        yield from person.shift(X, speed=0.04, distance=0.02)
        yield from person.move(-Y, speed=0.03, until=lambda: self.touches("tip", "far"))
        yield from person.pause()
