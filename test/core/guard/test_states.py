"""The guard's table of transitions, and its picture in the manual."""

import re
from pathlib import Path

from vt_bridge_ros.core.guard.states import FINISHED, MOVING, PUBLISHED_STATES, TRANSITIONS, Event, Phase

ROOT = Path(__file__).parents[3]
MANUAL = ROOT / "docs" / "safety.md"
EDGES = {(phase, event, next_phase) for phase, row in TRANSITIONS.items() for event, next_phase in row.items()}


def test_a_motion_begins_only_from_idle_and_a_trip_is_left_only_by_a_reset():
    assert set(TRANSITIONS) == set(PUBLISHED_STATES) == set(Phase)
    assert {phase for phase, _, next_phase in EDGES if next_phase in MOVING} == {Phase.IDLE}
    tripped = {Phase.STOPPING, Phase.SUSPENDED, Phase.STOPPED}
    assert {next_phase for _, event, next_phase in EDGES if event == Event.TRIP} <= tripped
    assert all(Event.TRIP in TRANSITIONS[phase] for phase in set(Phase) - tripped)
    ways_out = {event for phase, event, next_phase in EDGES if phase in tripped and next_phase not in tripped}
    assert ways_out == {Event.RESET}


def test_no_motion_ends_without_a_release():
    ends = {event for phase, event, next_phase in EDGES if phase not in FINISHED and next_phase in FINISHED}
    assert ends == {Event.SETTLE}
    assert not any(Event.SETTLE in TRANSITIONS[phase] for phase in (*MOVING, Phase.SUSPENDED))


def test_the_manuals_diagram_is_the_table():
    drawn = {
        (Phase[phase.upper()], Event[event.upper()], Phase[next_phase.upper()])
        for phase, next_phase, event in re.findall(r"(?m)^ +(\w+) --> (\w+): (\w+)$", MANUAL.read_text())
    }
    assert drawn == EDGES


def test_each_test_that_the_manual_names_exists():
    named = set(re.findall(r"`(test_\w+)`", MANUAL.read_text()))
    defined = {
        name for file in ROOT.glob("test/**/test_*.py") for name in re.findall(r"def (test_\w+)", file.read_text())
    }
    assert len(named) > 10
    assert named - defined == set()
