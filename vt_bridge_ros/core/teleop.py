"""The teleoperation step: a leader's motion onto the follower's target, and the follower's load back to the leader.

Only changes of the leader count, and only while the run button is held. So releasing it is the
clutch, and engaging never makes the arm jump, wherever the leader is.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import JOINT, Profile, Teleop
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.geometry.kinematics import pseudo_inverse
from vt_bridge_ros.core.geometry.poses import length, shorten
from vt_bridge_ros.core.guard.contact import magnitude, possible_weight
from vt_bridge_ros.core.robot.spaces import kinematics_of, space_of
from vt_bridge_ros.core.units import LONGEST_TICK_S, nanoseconds, seconds

AXES = ("x", "y", "z", "rx", "ry", "rz")
# The target stays this close to the guard's, in m and rad. What the leader does beyond a limit is dropped.
LEASH = (0.01, 0.05)
# A trigger takes the gripper over once it has moved by this share, so that engaging drops nothing.
TRIGGER_PICKUP = 0.1
# An axis that has been beyond this since its first message is a trigger, which rests at its end.
TRIGGER_REST = 0.9
# The load comes back late, which on its own makes a stiff contact bounce. Damping in contact, as much as
# the reflected stiffness times this many seconds, outweighs that.
FEEDBACK_LEAD = 0.08
# That damping outlasts a touch by about this many seconds, to take the rebound.
TOUCH_MEMORY = 0.3
# A press may outlast the run button for this long, so that a person can shift their grip.
UNATTENDED_PRESS = nanoseconds(5.0)


class Output(NamedTuple):
    target: Array
    gripper: float | None
    # On the leader: a wrench in base axes, or joint torques.
    feedback: Array


class Teleoperation:
    def __init__(self, profile: Profile, settings: Teleop) -> None:
        self._profile, self._settings = profile, settings
        self._space = space_of(profile)
        self._kinematics = kinematics_of(profile) if settings.leader == "joints" else None
        self._heard: dict[str, int | None] = {topic: None for topic in (settings.topic, settings.joy) if topic}
        self._leader: Array | None = None
        self._stick = np.zeros(6)
        self._at_end = {index for index, _ in settings.axes.values()}
        self._running = self._driving = self._toggle_held = False
        self._trigger_origin: float | None = None
        self._stepped, self._touch = 0, 0.0
        self.width = 0.0
        self.end_episode()

    @property
    def no_feedback(self) -> Array:
        return np.zeros(len(self._profile.joint_names) if self._kinematics else 6)

    def end_episode(self) -> None:
        self._target: Array | None = None
        self._gripper: float | None = None
        self._pending = np.zeros(len(self._space.rates))
        self._trigger_origin = None
        self._attended: int | None = None

    def is_abandoned(self, now: int, wrench: Array) -> bool:
        """Whether the tool has been left pressing with the run button up. What may be a weight does not count."""
        pressing = magnitude(wrench - possible_weight(wrench)) > self._profile.wrench.max_bias
        if self._attended is None or self._running or not pressing:
            self._attended = now
        return now - self._attended > UNATTENDED_PRESS

    def on_leader(self, reading: Array, now: int) -> None:
        """A pose whose axes are the base's, or joint angles."""
        if not (np.isfinite(reading).all() if self._kinematics else poses.are_valid(reading)):
            raise UserError("the leader's reading holds NaN or a bad quaternion; check its driver")
        if self._leader is not None and self._target is not None and self._running and not self.problem(now):
            self._pending += self._settings.scale * self._motion(reading, self._leader, self._target)
        self._leader, self._heard[str(self._settings.topic)] = reading, now

    def on_joy(self, axes: Sequence[float], buttons: Sequence[int], now: int) -> None:
        settings = self._settings
        if any(index >= len(axes) for index, _ in settings.axes.values()) or not np.isfinite(axes).all():
            raise UserError(f"the joy has {len(axes)} axes, or one is NaN; correct teleop.axes")
        # A SpaceMouse lists a button only once it has been pressed.
        pressed = {index for index, state in enumerate(buttons) if state}
        self._running, self._heard[settings.joy] = settings.run_button in pressed, now
        for name, (index, speed) in settings.axes.items():
            self._stick[AXES.index(name)] = speed * min(max(axes[index], -1), 1)
        self._at_end = {index for index in self._at_end if abs(axes[index]) > TRIGGER_REST}
        toggled, self._toggle_held = not self._toggle_held, settings.gripper_button in pressed
        if toggled and self._toggle_held and self._running and self._target is not None:
            widest = self._profile.limits.gripper_width
            is_open = (self.width if self._gripper is None else self._gripper) > 0.9 * widest
            self._gripper = 0.0 if is_open else widest

    def on_trigger(self, opening: float) -> None:
        if not self._running or self._target is None:
            self._trigger_origin = None
        elif self._trigger_origin is None:
            self._trigger_origin = opening
        elif abs(opening - self._trigger_origin) > TRIGGER_PICKUP:
            self._trigger_origin, self._gripper = np.inf, opening * self._profile.limits.gripper_width

    def problem(self, now: int) -> str:
        for topic, heard in self._heard.items():
            if heard is None or now - heard > nanoseconds(self._settings.timeout):
                return f"nothing on {topic}; check that the leader's driver runs, and the profile's teleop section"
        return ""

    def mapping_problem(self) -> str:
        """A trigger that is taken for a stick would move the arm at full speed whenever the run button is held."""
        if not self._at_end or self._running:
            return ""
        return f"the joy's axis {min(self._at_end)} rests at its end, as a trigger does; correct teleop.axes"

    def step(self, now: int, sent: Array, wrench: Array) -> Output | None:
        """`sent` is the guard's last target, `wrench` the tared load. With a lost leader there is no output."""
        duration, self._stepped = min(seconds(now - self._stepped), LONGEST_TICK_S), now
        if self.problem(now):
            self.end_episode()
            return None
        if self._target is None or not self._running:
            # Letting go stops the arm where it is, not where the leader had got to.
            if self._target is None or self._driving:
                self._target, self._pending, self._driving = sent, np.zeros_like(self._pending), False
            return Output(self._target, self._gripper, self.no_feedback)
        self._driving, jacobian = True, self._space.jacobian(sent)
        if self._settings.leader == "joy":
            self._pending += pseudo_inverse(jacobian) @ self._stick * duration
        rate = self._pending / max(self._settings.smoothing, duration)
        self._pending -= rate * duration
        lead = self._space.difference(self._space.displace(self._target, rate * duration), sent)
        twist = jacobian @ lead
        excess = max(length(twist[:3]) / LEASH[0], length(twist[3:]) / LEASH[1], np.abs(lead).max() / LEASH[1], 1)
        self._target = self._space.normalised(self._space.displace(sent, lead / excess))
        return Output(self._target, self._gripper, self._feedback(wrench, jacobian, rate, duration))

    def _motion(self, reading: Array, before: Array, target: Array) -> Array:
        """The leader's change, as an offset in the action space."""
        if self._kinematics and self._profile.action_space == JOINT:
            return reading - before
        if self._kinematics:
            reading, before = self._kinematics.pose(reading), self._kinematics.pose(before)
        return pseudo_inverse(self._space.jacobian(target)) @ poses.difference(reading, before)

    def _feedback(self, wrench: Array, jacobian: Array, rate: Array, duration: float) -> Array:
        settings, gains = self._settings, self._profile.controller
        # Nothing in free space, where the wrench is noise and damping would be drag.
        touch = min(max(length(wrench[:3]) / self._profile.wrench.contact_force - 0.5, 0), 1)
        self._touch = max(touch, self._touch - duration / TOUCH_MEMORY)
        damping = self._touch * FEEDBACK_LEAD * np.repeat([gains.stiffness, gains.rotational_stiffness], 3)
        # Joint springs can be far stiffer at the tool than controller.stiffness, which the damping is made for.
        along = wrench[:3] / max(length(wrench[:3]), 1e-9)
        compliance = 1e-9 * np.eye(3) + jacobian[:3] / self._space.stiffness @ jacobian[:3].T
        softening = gains.stiffness / max(float(along @ np.linalg.solve(compliance, along)), gains.stiffness)
        load: Array = settings.feedback_gain * (touch * softening * wrench - damping * (jacobian @ rate))
        load = np.concatenate([shorten(load[:3], settings.feedback_force), shorten(load[3:], settings.feedback_torque)])
        if self._kinematics and self._leader is not None:
            load = self._kinematics.jacobian(self._leader).T @ load
        return load
