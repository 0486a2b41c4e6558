"""The guard's table of transitions, and its picture in the manual."""

import re
from pathlib import Path

from vt_bridge_ros.core.guard.states import FINISHED, MOVING, SHOWN, TRANSITIONS, Event, Phase

EDGES = {(phase, event, following) for phase, row in TRANSITIONS.items() for event, following in row.items()}


def test_a_motion_begins_only_from_idle_and_a_trip_is_left_only_by_a_reset():
    assert set(TRANSITIONS) == set(SHOWN) == set(Phase)
    assert {phase for phase, _, following in EDGES if following in MOVING} == {Phase.IDLE}
    tripped = {Phase.STOPPING, Phase.SUSPENDED, Phase.STOPPED}
    assert {following for _, event, following in EDGES if event == Event.TRIP} <= tripped
    assert all(Event.TRIP in TRANSITIONS[phase] for phase in set(Phase) - tripped)
    assert {event for phase, event, following in EDGES if phase in tripped and following not in tripped} == {
        Event.RESET
    }


def test_no_motion_ends_without_a_release():
    ends = {event for phase, event, following in EDGES if phase not in FINISHED and following in FINISHED}
    assert ends == {Event.SETTLE}
    assert not any(Event.SETTLE in TRANSITIONS[phase] for phase in (*MOVING, Phase.SUSPENDED))


def test_the_manuals_diagram_is_the_table():
    manual = (Path(__file__).parents[3] / "docs" / "safety.md").read_text()
    drawn = {
        (Phase[phase.upper()], Event[event.upper()], Phase[following.upper()])
        for phase, following, event in re.findall(r"(?m)^ +(\w+) --> (\w+): (\w+)$", manual)
    }
    assert drawn == EDGES


def test_each_test_that_the_manual_names_exists():
    root = Path(__file__).parents[3]
    named = set(re.findall(r"`(test_\w+)`", (root / "docs" / "safety.md").read_text()))
    defined = {
        name for file in root.glob("test/**/test_*.py") for name in re.findall(r"def (test_\w+)", file.read_text())
    }
    assert len(named) > 10
    assert named - defined == set()
