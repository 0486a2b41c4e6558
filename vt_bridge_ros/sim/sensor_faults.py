"""The ways in which a simulated wrench sensor can lie, in a mock and in a rehearsal alike."""

import numpy as np

from vt_bridge_ros.core.arrays import Array

SENSOR_FAULTS = ("wrench_nan", "wrench_zero", "wrench_frozen", "wrench_saturated", "wrench_flipped", "wrench_spike")
# The sizes of a spike, of which one is drawn.
SPIKES_N = (80.0, 200.0, 2000.0)
# A sensor saturates at the force of that moment, or else at this.
LOWEST_SATURATION_N = 8.0


class SensorFaults:
    """A spike lasts for `spike_duration` nanoseconds. The other faults add up, and last until `clear`."""

    def __init__(self, spike_duration: int) -> None:
        self._last_reading = np.zeros(6)
        self._active: set[str] = set()
        self._spike, self._spike_duration, self._spike_end = np.zeros(6), spike_duration, 0
        self._saturation = 0.0

    def inject(self, fault: str, bias: Array, rng: np.random.Generator, now: int) -> None:
        if fault == "wrench_spike":
            heading = rng.standard_normal(3)
            self._spike[:3] = rng.choice(SPIKES_N) * heading / np.linalg.norm(heading)
            self._spike_end = now + self._spike_duration
            return
        if fault == "wrench_saturated":
            self._saturation = max(np.abs(self._last_reading - bias)[:3].max(), LOWEST_SATURATION_N)
        self._active.add(fault)

    def clear(self) -> None:
        self._active.clear()

    def spoil(self, reading: Array, bias: Array, now: int) -> Array:
        """What the sensor makes of a sound reading, which holds `bias`."""
        if "wrench_frozen" in self._active:
            return self._last_reading
        if "wrench_saturated" in self._active:
            reading[:3] = bias[:3] + np.clip((reading - bias)[:3], -self._saturation, self._saturation)
        if "wrench_flipped" in self._active:
            reading = 2 * bias - reading
        self._last_reading = reading + self._spike if now <= self._spike_end else reading
        return self._last_reading

    def garble(self, reported: Array) -> Array:
        """What the robot reports in the place of a wrench, after its own offset and change of sign."""
        if "wrench_nan" in self._active:
            return np.full(6, np.nan)
        return np.zeros(6) if "wrench_zero" in self._active else reported
