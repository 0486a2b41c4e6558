"""Conversion between the robot's quantities and a backbone's flat state and action vectors.

Datasets, `vt-bridge residuals` and the live backbone node all use this, so that they agree on what each number means.
"""

import numpy as np

from vt_bridge_ros.core.arrays import Array, Configuration, Floats
from vt_bridge_ros.core.config.declaration import STATE, Declaration, Part, Parts
from vt_bridge_ros.core.config.profile import CARTESIAN, Profile
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.geometry.rotation_forms import FORMS
from vt_bridge_ros.core.robot.sensors import Observation
from vt_bridge_ros.core.robot.spaces import space_of

# The declaration of a backbone that was trained on the output of `vt-bridge dataset`.
DATASET_DECLARATION = Declaration(kind="absolute")


class Layout:
    """The meaning of a backbone's vectors on one robot. What is not declared is as in `vt-bridge dataset`."""

    def __init__(self, profile: Profile, declared: Declaration = DATASET_DECLARATION) -> None:
        self._profile = profile
        self._declared = declared
        self._cartesian = profile.action_space == CARTESIAN

        default_action: Parts = ("position", "rotation_6d", "gripper") if self._cartesian else ("joints", "gripper")
        # The parts of an action, and those of each state input by the input's name.
        self.action = declared.action or default_action
        self.states = declared.state or {STATE: (*default_action, "velocity")}

        # The backbone's gripper value is `_gripper_closed + _gripper_per_metre * width`.
        max_width = profile.limits.gripper_width
        self._gripper_closed, gripper_open = declared.gripper or (0.0, max_width)
        self._gripper_per_metre = (gripper_open - self._gripper_closed) / max_width

        self._part_sizes = {name: form.size for name, form in FORMS.items()} | {
            "position": 3,
            "joints": len(profile.joint_names),
            "gripper": 1,
            "velocity": len(space_of(profile).rates),
            "unused": 1,
            "padding": 0,
        }

    def size(self, parts: Parts) -> int:
        """Return how many numbers the parts take, not counting padding."""
        return sum(self._part_sizes[part] for part in parts)

    def fits(self, parts: Parts, size: int) -> bool:
        """Return whether the parts fill a vector of `size` numbers, either exactly or with their padding."""
        return self.size(parts) == size or (self.size(parts) < size and "padding" in parts)

    def vector(self, parts: Parts, observation: Observation) -> Floats:
        """Return an observation as a vector of these parts, without padding."""
        return np.concatenate([self._encode(part, observation) for part in parts], dtype=np.float32)

    def rows(self, actions: Floats, observation: Observation) -> Array:
        """Return a backbone's table of actions as rows of absolute configuration and gripper width in m.

        Offsets and velocities start from `observation`, the one that the chunk was planned from, and never from a
        later measurement. If the actions have no gripper, the observed width is kept.
        """
        part_ends = np.cumsum([self._part_sizes[part] for part in self.action])
        tables = np.split(actions.astype(np.float64), part_ends, axis=1)
        # The last table holds the columns after all parts, which are padding.
        columns: dict[str, Array] = dict(zip(self.action, tables, strict=False))

        plan = self._to_absolute(self._decode_motion(columns), observation.configuration)
        if "gripper" in columns:
            return np.column_stack([plan, (columns["gripper"] - self._gripper_closed) / self._gripper_per_metre])
        return np.column_stack([plan, np.full(len(plan), observation.gripper)])

    def _decode_motion(self, columns: dict[str, Array]) -> Configuration:
        """Return the arm's part of each action as a pose or joint angles. A velocity becomes the motion in one step."""
        scale = self._declared.scale
        if self._declared.kind == "velocity":
            scale /= self._profile.policy.rate
        if not self._cartesian:
            return scale * columns["joints"]
        (form,) = FORMS.keys() & columns.keys()
        return np.column_stack([scale * columns["position"], FORMS[form].read(scale * columns[form])])

    def _to_absolute(self, motions: Configuration, observed: Configuration) -> Configuration:
        """Return the absolute configuration that each row of `motions` leads to, by the declared kind of action."""
        if self._declared.kind == "absolute":
            return motions
        if self._declared.kind == "relative":
            return np.array([self._apply(observed, motion) for motion in motions])
        # Deltas and velocities accumulate from one row to the next.
        configurations = [observed]
        for motion in motions:
            configurations.append(self._apply(configurations[-1], motion))
        return np.array(configurations[1:])

    def _apply(self, origin: Configuration, motion: Configuration) -> Configuration:
        """Return `origin` moved by a change of joint angles, or by a relative pose in the declared axes."""
        if not self._cartesian:
            return origin + motion
        if self._declared.axes == "tool":
            return poses.compose(origin, motion)
        return poses.displace(origin, poses.difference(motion, poses.IDENTITY))

    def _encode(self, part: Part, observation: Observation) -> Array:
        """Return the numbers of one part of a state."""
        if part in FORMS:
            # Of q and -q, take the one nearer to home's, so that the numbers do not flip while the tool points down.
            orientation = observation.pose[3:]
            nearer_to_home = orientation @ self._profile.home.pose[3:] >= 0
            return FORMS[part].write(orientation if nearer_to_home else -orientation)
        if part == "position":
            return observation.pose[:3]
        if part == "joints":
            return observation.joints
        if part == "gripper":
            return np.array([self._gripper_closed + self._gripper_per_metre * observation.gripper])
        if part == "velocity":
            return observation.velocity
        return np.zeros(self._part_sizes[part])
