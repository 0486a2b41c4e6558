"""Telling the sensor's offset from a contact.

A reading alone cannot tell them apart. So an offset counts as such only near the zero that the user
vouched for, which leaves room for drift and none for a tool that leans on something.
"""

from dataclasses import dataclass, field

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import WrenchSettings
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.robot.sensors import TARE_SPAN, Sensors

RESTING_SPEED = 0.02


@dataclass(frozen=True)
class Tare:
    """`bias` is what is subtracted now."""

    zero: Array = field(default_factory=lambda: np.zeros(6))
    bias: Array = field(default_factory=lambda: np.zeros(6))

    def renewed(self, sensors: Sensors, settings: WrenchSettings, *, contact_allowed: bool = False) -> "Tare":
        """The tare for a motion that starts now. Where it may start in contact, that is the last one."""
        reading = _at_rest(sensors)
        if (force := length((reading - self.zero)[:3])) <= settings.max_bias:
            return Tare(self.zero, reading)
        if contact_allowed:
            return self
        raise UserError(
            f"the wrench reads {force:.1f} N at rest; free the tool and check its payload, "
            "or, if it touches nothing, run `vt-bridge arm tare --free`"
        )

    def zeroed(self, sensors: Sensors, settings: WrenchSettings, pressing: float, *, free: bool) -> "Tare":
        """A new zero. `pressing` is the controller's own pull, and `free` the user's word that nothing touches."""
        if pressing > settings.max_bias:
            raise UserError(
                f"the arm is pushing with {pressing:.1f} N; "
                "free the tool with `vt-bridge arm guide`, and put down what it carries"
            )
        reading = _at_rest(sensors) if free else self.renewed(sensors, settings).bias
        recent = sensors.wrench.values[sensors.wrench.stamps > sensors.wrench.newest - TARE_SPAN, :3]
        if length(recent.std(axis=0)) > settings.contact_force:
            raise UserError("the wrench is not steady; let go of the tool")
        return Tare(reading, reading)


def _at_rest(sensors: Sensors) -> Array:
    latest = min(sensors.pose.newest, sensors.wrench.newest)
    if length(sensors.velocity(latest)[:3]) > RESTING_SPEED:
        raise UserError("the arm is moving; let it come to rest, so that the wrench can be tared")
    return sensors.tare(latest)
