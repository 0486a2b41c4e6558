"""A policy behind the profile's mapping of cameras, state and actions. All that does not fit is refused at start."""

import time
from collections.abc import Sequence

import numpy as np

from vt_bridge_ros.backbones.policy import Policy, Signature
from vt_bridge_ros.core.arrays import Array, Floats, Pixels
from vt_bridge_ros.core.config.declaration import Parts
from vt_bridge_ros.core.config.profile import ASYNCHRONOUS, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.policy.chunk import AT_REST, Progress
from vt_bridge_ros.core.policy.features import image_key
from vt_bridge_ros.core.policy.layout import OURS, Layout
from vt_bridge_ros.core.robot.sensors import Observation
from vt_bridge_ros.core.robot.spaces import kinematics_of, space_of


class MappedBackbone:
    def __init__(self, policy: Policy, profile: Profile) -> None:
        declared, signature = profile.backbone or OURS, policy.signature
        self.history, self.stochastic, self.inference_s = policy.history, False, 0.0
        self._policy, self._profile, self._layout = policy, profile, Layout(profile, declared)
        cameras = declared.cameras or {image_key(name): name for name in profile.cameras}
        # lerobot's names may be given without their prefix.
        self._cameras = {
            image_key(key) if signature and image_key(key) in signature.images else key: camera
            for key, camera in cameras.items()
        }
        if signature:
            self._check(signature)

    def warm_up(self) -> None:
        """The first inference is slow. It also shows now, not in mid-episode, whether the policy can run."""
        settings, blank = self._profile.policy, [self._blank_observation()]
        self.reset(0)
        first, began = self.predict(blank), time.monotonic()
        self.stochastic = not np.allclose(self.predict(blank), first, atol=1e-5)
        if self.stochastic and settings.schedule == ASYNCHRONOUS:
            began = time.monotonic()
            self.predict(blank, Progress(left=settings.horizon // 2))
        self.inference_s = time.monotonic() - began

    def reset(self, seed: int) -> None:
        self._policy.reset(seed)

    def close(self) -> None:
        self._policy.close()

    def predict(self, observations: Sequence[Observation], progress: Progress = AT_REST) -> Array:
        layout, horizon = self._layout, self._profile.policy.horizon
        histories = [(*each.earlier, each) for each in observations]
        inputs: dict[str, Floats | Pixels] = {
            key: np.array([[each.images[camera] for each in history] for history in histories])
            for key, camera in self._cameras.items()
            if camera
        }
        for key, parts in layout.states.items():
            states = np.array([[layout.vector(parts, each) for each in history] for history in histories])
            padding = self._policy.signature.vectors[key] - states.shape[2] if self._policy.signature else 0
            inputs[key] = np.pad(states, ((0, 0), (0, 0), (0, padding)))
        actions = self._policy.infer(inputs, [each.instruction for each in observations], progress)
        self._check_size("action", layout.action, actions.shape[2])
        if actions.shape[1] < horizon:
            raise UserError(f"its chunks have {actions.shape[1]} actions, not {horizon}; set policy.horizon to that")
        plans = np.stack(
            [layout.rows(table[:horizon], each) for table, each in zip(actions, observations, strict=True)]
        )
        if not np.isfinite(plans).all():
            raise UserError("it predicts NaN, or a rotation of zeros; check its weights and backbone.action")
        return plans

    def _check(self, signature: Signature) -> None:
        """lerobot would ignore a camera whose name it does not know."""
        size, states = self._profile.policy.image_size, self._layout.states
        for key, taken, given, hint in (
            ("cameras", signature.images, self._cameras, ", with null for one that it was trained without"),
            ("state", signature.vectors, states, ""),
        ):
            if taken.keys() != given.keys():
                raise UserError(f"it takes {sorted(taken)}, but gets {sorted(given)}; set backbone.{key}{hint}")
        for key, taken_size in signature.images.items():
            if self._cameras[key] and taken_size not in (None, size):
                raise UserError(f"it takes {key} at {taken_size} pixels, but gets {size}; set policy.image_size")
        for key, length in signature.vectors.items():
            self._check_size(key, states[key], length)
        self._check_size("action", self._layout.action, signature.action)

    def _check_size(self, key: str, parts: Parts, length: int) -> None:
        if not self._layout.fits(parts, length):
            raise UserError(
                f"its {key} has {length} numbers, but the profile's has {self._layout.size(parts)} "
                f"({', '.join(parts)}); set backbone.{'action' if key == 'action' else 'state'}"
            )

    def _blank_observation(self) -> Observation:
        profile = self._profile
        (width, height), space, pose = profile.policy.image_size, space_of(profile), profile.home.pose
        images = {camera: np.zeros((height, width, 3), np.uint8) for camera in profile.cameras}
        joints = np.array(kinematics_of(profile).arm.ready) if profile.kinematics else np.empty(0)
        seen = (space.inverse_kinematics(pose), pose, joints, np.zeros(len(space.rates)), 0.0, images, "warm up")
        return Observation(*seen, (Observation(*seen),) * self.history)
