"""Taring: telling the sensor's offset from a contact.

A reading alone cannot tell them apart. So a reading is accepted as the offset only near the zero that the user last
confirmed, which leaves room for drift and none for a tool that leans on something.
"""

from dataclasses import dataclass, field

from vt_bridge_ros.core.arrays import Wrench, zeros
from vt_bridge_ros.core.config.profile import WrenchSettings
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.robot.sensors import TARE_SPAN_NS, Sensors

# A tool that moves faster cannot be tared.
MAX_TARE_SPEED_M_S = 0.02


@dataclass(frozen=True)
class Tare:
    """The sensor's offset, in the axes of its readings.

    `zero` is the reading at the user's last tare. `bias` is what is subtracted now, and follows the drift.
    """

    zero: Wrench = field(default_factory=lambda: zeros(6))
    bias: Wrench = field(default_factory=lambda: zeros(6))

    def renewed(self, sensors: Sensors, settings: WrenchSettings, *, contact_allowed: bool = False) -> "Tare":
        """Return the tare for a motion that starts now, with the present reading as its bias.

        A reading further than `max_bias` from the zero is a contact. That raises a UserError, or with
        `contact_allowed` leaves the tare as it is.
        """
        reading = _reading_at_rest(sensors)
        force = length((reading - self.zero)[:3])
        if force <= settings.max_bias:
            return Tare(self.zero, reading)
        if contact_allowed:
            return self
        raise UserError(
            f"the wrench reads {force:.1f} N at rest; free the tool and check its payload, "
            "or, if it touches nothing, run `vt-bridge arm tare --free`"
        )

    def zeroed(self, sensors: Sensors, settings: WrenchSettings, pull: float, *, free: bool) -> "Tare":
        """Return a tare with the present reading as its zero, or raise a UserError if the tool may be in contact.

        `pull` is the controller's spring force in N. With `free`, the user confirms that nothing touches the tool.
        """
        if pull > settings.max_bias:
            raise UserError(
                f"the arm is pushing with {pull:.1f} N; "
                "free the tool with `vt-bridge arm guide`, and put down what it carries"
            )
        reading = _reading_at_rest(sensors) if free else self.renewed(sensors, settings).bias
        recent_forces = sensors.wrench.values[sensors.wrench.stamps > sensors.wrench.newest_stamp - TARE_SPAN_NS, :3]
        if length(recent_forces.std(axis=0)) > settings.contact_force:
            raise UserError("the wrench is not steady; let go of the tool")
        return Tare(reading, reading)


def _reading_at_rest(sensors: Sensors) -> Wrench:
    """Return the mean of the recent readings, less the payload's weight. Raise a UserError if the arm moves."""
    latest = min(sensors.pose.newest_stamp, sensors.wrench.newest_stamp)
    if length(sensors.velocity(latest)[:3]) > MAX_TARE_SPEED_M_S:
        raise UserError("the arm is moving; let it come to rest, so that the wrench can be tared")
    return sensors.tare(latest)
