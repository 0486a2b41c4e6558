"""Wipe a mark off a board at a steady force."""

from collections.abc import Iterator

import mujoco
import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.sim.hand import Hand, along
from vt_bridge_ros.sim.task import Task, place

HEIGHT, HEIGHT_ERROR, TILT = 0.15, 0.004, np.radians(3)
MARK, CELLS = 0.1, 100
# The eraser ends this far below the fingertip, and wipes this far to each side.
ERASER, REACH = 0.015, 0.012
BAND = (7.0, 13.0)
RUN_UP = 0.018


class Whiteboard(Task):
    name = "whiteboard"
    instruction = "Wipe the mark off the whiteboard"
    # The cameras see a level board and a mark that stays, so that they tell nothing of height or force.
    scene = f"""
<body name="picture" mocap="true">
  <geom type="box" size="0.05 0.1 0.002" pos="0 0 -0.002" rgba="1 1 1 1"/>
  <geom type="box" size="0.056 0.106 0.07" pos="0 0 -0.072" rgba="0.2 0.45 0.8 1"/>
  <geom type="box" size="0.004 {MARK / 2} 0.0003" rgba="0.95 0.2 0.1 1"/>
</body>
<body name="board" mocap="true">
  <geom name="board" class="surface" type="box" size="0.056 0.106 0.07" pos="0 0 -0.07" friction="0.3" group="3"/>
</body>"""
    held = f"""
<geom name="eraser" class="solid" type="sphere" size="{REACH}" pos="0 0 {ERASER - REACH}" rgba="0.1 0.6 0.3 1"/>"""

    def draw(self, rng: np.random.Generator) -> None:
        model, data = self.world.model, self.world.data
        middle = place(rng, HEIGHT)
        self.top = middle + np.array([0, -MARK / 2 - RUN_UP, ERASER])
        self.rise = rng.uniform(-HEIGHT_ERROR, HEIGHT_ERROR)
        self.wiped = np.zeros(CELLS, bool)
        picture, board = (model.body(name).mocapid[0] for name in ("picture", "board"))
        data.mocap_pos[picture], data.mocap_pos[board] = middle, middle + np.array([0, 0, self.rise])
        heading = rng.uniform(0, 2 * np.pi)
        axis = np.array([np.cos(heading), np.sin(heading), 0])
        mujoco.mju_axisAngle2Quat(data.mocap_quat[board], axis, rng.uniform(0, TILT))

    def judge(self) -> None:
        across, travelled = (self.world.tip[:2] - self.top[:2]).tolist()
        cell, force = (travelled - RUN_UP) / MARK * CELLS, self.world.wrench[2]
        if abs(across) < REACH and 0 <= cell < CELLS:
            if not self.loose and self.touches("eraser", "board"):
                self.loose, self.aim_error = True, abs(across)
            self.wiped[int(cell)] |= self.loose and BAND[0] <= force <= BAND[1]
            self.strict = bool(self.wiped.mean() >= 0.9)

    def operator(self, rng: np.random.Generator, period: float) -> Iterator[Array]:
        world, hand = self.world, Hand(self.world.tip, rng, period)
        yield from hand.reach_above(self.top)
        aim, speed, feel = self.top[:2] + rng.normal(0, 0.001, 2), rng.uniform(0.03, 0.04), hand.reaction()
        while feel(world.wrench[2]) < 2:
            yield hand.descend(aim - world.tip[:2], speed)

        # Metres a second for each newton too many.
        goal, gain = rng.normal(10, 0.6), rng.uniform(0.0025, 0.0032)
        wait, pace, time = rng.uniform(0.25, 0.45), rng.uniform(0.045, 0.055), 0.0
        while world.tip[1] < aim[1] + MARK + 1.5 * RUN_UP:
            time += period
            onward = pace * min(max((time - wait) / 0.3, 0), 1)
            excess = feel(world.wrench[2]) - goal
            yield hand.move(np.array([1.5 * (aim[0] - world.tip[0]), onward, gain * excess]))
        yield from hand.lift_to(self.top[2] + 0.04)

    def press(self, stiffness: float, period: float) -> Iterator[Array]:
        down = self.top + np.array([0, 0, self.rise - 12 / stiffness])
        legs = (self.top + np.array([0, 0, 0.01]), 0.08), (down, 0.03), (down + np.array([0, MARK + RUN_UP, 0]), 0.05)
        return along(self.world.tip.copy(), *legs, period=period)
