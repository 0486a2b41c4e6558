"""force-servo's loop on one axis: a mass on the controller's spring, over a surface."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vt_bridge_ros.core.policy.corrector import SensorSample
from vt_bridge_ros.correctors.force_servo.band import Band
from vt_bridge_ros.correctors.force_servo.loop import ForceLoop, Plant
from vt_bridge_ros.correctors.force_servo.settings import ForceServoSettings

DEFAULTS = ForceServoSettings()
STIFFNESS = 900.0
PERIOD = 0.002
DOWN = np.array([0.0, 0, -1])


def simulate(band, surface, duration=2.5, *, peak=15.0, share=1.0, bias=lambda time: 0.0, edge=0.0):
    """The plan stands at zero. Return the offsets and the true forces."""
    loop = ForceLoop(DEFAULTS, Plant(STIFFNESS, 2.0, peak, np.zeros(3), 0.0))
    height, speed, log = 0.0, 0.0, []
    for time in np.arange(0, duration, PERIOD):
        force = max(20_000 * (surface(time) - height) - 150 * speed, 0) * (height < surface(time))
        load = np.array([0, 0, force + bias(time), 0, -edge * force, 0])
        sample = SensorSample(PERIOD, load, np.array([0, 0, height, 0, 0, 0, 1]), np.eye(7)[6])
        offset = loop.step(sample, band(time))
        speed += PERIOD * (share * STIFFNESS * (offset[2] - height) - 60 * speed + force) / 8
        height += PERIOD * speed
        log.append((*offset, force))
    return np.array(log)[:, :3], np.array(log)[:, 3]


@settings(max_examples=10)
@given(st.floats(-0.007, 0.007), st.floats(-0.0025, 0.0025), st.floats(0.8, 1.2))
def test_a_sliding_tool_holds_the_middle_of_the_band_at_any_height_slope_and_stiffness(height, slope, share):
    band = Band(10, 14, DOWN, sliding=True)
    _, forces = simulate(lambda time: band, lambda time: min(height, 0) + slope * max(time - 1.5, 0), share=share)
    assert np.abs(forces[700:] - 10).max() < 1


def test_a_push_goes_to_the_upper_edge_but_never_past_the_demonstrations_peak():
    for upper, reached in ((12, 12), (40, 15)):
        _, forces = simulate(lambda time, upper=upper: Band(8, upper, DOWN, sliding=False), lambda time: 0)
        assert (forces[-1], forces.max()) == pytest.approx((reached, reached), abs=0.5)


def test_where_no_force_is_called_for_the_plan_is_left_alone_whatever_is_felt():
    offsets, _ = simulate(lambda time: Band(1, 30, DOWN, sliding=False), lambda time: 0.005)
    assert not offsets.any()


@pytest.mark.parametrize("bias", [0, 1.5, 4])
def test_the_search_for_a_missing_surface_is_slow_and_bounded_and_is_taken_back(bias):
    def band(time):
        return Band(40 * (time < 2), 50, DOWN, sliding=False)

    offsets, _ = simulate(band, lambda time: -1, 3, peak=50, bias=lambda time: bias)
    assert -offsets[:, 2].min() == pytest.approx(
        DEFAULTS.search_depth_m + DEFAULTS.stretch_ratio * bias / STIFFNESS, abs=1e-4
    )
    assert np.diff(offsets[:, 2]).min() / PERIOD > (-0.07 if bias else -0.026)
    assert np.abs(offsets[-1]).max() < 1e-5


def test_a_surface_that_vanishes_under_load_takes_the_offset_back_to_the_search():
    offsets, _ = simulate(lambda time: Band(40, 45, DOWN, sliding=False), lambda time: -1 * (time > 2), peak=50)
    assert -offsets[999, 2] > 0.05
    assert -offsets[1150:, 2].min() == pytest.approx(DEFAULTS.search_depth_m, abs=1e-4)


def test_drift_in_the_air_is_not_taken_for_force():
    def band(time):
        return Band(10 * (time > 3), 12 * (time > 3), DOWN, sliding=True)

    assert simulate(band, lambda time: -0.002, 5, bias=lambda time: 2 * min(time, 2))[1][-1] == pytest.approx(
        10, abs=0.3
    )


def test_on_an_edge_it_slides_away_lightly_and_only_for_a_while():
    offsets, forces = simulate(lambda time: Band(40, 45, DOWN, sliding=False), lambda time: 0, 4, peak=50, edge=0.006)
    assert offsets[750, :2] == pytest.approx([-DEFAULTS.edge_travel_m, 0])
    assert (forces[750], forces[-1]) == pytest.approx((7.5, 45), abs=1)
