"""A node's heartbeat, as a standard DiagnosticArray."""

from dataclasses import dataclass, field

from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.wire import cdr
from vt_bridge_ros.wire.topics import DIAGNOSTICS

PREFIX = "vt_bridge: "
# How far a simulation's clock may run past a node's last heartbeat: the time to its next, and a little.
LEAD = nanoseconds(0.055)
# The fact that holds the seconds which the backbone took for a chunk, once warm.
INFERENCE = "inference_s"
# The recorder's facts about its present or last bag: the messages that it lost, and why it stopped by itself.
LOST, FAILURE = "lost", "failure"
# The driver node's count of the widths that it has dealt with. Its `FAILURE` says why the last one failed.
GRIP_REQUESTS = "grip_requests"
# Its problem while the robot's driver may still be starting.
STARTING = "the robot's driver is starting; wait for it"
# A rehearsal's simulated seconds for each real one.
PACE = "pace"
# What the guard has left the arm holding up, in N.
WEIGHT = "weight_n"
# A node's real-time priority, and zero without any.
PRIORITY = "priority"
# Equal for nodes that run on one computer.
COMPUTER = "computer"
OK, ERROR, STALE = 0, 2, 3


@dataclass(frozen=True)
class Health:
    """`problem` says why the node cannot work now. `gone` marks the last heartbeat of a node that ends."""

    node: str
    stamp: int
    problem: str = ""
    facts: dict[str, str] = field(default_factory=dict)
    gone: bool = False

    @property
    def longest_silence(self) -> float:
        """How long the node may be busy with one inference on a loaded computer, in real seconds."""
        return 5 * float(self.facts.get(INFERENCE, 0))


def write_health(health: Health) -> bytes:
    level = STALE if health.gone else ERROR if health.problem else OK
    facts = [cdr.make("diagnostic_msgs/msg/KeyValue", *pair) for pair in health.facts.items()]
    status = cdr.make("diagnostic_msgs/msg/DiagnosticStatus", level, PREFIX + health.node, health.problem, "", facts)
    return cdr.encode(DIAGNOSTICS.kind, cdr.make_header(health.stamp), [status])


def read_health(raw: bytes) -> list[Health]:
    """Our nodes' entries. Drivers publish on the same topic."""
    message = cdr.decode(DIAGNOSTICS.kind, raw)
    stamp = cdr.read_time(message.header.stamp)
    return [
        Health(s.name.removeprefix(PREFIX), stamp, s.message, {v.key: v.value for v in s.values}, s.level == STALE)
        for s in message.status
        if s.name.startswith(PREFIX)
    ]
