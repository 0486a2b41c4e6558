"""The fingers carry a block of 0.5 kg."""

from vt_bridge_ros.checks.drill.scene import Carrying


class CarryLight(Carrying):
    name = "carry_light"
    scene = Carrying.block_on_a_table(mass=0.5)
