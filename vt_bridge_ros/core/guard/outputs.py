"""What a guard hands on: commands for the robot, and its state for the processes that take over if it is lost."""

from typing import NamedTuple

from vt_bridge_ros.core.arrays import Configuration, Wrench
from vt_bridge_ros.core.guard.contact import Contact
from vt_bridge_ros.core.guard.tare import Tare


class Output(NamedTuple):
    """What to send after a tick. A field that is None is not sent.

    `stamp` is that of the newest sample behind `target`. `wrench` is for an admittance controller: tared, acting on
    the robot, in the tool's axes. `gripper` is a width in m.
    """

    stamp: int
    target: Configuration | None = None
    wrench: Wrench | None = None
    gripper: float | None = None


class Memory(NamedTuple):
    """The state that a guard's standby and successor need.

    `contact` and `target`, the last one sent, are set only while the guard may have left force on the tool.
    """

    tare: Tare
    contact: Contact | None = None
    target: Configuration | None = None
