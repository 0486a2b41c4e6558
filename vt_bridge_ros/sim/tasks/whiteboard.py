"""Wipe a mark off a board at a steady force."""

from collections.abc import Iterator

import mujoco
import numpy as np

from vt_bridge_ros.core.arrays import Vector3
from vt_bridge_ros.sim.hand import Hand, along
from vt_bridge_ros.sim.task import Task, place

# Of the board as the cameras show it.
HEIGHT_M = 0.15
# The board that the eraser meets differs from that by a hidden height and tilt.
MAX_HEIGHT_ERROR_M = 0.004
MAX_TILT_RAD = np.radians(3)
# The mark runs along y. It is judged in this many cells of equal length.
MARK_LENGTH_M = 0.1
CELL_COUNT = 100
# The eraser ends this far below the fingertip.
ERASER_LENGTH_M = 0.015
# It wipes this far to each side.
ERASER_RADIUS_M = 0.012
# A cell is wiped if the eraser passes it with a force between these two.
MIN_FORCE_N = 7.0
MAX_FORCE_N = 13.0
# Strict success needs this fraction of the cells wiped.
MIN_WIPED_FRACTION = 0.9
# The eraser lands this far before the mark.
RUN_UP_M = 0.018

# The operator.
AIM_STD_M = 0.001
DESCENT_SPEED_M_S = (0.03, 0.04)
CONTACT_THRESHOLD_N = 2
WIPE_FORCE_MEAN_N = 10
WIPE_FORCE_STD_N = 0.6
# It rises at this speed for each newton too many.
FORCE_GAIN_M_S_N = (0.0025, 0.0032)
# After landing it waits, and then speeds up evenly over the ramp's time.
WIPE_DELAY_S = (0.25, 0.45)
WIPE_RAMP_S = 0.3
WIPE_SPEED_M_S = (0.045, 0.055)
# It steers back to the mark at this gain times its distance from it.
STEERING_GAIN_PER_S = 1.5
LIFT_M = 0.04

# The drill's wipe.
DRILL_FORCE_N = 12
DRILL_HOVER_M = 0.01
DRILL_APPROACH_SPEED_M_S = 0.08
DRILL_PRESS_SPEED_M_S = 0.03
DRILL_WIPE_SPEED_M_S = 0.05


class Whiteboard(Task):
    """Loose success is a touch of the mark. Strict success is nearly all of it wiped within the band of force."""

    name = "whiteboard"
    instruction = "Wipe the mark off the whiteboard"
    # The cameras see a level board and a mark that stays, so that they tell nothing of height or force.
    scene = f"""
<body name="picture" mocap="true">
  <geom type="box" size="0.05 0.1 0.002" pos="0 0 -0.002" rgba="1 1 1 1"/>
  <geom type="box" size="0.056 0.106 0.07" pos="0 0 -0.072" rgba="0.2 0.45 0.8 1"/>
  <geom type="box" size="0.004 {MARK_LENGTH_M / 2} 0.0003" rgba="0.95 0.2 0.1 1"/>
</body>
<body name="board" mocap="true">
  <geom name="board" class="surface" type="box" size="0.056 0.106 0.07" pos="0 0 -0.07" friction="0.3" group="3"/>
</body>"""
    held = f"""
<geom name="eraser" class="solid" type="sphere" size="{ERASER_RADIUS_M}"
      pos="0 0 {ERASER_LENGTH_M - ERASER_RADIUS_M}" rgba="0.1 0.6 0.3 1"/>"""

    def draw(self, rng: np.random.Generator) -> None:
        model = self.world.model
        data = self.world.data
        middle = place(rng, HEIGHT_M)
        self.top = middle + np.array([0, -MARK_LENGTH_M / 2 - RUN_UP_M, ERASER_LENGTH_M])
        self.height_error = rng.uniform(-MAX_HEIGHT_ERROR_M, MAX_HEIGHT_ERROR_M)
        self.wiped = np.zeros(CELL_COUNT, bool)
        picture = model.body("picture").mocapid[0]
        board = model.body("board").mocapid[0]
        data.mocap_pos[picture] = middle
        data.mocap_pos[board] = middle + np.array([0, 0, self.height_error])
        heading = rng.uniform(0, 2 * np.pi)
        tilt_axis = np.array([np.cos(heading), np.sin(heading), 0])
        mujoco.mju_axisAngle2Quat(data.mocap_quat[board], tilt_axis, rng.uniform(0, MAX_TILT_RAD))

    def judge(self) -> None:
        sideways, travelled = (self.world.tip[:2] - self.top[:2]).tolist()
        cell = (travelled - RUN_UP_M) / MARK_LENGTH_M * CELL_COUNT
        is_over_mark = abs(sideways) < ERASER_RADIUS_M and 0 <= cell < CELL_COUNT
        if not is_over_mark:
            return
        if not self.loose and self.touches("eraser", "board"):
            self.loose = True
            self.aim_error = abs(sideways)
        if self.loose and MIN_FORCE_N <= self.world.wrench[2] <= MAX_FORCE_N:
            self.wiped[int(cell)] = True
        self.strict = bool(self.wiped.mean() >= MIN_WIPED_FRACTION)

    def operator(self, rng: np.random.Generator, period: float) -> Iterator[Vector3]:
        """Land before the mark, wipe past its end while regulating the force by feel, and lift off."""
        world = self.world
        hand = Hand(world.tip, rng, period)
        yield from hand.reach_above(self.top)
        aim = self.top[:2] + rng.normal(0, AIM_STD_M, 2)
        descent_speed = rng.uniform(*DESCENT_SPEED_M_S)
        delayed = hand.reaction()
        while delayed(world.wrench[2]) < CONTACT_THRESHOLD_N:
            yield hand.descend(aim - world.tip[:2], descent_speed)

        desired_force = rng.normal(WIPE_FORCE_MEAN_N, WIPE_FORCE_STD_N)
        force_gain = rng.uniform(*FORCE_GAIN_M_S_N)
        delay = rng.uniform(*WIPE_DELAY_S)
        wipe_speed = rng.uniform(*WIPE_SPEED_M_S)
        # The wipe ends half a run-up beyond the mark.
        end_y = aim[1] + MARK_LENGTH_M + 1.5 * RUN_UP_M
        elapsed = 0.0
        while world.tip[1] < end_y:
            elapsed += period
            sideways = STEERING_GAIN_PER_S * (aim[0] - world.tip[0])
            forward = wipe_speed * min(max((elapsed - delay) / WIPE_RAMP_S, 0), 1)
            upward = force_gain * (delayed(world.wrench[2]) - desired_force)
            yield hand.move(np.array([sideways, forward, upward]))
        yield from hand.lift_to(self.top[2] + LIFT_M)

    def press(self, stiffness: float, period: float) -> Iterator[Vector3]:
        """Press the board with DRILL_FORCE_N, and wipe to the end of the mark at that height."""
        pressed = self.top + np.array([0, 0, self.height_error - DRILL_FORCE_N / stiffness])
        return along(
            self.world.tip.copy(),
            (self.top + np.array([0, 0, DRILL_HOVER_M]), DRILL_APPROACH_SPEED_M_S),
            (pressed, DRILL_PRESS_SPEED_M_S),
            (pressed + np.array([0, MARK_LENGTH_M + RUN_UP_M, 0]), DRILL_WIPE_SPEED_M_S),
            period=period,
        )
