"""The network as the adapter runs it, against the same network as it is trained."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from vt_bridge_ros.core.policy.corrector import SensorSample
from vt_bridge_ros.core.robot.spaces import space_of
from vt_bridge_ros.correctors.checkpoint import Checkpoint
from vt_bridge_ros.correctors.vt_bridge.corrector import VtBridge, VtBridgeStreaming
from vt_bridge_ros.correctors.vt_bridge.settings import VtBridgeSettings
from vt_bridge_ros.correctors.vt_bridge.torch_ops import TorchNetwork
from vt_bridge_ros.latency.models import untrained_record

ODD = {"window": 20, "width": 24, "heads": 3, "layers": 3, "feed_forward": 70, "head": [65, 9], "step_index": True}


class Pair:
    """A network with random weights, in torch and as a corrector."""

    def __init__(self, profile, kind, settings):
        torch.manual_seed(0)
        self.rng = np.random.default_rng(0)
        self.space = space_of(profile)
        self.dof = len(self.space.rates)
        record = untrained_record(profile, kind.method).model_copy(update={"settings": settings})
        self.scales = record.normalisation
        self.network = TorchNetwork(VtBridgeSettings(**settings), 50, self.dof, causal=kind.causal)
        for parameter in self.network.ops.parameters.values():
            parameter.requires_grad_(False).add_(0.03 * torch.randn_like(parameter))
        self.corrector = kind(profile, Checkpoint(record, self.network.ops.weights()))
        self.corrector.begin_episode()
        self.new_chunk()

    def new_chunk(self):
        plan = self.space.displace(np.array(self.scales.origin), self.rng.normal(0, 0.01, (50, self.dof)))
        self.corrector.begin_chunk(plan)
        self.plan_features = self.network.encode_plan(torch.from_numpy(self.scales.plan(plan))[None])

    def expected(self, loads, indices):
        """Torch's residuals, in SI units."""
        loads = torch.from_numpy(self.scales.load(loads))[None]
        return self.network.predict(self.plan_features, loads, torch.tensor([indices]))[0].numpy() * 0.01

    def refine(self, load, duration):
        return self.corrector.refine(SensorSample(duration, load, None, None))


@pytest.mark.parametrize("kind", [VtBridge, VtBridgeStreaming])
@pytest.mark.parametrize(("robot", "settings"), [("profile", {}), ("joint_profile", ODD), ("profile", {"window": 1})])
def test_each_step_equals_torch_whatever_came_before(kind, robot, settings, request):
    pair = Pair(request.getfixturevalue(robot), kind, settings)
    for step in range(40):
        if step % 7 == 0:
            pair.new_chunk()
        window = pair.rng.normal(0, 20, (pair.corrector.window_length, pair.dof))
        (expected,) = pair.expected(window, [step])
        assert_allclose(pair.corrector.correct(window, step), expected, atol=1e-6)
        pair.refine(pair.rng.normal(0, 50, pair.dof), 0.001)
    assert np.abs(expected).max() > 0.0005


def test_one_pass_over_a_chunk_gives_what_its_windows_give(profile):
    pair = Pair(profile, VtBridgeStreaming, ODD)
    loads = pair.rng.normal(0, 20, (69, 6))
    windows = [pair.expected(loads[step : step + 20], [step])[0] for step in range(50)]
    assert_allclose(pair.expected(loads, list(range(50))), windows, atol=1e-7)


@pytest.mark.parametrize("settings", [{}, ODD, {"window": 1}])
def test_each_sample_moves_the_correction_which_ends_a_step_at_the_networks_next_answer(profile, settings):
    pair = Pair(profile, VtBridgeStreaming, settings)
    tokens = pair.rng.normal(0, 20, (pair.corrector.window_length, 6))
    samples = pair.rng.normal(10, 20, (10, 6))
    first = pair.corrector.correct(tokens, 3)
    refined = [pair.refine(sample, 1 / 300) for sample in samples]
    assert np.abs(np.diff(refined, axis=0)).max(1).min() > 1e-6
    moved_on = np.vstack([tokens[1:], samples.mean(0)])
    assert_allclose(first + refined[-1], pair.expected(moved_on, [3])[0], atol=1e-6)

    pair.new_chunk()
    pair.corrector.correct(moved_on, 0)
    assert_allclose(pair.refine(samples[0], 0), refined[-1])
    assert np.isnan(pair.refine(np.full(6, np.nan), 0.001)).all()
