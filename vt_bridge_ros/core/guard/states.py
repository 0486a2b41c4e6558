"""The guard's state machine. An event that the table does not list for a phase changes nothing."""

from enum import Enum, auto

from vt_bridge_ros.core.messages import State


class Phase(Enum):
    """The guard's internal states. Its status publishes them as the fewer `State`s."""

    IDLE = auto()
    FOLLOWING = auto()
    HOMING = auto()
    GUIDING = auto()
    # The force is being taken off after a normal end.
    ENDING = auto()
    # The force is being taken off after a trip.
    STOPPING = auto()
    # The robot or the guard dropped out during a motion, so the force cannot be taken off yet.
    SUSPENDED = auto()
    STOPPED = auto()


class Event(Enum):
    """What moves the guard from one phase to another."""

    FOLLOW = auto()
    HOME = auto()
    GUIDE = auto()
    END = auto()
    TRIP = auto()
    # The robot takes no targets.
    HALT = auto()
    # The robot takes targets again.
    RETURN = auto()
    # The release is over, and the arm is still.
    SETTLE = auto()
    RESET = auto()


_FROM_A_MOTION = {Event.END: Phase.ENDING, Event.TRIP: Phase.STOPPING}

TRANSITIONS: dict[Phase, dict[Event, Phase]] = {
    Phase.IDLE: {
        Event.FOLLOW: Phase.FOLLOWING,
        Event.HOME: Phase.HOMING,
        Event.GUIDE: Phase.GUIDING,
        Event.TRIP: Phase.STOPPED,
    },
    Phase.FOLLOWING: _FROM_A_MOTION,
    Phase.HOMING: _FROM_A_MOTION,
    Phase.GUIDING: _FROM_A_MOTION,
    Phase.ENDING: {Event.SETTLE: Phase.IDLE, Event.TRIP: Phase.STOPPING},
    Phase.STOPPING: {Event.SETTLE: Phase.STOPPED, Event.HALT: Phase.SUSPENDED, Event.RETURN: Phase.STOPPING},
    Phase.SUSPENDED: {Event.RETURN: Phase.STOPPING},
    Phase.STOPPED: {Event.RESET: Phase.IDLE},
}

MOVING = (Phase.FOLLOWING, Phase.HOMING, Phase.GUIDING)
# In these phases the guard sends targets.
SENDING = (*MOVING, Phase.ENDING, Phase.STOPPING)
# In these phases no force of ours is left to take off.
FINISHED = (Phase.IDLE, Phase.STOPPED)

# What the guard's status calls each phase.
PUBLISHED_STATES = {
    Phase.IDLE: State.IDLE,
    Phase.FOLLOWING: State.FOLLOWING,
    Phase.HOMING: State.HOMING,
    Phase.GUIDING: State.GUIDING,
    Phase.ENDING: State.RELEASING,
    Phase.STOPPING: State.RELEASING,
    Phase.SUSPENDED: State.STOPPED,
    Phase.STOPPED: State.STOPPED,
}
