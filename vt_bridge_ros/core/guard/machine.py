"""The guard's tick, and the commands that it accepts.

Each sample is checked as it comes. A tick then checks the age of all inputs, and only then makes a target.
"""

from collections.abc import Callable
from dataclasses import replace

from vt_bridge_ros.core.arrays import Configuration, JointAngles, Pose, Wrench, zeros
from vt_bridge_ros.core.config.profile import ControllerKind, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.guard import limits, starting
from vt_bridge_ros.core.guard.contact import Contact, WrenchMonitor, wrench_magnitude
from vt_bridge_ros.core.guard.feedback import read_feedback
from vt_bridge_ros.core.guard.homing import Homing
from vt_bridge_ros.core.guard.inputs import Inputs
from vt_bridge_ros.core.guard.motions import Following, Guiding, Motion
from vt_bridge_ros.core.guard.outage import Outage
from vt_bridge_ros.core.guard.outputs import Memory, Output
from vt_bridge_ros.core.guard.states import FINISHED, MOVING, PUBLISHED_STATES, SENDING, TRANSITIONS, Event, Phase
from vt_bridge_ros.core.guard.stopping import FORCE_MAY_REMAIN, Stop
from vt_bridge_ros.core.guard.tare import Tare
from vt_bridge_ros.core.messages import TELEOP, Command, FollowRequest, GuardStatus
from vt_bridge_ros.core.units import MAX_TICK_S, Now, nanoseconds, seconds

GUARD_LOST = "the guard was lost and has been restarted; check the computer's load and the log"
NOT_RELEASED = "the force could not be taken off"
# Until the adapter's command is this many periods late, a target goes out when a command comes, which adds no delay.
LATE_PERIODS = 2.5


