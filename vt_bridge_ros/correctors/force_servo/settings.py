"""The settings of `force-servo`. docs/methods.md shows where each enters the control law."""

from typing import Any

from pydantic import Field

from vt_bridge_ros.core.policy.corrector import Settings


def _positive(default: float, at_most: float, description: str) -> Any:
    return Field(default, gt=0, le=at_most, description=description)


def _time_constant(default: float, description: str) -> Any:
    """A first-order filter is stable only if its time constant is no shorter than the longest tick."""
    return Field(default, ge=0.02, le=10, description=description)


class ForceServoSettings(Settings):
    # The force loop. By a linear estimate, an arm on a hard surface would ring at about four times the default gain.
    gain_per_s: float = _positive(6.0, 20, "The target's speed is this times the force error over the stiffness")
    rise_time_s: float = _positive(0.8, 60, "The force takes at least this long to reach the demonstrations' peak")
    search_speed_m_s: float = _positive(0.025, 0.1, "The speed toward a surface that has not been found yet")
    return_speed_m_s: float = _positive(0.15, 0.25, "The highest speed at which an offset is taken back")
    search_depth_m: float = _positive(0.012, 0.05, "How far beyond the plan it searches for a surface")
    stretch_ratio: float = _positive(1.5, 3, "The offset may exceed that by this times the felt force's stretch")

    # Where in the band the wanted force lies.
    push_time_s: float = _time_constant(0.3, "The time constant of moving between the band's middle and its edge")
    push_end_m: float = _positive(0.003, 0.05, "A tool that has come back this far has finished pushing")
    sliding_speed_m_s: float = _positive(0.012, 1, "A plan that moves across the force faster than this slides")
    foresight_s: float = _positive(0.4, 2, "That speed is the plan's mean over the coming so many seconds")
    stall_speed_m_s: float = _positive(0.005, 0.1, "A tool that is slower than this along the force has stalled")

    # Filters.
    smoothing_time_s: float = _time_constant(0.05, "The time constant for the tool's velocity and an edge's wrench")
    drift_time_s: float = _time_constant(0.4, "The time constant of following the sensor's drift in the air")

    # Sliding off an edge, such as a socket's rim.
    edge_distance_m: float = _positive(0.003, 1, "A stalled contact this far from the usual point is on an edge")
    edge_force_ratio: float = _positive(0.15, 1, "The force on an edge, as a fraction of the demonstrations' peak")
    edge_speed_m_s: float = _positive(0.02, 0.1, "The speed away from an edge")
    edge_travel_m: float = _positive(0.008, 0.05, "The longest offset away from edges")
    edge_time_s: float = Field(2.0, ge=0, le=60, description="The longest time on edges in one episode")
