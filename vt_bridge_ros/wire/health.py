"""A node's heartbeat, as a standard DiagnosticArray with one status for the node."""

from dataclasses import dataclass, field

from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.wire import cdr
from vt_bridge_ros.wire.topics import DIAGNOSTICS

# Goes before a node's name in its status, to tell our nodes from the drivers.
PREFIX = "vt_bridge: "
# How far a simulation's clock may run past a node's last heartbeat: the heartbeat's period, and a small margin.
MAX_CLOCK_LEAD_NS = nanoseconds(0.055)
# The driver node's `problem` while the robot's driver may still be starting.
STARTING = "the robot's driver is starting; wait for it"

# The keys of `Health.facts`:
# The seconds that the backbone took for a chunk after its warm-up.
INFERENCE = "inference_s"
# The number of messages that the recorder lost in its current or last bag.
LOST = "lost"
# Why the recorder stopped by itself, or why the driver node's last gripper request failed.
FAILURE = "failure"
# The number of gripper requests that the driver node has dealt with.
GRIP_REQUESTS = "grip_requests"
# A rehearsal's simulated seconds per real second.
PACE = "pace"
# The weight that the guard has left the arm holding up, in N.
WEIGHT = "weight_n"
# A node's real-time priority, or zero if it has none.
PRIORITY = "priority"
# An identifier that is equal for nodes on the same computer.
COMPUTER = "computer"

# The levels of a DiagnosticStatus.
OK = 0
ERROR = 2
STALE = 3

# On a loaded computer, an inference may take this many times as long as the reported one.
_MAX_INFERENCE_SLOWDOWN = 5


@dataclass(frozen=True)
class Health:
    """One heartbeat of one node."""

    node: str
    stamp: int
    # Why the node cannot work now. Empty if it can.
    problem: str = ""
    facts: dict[str, str] = field(default_factory=dict)
    # Whether this is the last heartbeat of a node that is shutting down.
    gone: bool = False

    @property
    def max_silence_s(self) -> float:
        """How long one inference may keep the node from sending heartbeats, in real seconds."""
        return _MAX_INFERENCE_SLOWDOWN * float(self.facts.get(INFERENCE, 0))


def write_health(health: Health) -> bytes:
    if health.gone:
        level = STALE
    elif health.problem:
        level = ERROR
    else:
        level = OK
    name = PREFIX + health.node
    hardware_id = ""
    values = [cdr.make("diagnostic_msgs/msg/KeyValue", key, value) for key, value in health.facts.items()]
    status = cdr.make("diagnostic_msgs/msg/DiagnosticStatus", level, name, health.problem, hardware_id, values)
    return cdr.encode(DIAGNOSTICS.kind, cdr.make_header(health.stamp), [status])


def read_health(raw: bytes) -> list[Health]:
    """Return our nodes' heartbeats in a DiagnosticArray. Drivers publish on the same topic, and are left out."""
    message = cdr.decode(DIAGNOSTICS.kind, raw)
    return [
        Health(
            node=status.name.removeprefix(PREFIX),
            stamp=cdr.read_time(message.header.stamp),
            problem=status.message,
            facts={pair.key: pair.value for pair in status.values},
            gone=status.level == STALE,
        )
        for status in message.status
        if status.name.startswith(PREFIX)
    ]