class Guard:
    """The state machine that turns samples and commands into bounded targets, and takes the force off at each end.

    Given a `memory`, it is the successor of a lost guard. `sign_is_checked` is called before an admittance arm moves.
    """

    def __init__(self, profile: Profile, memory: Memory | None, sign_is_checked: Callable[[], bool]) -> None:
        self.inputs = Inputs(profile)
        self.space = self.inputs.sensors.space
        self.phase = Phase.IDLE
        # The last target and, within this motion, the last gripper width that were sent.
        self.target: Configuration | None = None
        self.gripper_width: float | None = None
        # The wrench of what the last release left the arm carrying.
        self.weight: Wrench = zeros(6)
        self._profile = profile
        self._sign_is_checked = sign_is_checked
        self._is_admittance = profile.controller_kind == ControllerKind.ADMITTANCE
        self._period = nanoseconds(1 / profile.state_rate)
        self._tare = Tare()
        self._trip_reason = ""
        # Each motion replaces these four. The monitor exists from the first motion on.
        self._monitor: WrenchMonitor
        self._motion: Motion | None = None
        self._stop: Stop | None = None
        self._outage: Outage | None = None
        if memory:
            self._take_over(memory)
        self.status = GuardStatus(bias=self._tare.bias)
        self._update_status()
        self._phase_at_last_tick = self.phase
        self._sent_at = 0
        self._last_command: Command | None = None
        self._last_fed: Contact | None = None

    @property
    def is_active(self) -> bool:
        """Whether a motion or its release is not over, so that our targets may still put force on the tool."""
        return self.phase not in FINISHED

    @property
    def memory(self) -> Memory:
        if self.is_active:
            return Memory(self._tare, self._monitor.contact, self.target)
        return Memory(self._tare)

    def expects_command(self, now: Now) -> bool:
        """Whether the adapter is answering each sample in time."""
        command = self._adapter_command()
        return command is not None and now.ros - command.stamp < LATE_PERIODS * self._period

    def on_pose(self, stamp: int, pose: Pose, now: Now) -> None:
        problem = self.inputs.on_pose(stamp, pose, now)
        if self.phase in MOVING or self.phase == Phase.ENDING:
            self.trip_if_moving(problem or limits.overspeed(self.inputs.twist, self._profile.limits))
        if self._motion and self.phase in MOVING:
            self.trip_if_moving(self._motion.pose_problem(pose))

    def on_joints(self, stamp: int, angles: JointAngles, now: Now) -> None:
        self.trip_if_moving(self.inputs.on_joints(stamp, angles, now))

    def on_wrench(self, stamp: int, reading: Wrench, now: Now) -> None:
        inputs = self.inputs
        problem = inputs.on_wrench(stamp, reading, now)
        if not problem and self.is_active and inputs.has_configuration:
            pose = inputs.pose
            wrench = inputs.sensors.tared(reading, pose, self._tare.bias)
            active_limits = self._motion.limits if self._motion else self._profile.limits
            problem = self._monitor.update(reading, wrench, inputs.configuration, pose[:3], now.steady)
            problem = problem or limits.overload(wrench, pose, active_limits)
        self.trip_if_moving(problem)

    def on_command(self, command: Command, now: Now) -> None:
        if following := self._following():
            self.trip_if_moving(following.on_command(command, now))

    def follow(self, request: FollowRequest, now: Now) -> None:
        """Start an episode, in which teleoperation or the adapter commands the arm."""
        if not request.episode or request.episode == self.status.episode:
            raise UserError("an episode needs a name of its own")
        self._start(Event.FOLLOW, now, lambda target: Following(self._profile, self.inputs, request, now))
        self.status = replace(self.status, start=now.ros, **request._asdict())

    def home(self, now: Now) -> None:
        self._start(Event.HOME, now, lambda target: Homing(self._profile, self.inputs, target, now))

    def guide(self, now: Now) -> None:
        self._start(Event.GUIDE, now, lambda target: Guiding(self._profile, self.inputs, self._tare.bias, now))

    def tare(self, now: Now, *, free: bool) -> None:
        """Zero the sensor. With `free` the user confirms that nothing touches the tool, so any offset is accepted."""
        self._require_rest("tare", now)
        pull = zeros(6) if self.target is None else self.space.spring_wrench(self.target, self.inputs.configuration)
        self._tare = self._tare.zeroed(self.inputs.sensors, self._profile.wrench, length(pull[:3]), free=free)
        self.weight = zeros(6)
        self.status = replace(self.status, bias=self._tare.bias)

    def end_motion(self) -> None:
        """End the motion, and take the force off."""
        self._transition(Event.END)

    def trip(self, reason: str) -> None:
        """Take the force off, and stay stopped until a reset. The first reason is the one kept."""
        if not self._trip_reason:
            self._trip_reason = reason
            self._transition(Event.TRIP)

    def trip_if_moving(self, problem: str) -> None:
        """Trip if `problem` is not empty, unless the last motion and its release are over."""
        if problem and self.is_active:
            self.trip(problem)

    def reset(self, now: Now) -> None:
        self._require_rest("reset", now)
        self._trip_reason = ""
        self._transition(Event.RESET)

    def tick(self, now: Now) -> Output:
        """Check the inputs, and return what to send.

        Call it after each batch of samples or commands, and at least once a state period, also while the arm rests.
        """
        self._watch_robot(now)
        if self._motion and self.target is not None and self.phase in MOVING:
            contact = self._monitor.contact
            self.trip_if_moving(self.inputs.problem(now) or self._motion.problem(self.target, contact, now))
            if self._motion.is_over(now):
                self.end_motion()
        if self.target is None or self.phase not in SENDING:
            self._phase_at_last_tick = self.phase
            return Output(now.ros)

        command = self._adapter_command()
        is_new_command = command is not None and command is not self._last_command
        is_due = now.steady - self._sent_at >= self._period / 2 and not self.expects_command(now)
        if not (is_new_command or is_due or self.phase != self._phase_at_last_tick):
            return Output(now.ros, wrench=self._wrench_to_feed(repeat=False))
        duration = min(seconds(now.steady - self._sent_at), MAX_TICK_S)
        self._last_command = command
        self._sent_at = now.steady
        self._phase_at_last_tick = self.phase

        fresh = self._monitor.is_fresh(now.steady)
        if self._motion and self.phase in MOVING:
            self.target = self._motion.next_target(self.target, self._monitor.contact, duration, now, fresh=fresh)
        else:
            self.target = self._next_release_target(self.target, duration, now)
        wrench = self._wrench_to_feed(repeat=not fresh)
        # An admittance controller that is fed no more goes on rigidly until its pull cancels its last wrench, so both
        # end at zero. But one that receives no targets keeps its pull, and needs its last wrench to stand still.
        has_ended = self._stop is not None and not self.is_active and not self._stop.was_ignored
        if self._is_admittance and has_ended and self.inputs.configuration_is_current(now):
            self.target = self.inputs.configuration
            wrench = zeros(6)
        stamp = command.stamp if command and is_new_command else now.ros
        return Output(stamp, self.target, wrench, self._width_to_send())

    def _take_over(self, memory: Memory) -> None:
        """Start as a lost guard's successor: stopped, or suspended until the force that it left can be taken off."""
        self._tare, contact, self.target = memory
        self._trip_reason = GUARD_LOST
        self.phase = Phase.SUSPENDED if contact else Phase.STOPPED
        if contact:
            self._outage = Outage(new_guard=True)
            self._monitor = WrenchMonitor(self._profile, contact, self.space.pose(contact.configuration)[:3], None)

    def _transition(self, event: Event) -> None:
        """Apply an event. After construction, this is the only place where the phase changes."""
        self.phase = TRANSITIONS[self.phase].get(event, self.phase)
        self._update_status()

    def _update_status(self) -> None:
        """Set the status's state, and its reason: why the guard tripped, and then whether force remains."""
        warning = self._stop.warning if self._stop else ""
        if self.phase == Phase.SUSPENDED:
            in_contact = wrench_magnitude(self._monitor.contact.wrench) > self._profile.wrench.contact_force
            warning = FORCE_MAY_REMAIN if in_contact else ""
        state = PUBLISHED_STATES[self.phase]
        reason = f"{self._trip_reason}. {warning}" if self._trip_reason and warning else self._trip_reason
        if state != self.status.state or reason != self.status.reason:
            self.status = replace(self.status, state=state, reason=reason)

    def _following(self) -> Following | None:
        return self._motion if self.phase == Phase.FOLLOWING and isinstance(self._motion, Following) else None

    def _adapter_command(self) -> Command | None:
        following = self._following()
        return following.command if following and self.status.method != TELEOP else None

    def _require_rest(self, action: str, now: Now) -> None:
        if problem := self.inputs.problem(now):
            raise UserError(f"cannot {action}: {problem}")
        if self.is_active:
            raise UserError(f"the arm is {self.status.state}; {action} it once it is at rest")

    def _start(self, event: Event, now: Now, make_motion: Callable[[Configuration], Motion]) -> None:
        """Tare, and start a motion whose first target holds the arm where it is, with whatever it carries."""
        inputs = self.inputs
        self.status.require_idle()
        starting.require_ready(self._profile, inputs, event, self._sign_is_checked, now)
        force_remains = self._stop is not None and bool(self._stop.warning)
        self._tare, weight = starting.tare_and_weight(
            self._profile, inputs, event, self._tare, holds_weight=bool(self.weight.any()), force_remains=force_remains
        )
        target = self.space.balancing_target(weight, inputs.configuration)
        self._motion = make_motion(target)
        self._stop = None
        self._outage = None
        contact = Contact(inputs.configuration, inputs.wrench(self._tare.bias), zeros(3))
        self._monitor = WrenchMonitor(self._profile, contact, inputs.pose[:3], now.steady)
        self.target = target
        self.gripper_width = None
        self._sent_at = now.steady
        self.status = replace(self.status, bias=self._tare.bias)
        self._transition(event)

    def _watch_robot(self, now: Now) -> None:
        """Trip on a step of the clock or a halt of the robot, and begin the release when an outage ends."""
        halt_reason = self.inputs.halt_reason(now)
        self.trip_if_moving(self.inputs.clock_step(now) or halt_reason)
        halted = bool(halt_reason)
        if halted != self.status.halted:
            self.status = replace(self.status, halted=halted)
        if halted and self.is_active:
            if self._outage is None:
                self._outage = Outage(new_guard=False)
            self._outage.prolong()
            # Silence may only mean that we receive nothing, so the release goes on. A reported stop suspends it.
            if self.inputs.reported_stop:
                self._transition(Event.HALT)
        elif halted:
            self.target = None
        elif self.is_active and self._outage:
            feedback = read_feedback(self.inputs, self._monitor, now)
            if self._outage.end_if_over(feedback, now):
                self.target, self._monitor.contact = self._outage.starting_point(self._profile, self.target, feedback)
                self._stop = None
                self._sent_at = now.steady
                self._transition(Event.RETURN)

    def _next_release_target(self, target: Configuration, duration: float, now: Now) -> Configuration:
        self.trip_if_moving(self.inputs.problem(now))
        if self._stop is None:
            self._stop = Stop(self._profile, self._outage, now, after_guiding=isinstance(self._motion, Guiding))
        target = self._stop.next_target(target, read_feedback(self.inputs, self._monitor, now), duration, now)
        self.weight = self._stop.weight
        if self._stop.warning:
            self.trip(NOT_RELEASED)
        if self._stop.is_over:
            self._transition(Event.HALT if self.status.halted else Event.SETTLE)
        self._update_status()
        return target

    def _wrench_to_feed(self, *, repeat: bool) -> Wrench | None:
        """Return the wrench for an admittance controller, if there is a new trusted sample or `repeat` is set.

        Each sample goes on at once, since its delay is inside that controller's loop.
        """
        contact = self._monitor.contact
        if not self._is_admittance or (contact is self._last_fed and not repeat):
            return None
        self._last_fed = contact
        return self.inputs.in_tool_axes(self._stop.wrench_scale * contact.wrench if self._stop else contact.wrench)

    def _width_to_send(self) -> float | None:
        """Return the commanded gripper width, clipped to its range, if it differs from the last one sent."""
        following = self._following()
        command = following.command if following else None
        if command is None or command.gripper is None:
            return None
        previous = self.gripper_width
        self.gripper_width = min(max(command.gripper, 0.0), self._profile.limits.gripper_width)
        return None if self.gripper_width == previous else self.gripper_width
