"""The guard's tick, and what may be asked of it.

Each sample is checked as it comes. A tick then checks the age of all inputs, and only then makes a target.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import ControllerKind, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.guard import limits
from vt_bridge_ros.core.guard.anchors import Senses
from vt_bridge_ros.core.guard.contact import Contact, WrenchMonitor, magnitude, possible_weight
from vt_bridge_ros.core.guard.inputs import Inputs
from vt_bridge_ros.core.guard.motions import Following, Guiding, Homing, Motion
from vt_bridge_ros.core.guard.states import FINISHED, MOVING, RELEASING, SHOWN, TRANSITIONS, Event, Phase
from vt_bridge_ros.core.guard.stopping import MAY_REMAIN, Outage, Stop
from vt_bridge_ros.core.guard.tare import Tare
from vt_bridge_ros.core.messages import TELEOP, Command, FollowRequest, GuardStatus
from vt_bridge_ros.core.units import LONGEST_TICK_S, Now, nanoseconds, seconds

LOST = "the guard was lost and has been restarted; check the computer's load and the log"
NOT_RELEASED = "the force could not be taken off"
SIGN_UNCHECKED = (
    "the wrench's sign is unchecked, and with the wrong one this controller drives into what it touches; "
    "run `vt-bridge doctor` in a terminal on the guard's computer, and push the tool as it asks"
)
# Until a command is this many periods late, a target goes out when it comes, and so adds no delay of its own.
LATE_PERIODS = 2.5


class Memory(NamedTuple):
    """What a guard's standby and successor need. `contact` and `target` are there while force may be left on."""

    tare: Tare
    contact: Contact | None = None
    target: Array | None = None


class Output(NamedTuple):
    """What to send after a tick, each only if it is not None. `stamp` is that of the newest sample behind `target`.

    `wrench` is for an admittance controller: tared, on the robot, in the tool's axes. `gripper` is a width in m.
    """

    stamp: int
    target: Array | None = None
    wrench: Array | None = None
    gripper: float | None = None


