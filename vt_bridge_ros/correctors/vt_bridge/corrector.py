"""The methods that run the paper's residual adapter."""

from typing import ClassVar

import numpy as np

from vt_bridge_ros.core.arrays import Configuration, Load, Offset
from vt_bridge_ros.core.config.profile import CARTESIAN, JOINT, Profile
from vt_bridge_ros.core.policy.corrector import SensorSample
from vt_bridge_ros.correctors.checkpoint import Checkpoint
from vt_bridge_ros.correctors.methods import register
from vt_bridge_ros.correctors.trainable import TrainableCorrector, TrainingJob, TrainingResult
from vt_bridge_ros.correctors.vt_bridge.settings import VtBridgeSettings
from vt_bridge_ros.data.provenance import Poses


@register
class VtBridge(TrainableCorrector):
    """As in the paper: once in each step, the network reads the whole window of loads."""

    method = "vt-bridge"
    action_spaces = (CARTESIAN, JOINT)
    settings: VtBridgeSettings = VtBridgeSettings()
    causal: ClassVar[bool] = False

    def __init__(self, profile: Profile, checkpoint: Checkpoint) -> None:
        # Only here, so that an adapter with another method does not load ONNX Runtime.
        from vt_bridge_ros.correctors.vt_bridge.runtime import Runtime

        super().__init__(profile, checkpoint)
        self.window_length = self.settings.window
        self._runtime = Runtime(checkpoint, self.settings, causal=self.causal)

    @classmethod
    def train(cls, job: TrainingJob[VtBridgeSettings]) -> TrainingResult:
        from vt_bridge_ros.correctors.vt_bridge.training import train

        return train(job, causal=cls.causal)

    def begin_chunk(self, plan: Configuration) -> None:
        self._runtime.set_plan(plan)

    def correct(self, window: Load, index: int) -> Offset:
        return self._runtime.step(window, index)


@register
class VtBridgeStreaming(VtBridge):
    """A causal force encoder, which also answers each sensor sample between two steps.

    At a sample it encodes the coming step's token as far as that is known: the mean of the step's samples so far,
    filled up with the last token. With p the fraction of the step that has passed, `refine` returns

        (1 - p) * what it returned at the end of the last step + p * (answer to that token - this step's residual)
    """

    method = "vt-bridge-streaming"
    causal = True
    benchmarked_by_default = False

    def begin_episode(self) -> None:
        self._refinement = [0.0] * len(self.record.normalisation.residual_scale)

    def correct(self, window: Load, index: int) -> Offset:
        residual = super().correct(window, index)
        # Lists of floats, which are quicker than numpy at this size.
        self._residual = residual.tolist()
        self._last_refinement = self._refinement
        self._token = self._last_token = window[-1].tolist()
        self._passed = 0.0
        return residual

    def refine(self, sample: SensorSample) -> Offset:
        fraction = min(sample.duration * self.profile.policy.rate, 1 - self._passed)
        self._passed = passed = self._passed + fraction
        loads = zip(self._token, sample.load.tolist(), self._last_token, strict=True)
        self._token = [mean + fraction * (new - old) for mean, new, old in loads]
        answer = self._runtime.next_token(self._token).tolist()
        offsets = zip(self._last_refinement, answer, self._residual, strict=True)
        self._refinement = [(1 - passed) * last + passed * (new - old) for last, new, old in offsets]
        return np.array(self._refinement)


@register
class VtBridgeExecuted(VtBridge):
    """The paper's ablation: the same network, trained toward the poses that the arm reached."""

    method = "vt-bridge-executed"
    target = Poses.EXECUTED
    training_steps = 700
