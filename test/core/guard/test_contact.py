"""What the guard makes of a stream of wrenches."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vt_bridge_ros.core.guard.contact import SATURATED, Contact, DeflectionEstimator, WrenchMonitor

UP = np.array([0.0, 0, 1])
MILLISECOND_NS = 10**6


def final_deflection(positions, forces):
    estimator = DeflectionEstimator(2.0, positions[0], np.zeros(3))
    for position, force in zip(positions, forces, strict=True):
        deflection = estimator.update(position, force)
    return deflection


@given(st.floats(500, 30_000), st.lists(st.floats(8, 50), min_size=1, max_size=4))
def test_the_deflection_of_a_spring_is_its_depth_however_the_force_rose_and_fell(stiffness, turning_points):
    forces = np.interp(np.linspace(0, len(turning_points), 3000), range(len(turning_points) + 1), [0, *turning_points])
    deflection = final_deflection(np.outer(-forces / stiffness, UP), np.outer(forces, UP))
    assert deflection == pytest.approx(UP * turning_points[-1] / stiffness, abs=3.5 / stiffness)


@pytest.mark.parametrize("heading", [(1.0, 0, 0), (0, 0, -1.0)], ids=["wiping", "pulling a drawer"])
def test_motion_at_a_steady_force_is_no_deflection(heading):
    rising = np.linspace(0, 15, 200)
    forces = np.append(rising, 15 + 2.5 * np.sin(np.linspace(0, 6, 800)))
    positions = np.vstack([np.outer(-rising / 20_000, UP), -0.00075 * UP + np.linspace([0, 0, 0], heading, 800) / 10])
    assert np.linalg.norm(final_deflection(positions, np.outer(forces, UP))) < 0.002


class Sensor:
    """Feeds a WrenchMonitor a noisy upward force at 500 Hz."""

    def __init__(self, profile):
        self.monitor = WrenchMonitor(profile, Contact(profile.home.pose, np.zeros(6), np.zeros(3)), np.zeros(3), 0)
        self.now = 0
        self._noise = np.random.default_rng(0)

    def read(self, force, depth=0.0, noise=(1, 1, 1)):
        """Feed one sample, and return the monitor's reason to trip. `noise` scales the noise of each axis."""
        self.now += 2 * MILLISECOND_NS
        wrench = np.append(force * UP + self._noise.normal(0, 0.1, 3) * noise, np.zeros(3))
        return self.monitor.update(wrench, wrench, np.zeros(7), -depth * UP, self.now)

    @property
    def trusted(self):
        return self.monitor.contact.wrench[2]


def test_one_spike_is_never_trusted_and_a_lasting_one_only_up_to_the_limit(ur_profile):
    sensor = Sensor(ur_profile)
    trusted = []
    for force in (5, 2000, 5, 2000, 2000):
        assert sensor.read(force) == ""
        trusted.append(sensor.trusted)
    assert trusted == pytest.approx([5, 5, 5, 5, ur_profile.limits.force], abs=0.5)


def test_an_axis_that_stops_changing_while_the_tool_presses_on_has_saturated(ur_profile):
    sensor = Sensor(ur_profile)
    assert not any(sensor.read(15, 0, noise=(1, 1, 0)) for _ in range(100))
    assert sensor.read(15, 0.001, noise=(1, 1, 0)) == SATURATED
    assert sensor.read(14, 0.001) == SATURATED
    sensor = Sensor(ur_profile)
    assert not any(sensor.read(0, step / 1000, noise=(1, 1, 0)) for step in range(100))
