"""`force-servo`: a model says what force the plan calls for, and a loop at the sensor's rate holds it."""

from vt_bridge_ros.correctors.force_servo import corrector

__all__ = ["corrector"]
