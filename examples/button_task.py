"""A simulated task to copy: hold a button down with 15 N for half a second.

Copy this file, and change the parts that are marked CHANGE. docs/simulation.md lists all that a task may use.
Then compare the methods on it, and try the guard in it:

    vt-bridge benchmark --task my_task.py --method force-servo --out out/my_task
    vt-bridge drill --sweep 200 --task my_task.py

Lengths are in m, forces in N and speeds in m/s. The fingertip starts at (0.5, 0, 0.27), and z points up.
"""

from vt_bridge_ros.sim.hand import Hand
from vt_bridge_ros.sim.task import Task, place

HEIGHT_M = 0.16
# The cameras do not show this error, so only touch reveals the button's height.
MAX_HEIGHT_ERROR_M = 0.003
FORCE_N = 15
TOLERANCE_N = 3
HOLD_NS = 500_000_000
# The operator moves down at this speed for each newton that is missing.
GAIN_M_S_N = 0.0025


class Button(Task):
    # CHANGE: the name in bags and results, and the sentence that the policy is given.
    name = "button"
    instruction = "Press the button with 15 N"

    # CHANGE: the objects, in MuJoCo's MJCF. A geom of class "surface" is touched, and one with no class is only seen.
    # Group 3 is not drawn. A mocap body stays wherever `draw` puts it.
    scene = """
<body name="picture" mocap="true">
  <geom type="cylinder" size="0.015 0.08" pos="0 0 -0.08" rgba="0.95 0.35 0.1 1"/>
</body>
<body name="button" mocap="true">
  <geom name="button" class="surface" type="cylinder" size="0.015 0.08" pos="0 0 -0.08" group="3"/>
</body>"""

    def draw(self, rng):
        # CHANGE: set up one trial. Set `top`, take all that is random from `rng`, and undo the last trial.
        self.top = place(rng, HEIGHT_M)
        height_error = rng.uniform(-MAX_HEIGHT_ERROR_M, MAX_HEIGHT_ERROR_M)
        # The mocap bodies are numbered in the order of `scene`.
        self.world.data.mocap_pos[0] = self.top
        self.world.data.mocap_pos[1] = self.top
        self.world.data.mocap_pos[1, 2] += height_error
        self.hold_start = self.world.time

    def judge(self):
        # CHANGE: set `loose` once the object is reached, and `strict` once the task is done. This runs every period.
        if self.touches("tip", "button"):
            self.loose = True
        # The wrench is in the tool's axes, so a press along the fingers is positive on z.
        force = self.world.wrench[2]
        if abs(force - FORCE_N) > TOLERANCE_N:
            self.hold_start = self.world.time
        if self.world.time - self.hold_start > HOLD_NS:
            self.strict = True

    def operator(self, rng, period):
        # CHANGE: demonstrate the task as a person would, by yielding the fingertip's position once each period.
        hand = Hand(self.world.tip, rng, period)
        yield from hand.reach_above(self.top)
        delayed = hand.reaction()
        while not self.strict:
            felt_force = delayed(self.world.wrench[2])
            miss = self.top[:2] - self.world.tip[:2]
            yield hand.descend(miss, speed=GAIN_M_S_N * (FORCE_N - felt_force))
        yield from hand.lift_to(HEIGHT_M + 0.04)
