"""The teleoperation control step: it maps a leader's motion to the robot's target, and the robot's load to the leader.

The leader is the device in the operator's hand: a haptic device (poses), a leader arm (joints) or a joystick.
Only changes of the leader count, and only while the run button is held. Releasing the button therefore acts as a
clutch, and pressing it never makes the arm jump, wherever the leader is.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array, Configuration, Load, Offset, Twist, Wrench, zeros
from vt_bridge_ros.core.config.profile import JOINT, Profile, Teleop
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.geometry.kinematics import pseudo_inverse
from vt_bridge_ros.core.geometry.poses import clip_norm, length
from vt_bridge_ros.core.guard.contact import possible_weight, wrench_magnitude
from vt_bridge_ros.core.robot.spaces import kinematics_of, space_of
from vt_bridge_ros.core.units import MAX_TICK_S, nanoseconds, seconds

# The keys of `teleop.axes`, in the order of a twist.
AXES = ("x", "y", "z", "rx", "ry", "rz")
# The target stays this close to the guard's last target, so leader motion beyond one of its limits is dropped.
MAX_LEAD_M = 0.01
MAX_LEAD_RAD = 0.05
# A trigger takes control of the gripper once it has moved by this fraction of its travel, so that pressing the run
# button does not drop what the gripper holds.
TRIGGER_PICKUP_FRACTION = 0.1
# A joystick axis that has been beyond this deflection since its first message is a trigger, which rests at its end.
TRIGGER_REST_DEFLECTION = 0.9
# The gripper button closes a gripper that is open by more than this fraction of its width, and opens any other.
GRIPPER_OPEN_FRACTION = 0.9
# The fed-back load arrives late, which on its own makes a stiff contact bounce. Damping in contact outweighs that.
# This is the ratio of the damping to the stiffness that the operator feels.
FEEDBACK_DAMPING_S = 0.08
# The damping fades out over this time after a contact ends, to absorb the rebound.
DAMPING_FADE_S = 0.3
# The tool may stay pressed for this long after the run button is released, so that the operator can shift their grip.
UNATTENDED_PRESS_TIMEOUT_NS = nanoseconds(5.0)
# Keeps a division and a matrix inverse finite.
_EPSILON = 1e-9


class Output(NamedTuple):
    """The result of one teleoperation step."""

    target: Configuration
    # A width in m, or None until the operator has commanded the gripper.
    gripper: float | None
    # The load to apply to the leader: a wrench in base axes, or joint torques for a leader arm.
    feedback: Load


class Teleoperation:
    """Turns the messages of a leader device into targets for the guard, and into force feedback.

    Pass each message to `on_leader`, `on_joy` or `on_trigger`, keep `width` up to date, and call `step` at each
    control tick. Times are nanoseconds on a steady clock.
    """

    def __init__(self, profile: Profile, settings: Teleop) -> None:
        self._profile = profile
        self._settings = settings
        self._space = space_of(profile)
        # A leader arm is taken to have the robot's kinematics, as a GELLO does.
        self._leader_kinematics = kinematics_of(profile) if settings.leader == "joints" else None
        self._last_received: dict[str, int | None] = {topic: None for topic in (settings.topic, settings.joy) if topic}
        self._last_reading: Configuration | None = None
        self._stick_twist: Twist = zeros(6)
        self._suspected_triggers = {index for index, _ in settings.axes.values()}
        self._run_button_held = False
        self._gripper_button_held = False
        # Whether the last step moved the target with the leader.
        self._was_driving = False
        # The trigger's opening when the run button was pressed. It is infinite once the trigger has taken control.
        self._trigger_origin: float | None = None
        self._last_step_time = 0
        # From 0 to 1: how much of the feedback's damping is on.
        self._damping_level = 0.0
        # The gripper's measured width, in m.
        self.width = 0.0
        self.end_episode()

    @property
    def no_feedback(self) -> Load:
        """A load of zero, of the size that the leader takes."""
        return np.zeros(len(self._profile.joint_names) if self._leader_kinematics else 6)

    def end_episode(self) -> None:
        """Forget the target and the gripper command, so that the next step starts from the guard's target."""
        self._target: Configuration | None = None
        self._gripper: float | None = None
        # The leader's motion that the smoothing filter has not yet passed on to the target.
        self._pending_motion: Offset = np.zeros(len(self._space.rates))
        self._trigger_origin = None
        self._last_attended_time: int | None = None

    def is_abandoned(self, now: int, wrench: Wrench) -> bool:
        """Return whether the tool has pressed on something for too long with the run button released.

        The part of the tared wrench that may be a carried weight does not count as pressing.
        """
        pressing = wrench_magnitude(wrench - possible_weight(wrench)) > self._profile.wrench.max_bias
        if self._last_attended_time is None or self._run_button_held or not pressing:
            self._last_attended_time = now
        return now - self._last_attended_time > UNATTENDED_PRESS_TIMEOUT_NS

    def on_leader(self, reading: Configuration, now: int) -> None:
        """Take the leader's joint angles, or its pose in a frame whose axes are parallel to the robot's base."""
        is_valid = np.isfinite(reading).all() if self._leader_kinematics else poses.are_valid(reading)
        if not is_valid:
            raise UserError("the leader's reading holds NaN or a bad quaternion; check its driver")
        engaged = self._run_button_held and not self.problem(now)
        if engaged and self._last_reading is not None and self._target is not None:
            motion = self._leader_motion(reading, self._last_reading, self._target)
            self._pending_motion += self._settings.scale * motion
        self._last_reading = reading
        self._last_received[str(self._settings.topic)] = now

    def on_joy(self, axes: Sequence[float], buttons: Sequence[int], now: int) -> None:
        """Take the axes and buttons of a sensor_msgs/Joy message."""
        settings = self._settings
        if any(index >= len(axes) for index, _ in settings.axes.values()) or not np.isfinite(axes).all():
            raise UserError(f"the joy has {len(axes)} axes, or one is NaN; correct teleop.axes")
        self._last_received[settings.joy] = now

        for name, (index, speed) in settings.axes.items():
            self._stick_twist[AXES.index(name)] = speed * min(max(axes[index], -1), 1)
        self._suspected_triggers = {
            index for index in self._suspected_triggers if abs(axes[index]) > TRIGGER_REST_DEFLECTION
        }

        # Buttons are not looked up by index, since a SpaceMouse lists a button only once it has been pressed.
        pressed = {index for index, state in enumerate(buttons) if state}
        self._run_button_held = settings.run_button in pressed
        was_held = self._gripper_button_held
        self._gripper_button_held = settings.gripper_button in pressed
        if self._gripper_button_held and not was_held and self._run_button_held and self._target is not None:
            self._toggle_gripper()

    def on_trigger(self, opening: float) -> None:
        """Take the position of the leader's gripper trigger, from 0 (closed) to 1 (open)."""
        if not self._run_button_held or self._target is None:
            self._trigger_origin = None
        elif self._trigger_origin is None:
            self._trigger_origin = opening
        elif abs(opening - self._trigger_origin) > TRIGGER_PICKUP_FRACTION:
            self._trigger_origin = np.inf
            self._gripper = opening * self._profile.limits.gripper_width

    def problem(self, now: int) -> str:
        """Return a message if one of the leader's topics has timed out, and an empty string otherwise."""
        for topic, received in self._last_received.items():
            if received is None or now - received > nanoseconds(self._settings.timeout):
                return f"nothing on {topic}; check that the leader's driver runs, and the profile's teleop section"
        return ""

    def mapping_problem(self) -> str:
        """Return a message if `teleop.axes` seems to name a trigger, and an empty string otherwise.

        A trigger that is taken for a stick would move the arm at full speed whenever the run button is held.
        """
        if not self._suspected_triggers or self._run_button_held:
            return ""
        axis = min(self._suspected_triggers)
        return f"the joy's axis {axis} rests at its end, as a trigger does; correct teleop.axes"

    def step(self, now: int, guard_target: Configuration, wrench: Wrench) -> Output | None:
        """Return the next target and the force feedback, or None if the leader has timed out.

        `guard_target` is the last target that the guard sent to the controller. `wrench` is the tared wrench on the
        robot, in base axes. The leader's motion reaches the target through a first-order low-pass filter.
        """
        duration_s = min(seconds(now - self._last_step_time), MAX_TICK_S)
        self._last_step_time = now
        if self.problem(now):
            self.end_episode()
            return None

        if self._target is None or not self._run_button_held:
            # Releasing the button stops the arm where it is, not where the leader had got to.
            if self._target is None or self._was_driving:
                self._target = guard_target
                self._pending_motion = np.zeros_like(self._pending_motion)
                self._was_driving = False
            return Output(self._target, self._gripper, self.no_feedback)

        self._was_driving = True
        jacobian = self._space.jacobian(guard_target)
        if self._settings.leader == "joy":
            self._pending_motion += pseudo_inverse(jacobian) @ self._stick_twist * duration_s
        velocity = self._pending_motion / max(self._settings.smoothing, duration_s)
        self._pending_motion -= velocity * duration_s
        desired = self._space.displace(self._target, velocity * duration_s)
        self._target = self._limit_lead(desired, guard_target, jacobian)
        return Output(self._target, self._gripper, self._feedback(wrench, jacobian, velocity, duration_s))

    def _toggle_gripper(self) -> None:
        max_width = self._profile.limits.gripper_width
        width = self.width if self._gripper is None else self._gripper
        is_open = width > GRIPPER_OPEN_FRACTION * max_width
        self._gripper = 0.0 if is_open else max_width

    def _leader_motion(self, reading: Configuration, previous: Configuration, target: Configuration) -> Offset:
        """Return the change between two readings of the leader, as an offset of `target` in the action space."""
        if self._leader_kinematics:
            if self._profile.action_space == JOINT:
                return reading - previous
            reading = self._leader_kinematics.pose(reading)
            previous = self._leader_kinematics.pose(previous)
        return pseudo_inverse(self._space.jacobian(target)) @ poses.difference(reading, previous)

    def _limit_lead(self, desired: Configuration, guard_target: Configuration, jacobian: Array) -> Configuration:
        """Return `desired`, moved toward the guard's target until it is within MAX_LEAD_M and MAX_LEAD_RAD of it."""
        lead = self._space.difference(desired, guard_target)
        tool_lead = jacobian @ lead
        excess = max(
            length(tool_lead[:3]) / MAX_LEAD_M,
            length(tool_lead[3:]) / MAX_LEAD_RAD,
            np.abs(lead).max() / MAX_LEAD_RAD,
            1,
        )
        return self._space.normalised(self._space.displace(guard_target, lead / excess))

    def _feedback(self, wrench: Wrench, jacobian: Array, velocity: Array, duration_s: float) -> Load:
        """Return the load to apply to the leader, given the target's velocity in the action space.

        load = feedback_gain * (contact * softening * wrench - damping * twist)

        Force and torque are then clipped, and mapped to joint torques for a leader arm.
        """
        settings = self._settings
        controller = self._profile.controller
        force_n = length(wrench[:3])

        # `contact` rises from 0 to 1 between 0.5 and 1.5 times wrench.contact_force. So there is no feedback in free
        # space, where the wrench is noise and damping would be drag.
        contact = min(max(force_n / self._profile.wrench.contact_force - 0.5, 0), 1)
        self._damping_level = max(contact, self._damping_level - duration_s / DAMPING_FADE_S)
        stiffness = np.repeat([controller.stiffness, controller.rotational_stiffness], 3)
        damping = self._damping_level * FEEDBACK_DAMPING_S * stiffness

        # The damping is sized for controller.stiffness. Joint springs can be far stiffer at the tool, so the force is
        # scaled down by the ratio of the two.
        direction = wrench[:3] / max(force_n, _EPSILON)
        compliance = _EPSILON * np.eye(3) + jacobian[:3] / self._space.stiffness @ jacobian[:3].T
        stiffness_along_force = float(direction @ np.linalg.solve(compliance, direction))
        softening = controller.stiffness / max(stiffness_along_force, controller.stiffness)

        load: Load = settings.feedback_gain * (contact * softening * wrench - damping * (jacobian @ velocity))
        load = np.concatenate(
            [clip_norm(load[:3], settings.feedback_force), clip_norm(load[3:], settings.feedback_torque)]
        )
        if self._leader_kinematics and self._last_reading is not None:
            load = self._leader_kinematics.jacobian(self._last_reading).T @ load
        return load
