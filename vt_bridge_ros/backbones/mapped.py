"""Translating between the robot's observations and plans, and a policy's own inputs and actions."""

import time
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from vt_bridge_ros.backbones.policy import Inputs, Policy, Signature
from vt_bridge_ros.core.arrays import Array, Floats, Pixels, zeros
from vt_bridge_ros.core.config.declaration import Parts
from vt_bridge_ros.core.config.profile import ASYNCHRONOUS, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.policy.chunk import NO_PROGRESS, Progress
from vt_bridge_ros.core.policy.features import image_key
from vt_bridge_ros.core.policy.layout import DATASET_DECLARATION, Layout
from vt_bridge_ros.core.robot.sensors import Observation
from vt_bridge_ros.core.robot.spaces import kinematics_of, space_of

# A policy counts as deterministic if two plans for one observation agree this closely.
DETERMINISM_TOLERANCE = 1e-5


class MappedBackbone:
    """A `Policy` as a `Backbone`, with cameras, state and actions mapped as the profile's `backbone` section says.

    The constructor refuses a policy whose signature does not fit the mapping, and `warm_up` one whose output does not.
    """

    def __init__(self, policy: Policy, profile: Profile) -> None:
        declared = profile.backbone or DATASET_DECLARATION
        signature = policy.signature
        self.history = policy.history
        # `warm_up` measures these two.
        self.stochastic = False
        self.inference_s = 0.0
        self._policy = policy
        self._profile = profile
        self._layout = Layout(profile, declared)

        # The profile's camera for each image input of the policy, or None for an input that gets no image.
        self._cameras: dict[str, str | None] = {}
        cameras = declared.cameras or {image_key(name): name for name in profile.cameras}
        for key, camera in cameras.items():
            # lerobot's names may be given without their prefix, `observation.images.`.
            if signature and image_key(key) in signature.image_sizes:
                key = image_key(key)
            self._cameras[key] = camera
        if signature:
            self._check_signature(signature)

    def warm_up(self) -> None:
        """Run the policy on a blank observation, find out whether it is stochastic, and time one inference.

        The first inference is slow, so it should not fall into an episode. Neither should the error of a policy that
        cannot run.
        """
        settings = self._profile.policy
        blank = [self._blank_observation()]
        self.reset(0)
        first_plan = self.predict(blank)
        start = time.monotonic()
        self.stochastic = not np.allclose(self.predict(blank), first_plan, atol=DETERMINISM_TOLERANCE)
        if self.stochastic and settings.schedule == ASYNCHRONOUS:
            # Time a chunk that continues another instead, since real-time chunking takes longer.
            start = time.monotonic()
            self.predict(blank, Progress(left=settings.horizon // 2))
        self.inference_s = time.monotonic() - start

    def reset(self, seed: int) -> None:
        self._policy.reset(seed)

    def close(self) -> None:
        self._policy.close()

    def predict(self, observations: Sequence[Observation], progress: Progress = NO_PROGRESS) -> Array:
        """Return one plan for each observation: `policy.horizon` rows of a configuration and a gripper width in m."""
        horizon = self._profile.policy.horizon
        instructions = [observation.instruction for observation in observations]
        actions = self._policy.infer(self._to_inputs(observations), instructions, progress)
        self._check_size("action", self._layout.action, actions.shape[2])
        if actions.shape[1] < horizon:
            raise UserError(f"its chunks have {actions.shape[1]} actions, not {horizon}; set policy.horizon to that")
        plans = np.stack(
            [
                self._layout.rows(chunk[:horizon], observation)
                for chunk, observation in zip(actions, observations, strict=True)
            ]
        )
        if not np.isfinite(plans).all():
            raise UserError("it predicts NaN, or a rotation of zeros; check its weights and backbone.action")
        return plans

    def _to_inputs(self, observations: Sequence[Observation]) -> Inputs:
        signature = self._policy.signature
        histories = [(*observation.earlier, observation) for observation in observations]
        inputs: dict[str, Floats | Pixels] = {}
        for key, camera in self._cameras.items():
            if camera:
                inputs[key] = np.array([[step.images[camera] for step in history] for history in histories])
        for key, parts in self._layout.states.items():
            states = np.array([[self._layout.vector(parts, step) for step in history] for history in histories])
            padding = signature.vector_sizes[key] - states.shape[2] if signature else 0
            inputs[key] = np.pad(states, ((0, 0), (0, 0), (0, padding)))
        return inputs

    def _check_signature(self, signature: Signature) -> None:
        """Refuse names and sizes that differ. lerobot would silently ignore a camera whose name it does not know."""
        image_size = self._profile.policy.image_size
        states = self._layout.states
        _check_names(
            signature.image_sizes, self._cameras, "set backbone.cameras, with null for one that it was trained without"
        )
        _check_names(signature.vector_sizes, states, "set backbone.state")
        for key, expected in signature.image_sizes.items():
            if self._cameras[key] and expected not in (None, image_size):
                raise UserError(f"it takes {key} at {expected} pixels, but gets {image_size}; set policy.image_size")
        for key, size in signature.vector_sizes.items():
            self._check_size(key, states[key], size)
        self._check_size("action", self._layout.action, signature.action_size)

    def _check_size(self, key: str, parts: Parts, size: int) -> None:
        if not self._layout.fits(parts, size):
            setting = "backbone.action" if key == "action" else "backbone.state"
            raise UserError(
                f"its {key} has {size} numbers, but the profile's has {self._layout.size(parts)} "
                f"({', '.join(parts)}); set {setting}"
            )

    def _blank_observation(self) -> Observation:
        """Return an observation of the arm at rest at home, with black images."""
        profile = self._profile
        space = space_of(profile)
        width, height = profile.policy.image_size
        blank = Observation(
            configuration=space.inverse_kinematics(profile.home.pose),
            pose=profile.home.pose,
            joints=np.array(kinematics_of(profile).arm.ready) if profile.kinematics else zeros(0),
            velocity=np.zeros(len(space.rates)),
            gripper=0.0,
            images={camera: np.zeros((height, width, 3), np.uint8) for camera in profile.cameras},
            instruction="warm up",
        )
        return replace(blank, earlier=(blank,) * self.history)


def _check_names(expected: Collection[str], given: Collection[str], remedy: str) -> None:
    if set(expected) != set(given):
        raise UserError(f"it takes {sorted(expected)}, but gets {sorted(given)}; {remedy}")