class Guard:
    """With a `memory` it is a lost guard's successor. `sign_is_checked` is asked before an admittance arm moves."""

    def __init__(self, profile: Profile, memory: Memory | None, sign_is_checked: Callable[[], bool]) -> None:
        self.inputs = Inputs(profile)
        self.space = self.inputs.sensors.space
        self._profile, self._sign_is_checked = profile, sign_is_checked
        self._is_admittance = profile.controller_kind == ControllerKind.ADMITTANCE
        self._period = nanoseconds(1 / profile.state_rate)
        self._tare, contact, self.target = memory or Memory(Tare())
        self.phase = Phase.IDLE if memory is None else Phase.STOPPED if contact is None else Phase.SUSPENDED
        self._cause = LOST if memory else ""
        self.status = GuardStatus(SHOWN[self.phase], self._cause, bias=self._tare.bias)
        # The wrench of what the arm was left holding up.
        self.weight = np.zeros(6)
        # Each of these exists from the first motion on, and is replaced by the next.
        self._monitor: WrenchMonitor
        self._motion: Motion | None = None
        self._stop: Stop | None = None
        self._outage = Outage(new_guard=True) if contact else None
        if contact:
            self._monitor = WrenchMonitor(profile, contact, self.space.pose(contact.configuration)[:3], None)
            self._show()
        self._ticked_phase, self._sent_at = self.phase, 0
        self._obeyed: Command | None = None
        self._fed: Contact | None = None
        # The width that was last sent in this motion.
        self.gripper: float | None = None

    @property
    def unfinished(self) -> bool:
        """Whether force of ours may still be on the tool."""
        return self.phase not in FINISHED

    @property
    def memory(self) -> Memory:
        return Memory(self._tare, self._monitor.contact, self.target) if self.unfinished else Memory(self._tare)

    def expects_command(self, now: Now) -> bool:
        """Whether the adapter is answering each sample in time."""
        command = self._adapter_command()
        return command is not None and now.ros - command.stamp < LATE_PERIODS * self._period

    def on_pose(self, stamp: int, pose: Array, now: Now) -> None:
        problem = self.inputs.on_pose(stamp, pose, now)
        if self.phase in MOVING or self.phase == Phase.ENDING:
            self.trip_if_moving(problem or limits.overspeed(self.inputs.twist, self._profile.limits))
        if self._motion and self.phase in MOVING:
            self.trip_if_moving(self._motion.pose_problem(pose))

    def on_joints(self, stamp: int, angles: Array, now: Now) -> None:
        self.trip_if_moving(self.inputs.on_joints(stamp, angles, now))

    def on_wrench(self, stamp: int, reading: Array, now: Now) -> None:
        inputs = self.inputs
        if not (problem := inputs.on_wrench(stamp, reading, now)) and self.unfinished and inputs.knows_arm:
            wrench, pose = inputs.sensors.tared(reading, inputs.pose, self._tare.bias), inputs.pose
            problem = self._monitor.take(reading, wrench, inputs.configuration, pose[:3], now.steady)
            problem = problem or limits.overload(wrench, pose, (self._motion or self._profile).limits)
        self.trip_if_moving(problem)

    def on_command(self, command: Command, now: Now) -> None:
        if following := self._following():
            self.trip_if_moving(following.take(command, now))

    def follow(self, order: FollowRequest, now: Now) -> None:
        if not order.episode or order.episode == self.status.episode:
            raise UserError("an episode needs a name of its own")
        self._begin(Event.FOLLOW, now, lambda target: Following(self._profile, self.inputs, order, now))
        self.status = replace(self.status, start=now.ros, **order._asdict())

    def home(self, now: Now) -> None:
        self._begin(Event.HOME, now, lambda target: Homing(self._profile, self.inputs, target, now))

    def guide(self, now: Now) -> None:
        self._begin(Event.GUIDE, now, lambda target: Guiding(self._profile, self.inputs, self._tare.bias, now))

    def tare(self, now: Now, *, free: bool) -> None:
        self._require_rest("tare", now)
        pull = np.zeros(6) if self.target is None else self.space.pull(self.target, self.inputs.configuration)
        self._tare = self._tare.zeroed(self.inputs.sensors, self._profile.wrench, length(pull[:3]), free=free)
        self.weight, self.status = np.zeros(6), replace(self.status, bias=self._tare.bias)

    def hold(self) -> None:
        """End the motion, and take the force off."""
        self._fire(Event.END)

    def trip(self, reason: str) -> None:
        """Take the force off, and stay stopped until a reset. The first reason is the one kept."""
        if not self._cause:
            self._cause = reason
            self._fire(Event.TRIP)

    def trip_if_moving(self, problem: str) -> None:
        if problem and self.unfinished:
            self.trip(problem)

    def reset(self, now: Now) -> None:
        self._require_rest("reset", now)
        self._cause = ""
        self._fire(Event.RESET)

    def tick(self, now: Now) -> Output:
        """Call it after each batch of samples or commands, and at least once a state period. At rest too."""
        self._watch_robot(now)
        if self._motion and self.target is not None and self.phase in MOVING:
            contact = self._monitor.contact
            self.trip_if_moving(self.inputs.problem(now) or self._motion.problem(self.target, contact, now))
            if self._motion.is_over(now):
                self.hold()
        if self.target is None or self.phase not in (*MOVING, *RELEASING):
            self._ticked_phase = self.phase
            return Output(now.ros)

        command = self._adapter_command()
        answers = command is not None and command is not self._obeyed
        late = now.steady - self._sent_at >= self._period / 2 and not self.expects_command(now)
        if not (answers or late or self.phase != self._ticked_phase):
            return Output(now.ros, wrench=self._wrench_to_feed(repeat=False))
        duration = min(seconds(now.steady - self._sent_at), LONGEST_TICK_S)
        self._obeyed, self._sent_at, self._ticked_phase = command, now.steady, self.phase
        if self._motion and self.phase in MOVING:
            fresh = self._monitor.is_fresh(now.steady)
            self.target = self._motion.next_target(self.target, self._monitor.contact, duration, now, fresh=fresh)
        else:
            self.target = self._release(self.target, duration, now)
        wrench = self._wrench_to_feed(repeat=not self._monitor.is_fresh(now.steady))
        has_ended = self._stop and not (self.unfinished or self._stop.went_unheard)
        if self._is_admittance and has_ended and self.inputs.sees_arm(now):
            # It is fed no more, and would go on rigidly until its pull cancels its last wrench. So both end at zero.
            # One that hears no target keeps its pull, and needs its last wrench to stand still.
            self.target, wrench = self.inputs.configuration, np.zeros(6)
        return Output(command.stamp if command and answers else now.ros, self.target, wrench, self._width_to_send())

    def _fire(self, event: Event) -> None:
        """The only place where the phase changes."""
        self.phase = TRANSITIONS[self.phase].get(event, self.phase)
        self._show()

    def _show(self) -> None:
        """Bring the status up to date. Its reason is the trip's cause, and then whether force remains."""
        remark = self._stop.remark if self._stop else ""
        if self.phase == Phase.SUSPENDED:
            remark = MAY_REMAIN if magnitude(self._monitor.contact.wrench) > self._profile.wrench.contact_force else ""
        state, reason = SHOWN[self.phase], f"{self._cause}. {remark}" if self._cause and remark else self._cause
        if (state, reason) != (self.status.state, self.status.reason):
            self.status = replace(self.status, state=state, reason=reason)

    def _following(self) -> Following | None:
        return self._motion if self.phase == Phase.FOLLOWING and isinstance(self._motion, Following) else None

    def _adapter_command(self) -> Command | None:
        following = self._following()
        return following.command if following and self.status.method != TELEOP else None

    def _require_rest(self, action: str, now: Now) -> None:
        if problem := self.inputs.problem(now):
            raise UserError(f"cannot {action}: {problem}")
        if self.unfinished:
            raise UserError(f"the arm is {self.status.state}; {action} it once it is at rest")

    def _begin(self, event: Event, now: Now, make_motion: Callable[[Array], Motion]) -> None:
        """Tare, and start from where the arm is, with whatever it holds up."""
        inputs, profile = self.inputs, self._profile
        self.status.require_idle()
        if problem := inputs.problem(now) or inputs.frame_mismatch():
            raise UserError(problem)
        if event != Event.GUIDE and (problem := limits.outside_workspace(inputs.pose, profile.limits)):
            raise UserError(problem)
        if self._is_admittance and not self._sign_is_checked():
            raise UserError(SIGN_UNCHECKED)
        weight = possible_weight(inputs.wrench(self._tare.bias)) if self.weight.any() else np.zeros(6)
        if event == Event.FOLLOW or not weight.any():
            # An admittance controller would follow a changed offset like a push, so only a contact that we left counts.
            explained = not self._is_admittance or (self._stop is not None and bool(self._stop.remark))
            allowed = event != Event.FOLLOW and explained
            self._tare = self._tare.renewed(inputs.sensors, profile.wrench, contact_allowed=allowed)
            if self._is_admittance:
                # The tare has taken a light weight for an offset, so the controller is no longer fed it.
                weight = np.zeros(6)
        target = self.space.balancing(weight, inputs.configuration)
        self._motion, self._stop, self._outage = make_motion(target), None, None
        contact = Contact(inputs.configuration, inputs.wrench(self._tare.bias), np.zeros(3))
        self._monitor = WrenchMonitor(profile, contact, inputs.pose[:3], now.steady)
        self.target, self._sent_at, self.gripper = target, now.steady, None
        self.status = replace(self.status, bias=self._tare.bias)
        self._fire(event)

    def _watch_robot(self, now: Now) -> None:
        """Notice the clock's steps, and the robot's stops and returns."""
        halt = self.inputs.halt(now)
        self.trip_if_moving(self.inputs.clock_step(now) or halt)
        if bool(halt) != self.status.halted:
            self.status = replace(self.status, halted=bool(halt))
        if halt and self.unfinished:
            self._outage = self._outage or Outage(new_guard=False)
            self._outage.prolong()
            # Silence might be our own deafness, so the release goes on. A robot that says it has stopped needs none.
            if self.inputs.reported_stop:
                self._fire(Event.HALT)
        elif halt:
            self.target = None
        elif self.unfinished and self._outage and self._outage.end_if_over(self._senses(now), now):
            senses = self._senses(now)
            self.target, self._monitor.contact = self._outage.starting_point(self._profile, self.target, senses)
            self._stop, self._sent_at = None, now.steady
            self._fire(Event.RETURN)

    def _senses(self, now: Now) -> Senses:
        inputs, monitor = self.inputs, self._monitor
        if not inputs.sees_arm(now):
            configuration = inputs.configuration if inputs.knows_arm else monitor.contact.configuration
            return Senses(configuration, False, np.zeros(6), monitor.contact, monitor.is_fresh(now.steady))
        return Senses(inputs.configuration, True, inputs.twist, monitor.contact, monitor.is_fresh(now.steady))

    def _release(self, target: Array, duration: float, now: Now) -> Array:
        self.trip_if_moving(self.inputs.problem(now))
        if self._stop is None:
            self._stop = Stop(self._profile, self._outage, now, by_hand=isinstance(self._motion, Guiding))
        target = self._stop.next_target(target, self._senses(now), duration, now)
        self.weight = self._stop.weight
        if self._stop.remark:
            self.trip(NOT_RELEASED)
        if self._stop.is_over:
            self._fire(Event.HALT if self.status.halted else Event.SETTLE)
        self._show()
        return target

    def _wrench_to_feed(self, *, repeat: bool) -> Array | None:
        """Each trusted sample goes on at once, since its delay is inside the admittance controller's loop."""
        contact = self._monitor.contact
        if not self._is_admittance or (contact is self._fed and not repeat):
            return None
        self._fed = contact
        return self.inputs.in_tool_axes(self._stop.fed_share * contact.wrench if self._stop else contact.wrench)

    def _width_to_send(self) -> float | None:
        following = self._following()
        command = following.command if following else None
        if command is None or command.gripper is None:
            return None
        width = min(max(command.gripper, 0.0), self._profile.limits.gripper_width)
        sent, self.gripper = self.gripper, width
        return None if width == sent else width
