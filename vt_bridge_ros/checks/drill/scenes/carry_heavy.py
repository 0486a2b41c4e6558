"""The fingers carry a block of 2 kg."""

from vt_bridge_ros.checks.drill.scene import Carrying


class CarryHeavy(Carrying):
    name = "carry_heavy"
    scene = Carrying.block_on_a_table(mass=2.0)
