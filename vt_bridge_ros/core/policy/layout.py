"""Between the robot's quantities and a backbone's vectors. Datasets, `residuals` and the live node all use this."""

from itertools import accumulate

import numpy as np

from vt_bridge_ros.core.arrays import Array, Floats
from vt_bridge_ros.core.config.declaration import STATE, Declaration, Part, Parts
from vt_bridge_ros.core.config.profile import CARTESIAN, Profile
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.geometry.rotation_forms import FORMS
from vt_bridge_ros.core.robot.sensors import Observation
from vt_bridge_ros.core.robot.spaces import space_of

# The layout of `vt-bridge dataset`.
OURS = Declaration(kind="absolute")


class Layout:
    def __init__(self, profile: Profile, declared: Declaration = OURS) -> None:
        self._profile, self._declared, self._space = profile, declared, space_of(profile)
        self._cartesian = profile.action_space == CARTESIAN
        own: Parts = ("position", "rotation_6d", "gripper") if self._cartesian else ("joints", "gripper")
        self.action = declared.action or own
        self.states = declared.state or {STATE: (*own, "velocity")}
        widest = profile.limits.gripper_width
        self._closed, opened = declared.gripper or (0.0, widest)
        self._per_metre = (opened - self._closed) / widest
        self._sizes = {name: form.size for name, form in FORMS.items()} | {
            "position": 3,
            "joints": len(profile.joint_names),
            "gripper": 1,
            "velocity": len(self._space.rates),
            "unused": 1,
            "padding": 0,
        }

    def size(self, parts: Parts) -> int:
        """Without the padding."""
        return sum(self._sizes[part] for part in parts)

    def fits(self, parts: Parts, size: int) -> bool:
        return self.size(parts) == size or (self.size(parts) < size and "padding" in parts)

    def vector(self, parts: Parts, observation: Observation) -> Floats:
        return np.concatenate([self._write(part, observation) for part in parts], dtype=np.float32)

    def rows(self, actions: Floats, observation: Observation) -> Array:
        """A table of actions as rows of configuration and gripper width. Offsets start from the observation, once."""
        ends = np.cumsum([self._sizes[part] for part in self.action])
        columns = dict(zip(self.action, np.split(actions.astype(np.float64), ends, axis=1), strict=False))
        kind = self._declared.kind
        scale = self._declared.scale / (self._profile.policy.rate if kind == "velocity" else 1)
        if self._cartesian:
            (form,) = FORMS.keys() & columns.keys()
            turns = FORMS[form].read(scale * next(table for part, table in columns.items() if part == form))
            plan = np.column_stack([scale * columns["position"], turns])
        else:
            plan = scale * columns["joints"]
        if kind == "relative":
            plan = np.array([self._moved(observation.configuration, offset) for offset in plan])
        elif kind != "absolute":
            plan = np.array([*accumulate(plan, self._moved, initial=observation.configuration)][1:])
        if "gripper" in columns:
            return np.column_stack([plan, (columns["gripper"] - self._closed) / self._per_metre])
        return np.column_stack([plan, np.full(len(plan), observation.gripper)])

    def _moved(self, origin: Array, offset: Array) -> Array:
        if not self._cartesian:
            return origin + offset
        if self._declared.axes == "tool":
            return poses.compose(origin, offset)
        return poses.displace(origin, poses.difference(offset, poses.IDENTITY))

    def _write(self, part: Part, observation: Observation) -> Array:
        if part in FORMS:
            # Of q and -q, the one nearer to home's, so that the numbers do not flip while the tool points down.
            turn = observation.pose[3:]
            return FORMS[part].write(turn if turn @ self._profile.home.pose[3:] >= 0 else -turn)
        return {
            "position": observation.pose[:3],
            "joints": observation.joints,
            "gripper": np.array([self._closed + self._per_metre * observation.gripper]),
            "velocity": observation.velocity,
        }.get(part, np.zeros(self._sizes[part]))
