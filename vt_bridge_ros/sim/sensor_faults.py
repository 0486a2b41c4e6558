"""Faults of the simulated wrench sensor, in a mock and in a rehearsal alike."""

import numpy as np

from vt_bridge_ros.core import arrays
from vt_bridge_ros.core.arrays import Wrench
from vt_bridge_ros.sim.numerics import clip

SENSOR_FAULTS = ("wrench_nan", "wrench_zero", "wrench_frozen", "wrench_saturated", "wrench_flipped", "wrench_spike")
# The sizes of a spike, of which one is drawn.
SPIKE_FORCES_N = (80.0, 200.0, 2000.0)
# A sensor saturates at the force of the moment of the fault, but not below this.
MIN_SATURATION_N = 8.0


class SensorFaults:
    """Applies the injected faults to a sensor's readings. Times are in ns.

    A spike lasts for `spike_duration`. The other faults add up, and last until `clear`.
    """

    def __init__(self, spike_duration: int) -> None:
        self._active: set[str] = set()
        self._last_reading = arrays.zeros(6)
        self._saturation = 0.0
        self._spike = arrays.zeros(6)
        self._spike_duration = spike_duration
        self._spike_end = 0

    def inject(self, fault: str, bias: Wrench, rng: np.random.Generator, now: int) -> None:
        """Start one of SENSOR_FAULTS. `bias` is what the sensor reads without a load."""
        if fault == "wrench_spike":
            direction = rng.standard_normal(3)
            self._spike[:3] = rng.choice(SPIKE_FORCES_N) * direction / np.linalg.norm(direction)
            self._spike_end = now + self._spike_duration
            return
        if fault == "wrench_saturated":
            self._saturation = max(np.abs(self._last_reading - bias)[:3].max(), MIN_SATURATION_N)
        self._active.add(fault)

    def clear(self) -> None:
        self._active.clear()

    def apply_to_reading(self, reading: Wrench, bias: Wrench, now: int) -> Wrench:
        """Return a reading as the faults make it: frozen, saturated, flipped or with a spike.

        The reading includes `bias`, around which it saturates and flips. It may be changed in place.
        """
        if "wrench_frozen" in self._active:
            return self._last_reading
        if "wrench_saturated" in self._active:
            reading[:3] = bias[:3] + clip((reading - bias)[:3], self._saturation)
        if "wrench_flipped" in self._active:
            reading = 2 * bias - reading
        if now <= self._spike_end:
            reading = reading + self._spike
        self._last_reading = reading
        return reading

    def apply_to_report(self, reported: Wrench) -> Wrench:
        """Return the wrench to publish: NaN or zero under those faults, and otherwise `reported`.

        These two faults come last, since the robot's own offset would hide a zero.
        """
        if "wrench_nan" in self._active:
            return np.array([np.nan] * 6)
        if "wrench_zero" in self._active:
            return arrays.zeros(6)
        return reported
