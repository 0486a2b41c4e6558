"""The compiled adapters against the torch model that was trained."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.policy.corrector import SensorSample
from vt_bridge_ros.correctors.checkpoint import Architecture
from vt_bridge_ros.correctors.vt_bridge import vt_bridge
from vt_bridge_ros.latency.models import untrained_record
from vt_bridge_ros.training.residual_adapter import ResidualAdapter

CAUSAL = Architecture(causal=True)
ODD = Architecture(causal=True, window=20, width=24, heads=3, layers=3, feed_forward=70, head=(65, 9), step_index=True)


class Pair:
    def __init__(self, profile, sizes):
        torch.manual_seed(0)
        self.record, self.rng = untrained_record(profile, "vt-bridge", sizes), np.random.default_rng(0)
        self.scales, self.dof = self.record.normalisation, len(self.record.normalisation.load_scale)
        self.model = ResidualAdapter(sizes, 50, self.dof).requires_grad_(False)
        for parameter in self.model.parameters():
            parameter += 0.03 * torch.randn_like(parameter)
        self.model.round_matrices()
        self.weights = {name: value.numpy() for name, value in self.model.state_dict().items()}
        self.compiled = vt_bridge(self.record, self.weights)
        self.compiled.begin_episode()
        self.new_chunk()

    def new_chunk(self):
        origin, offsets = np.array(self.scales.origin), self.rng.normal(0, 0.01, (50, self.dof))
        plan = poses.displace(origin, offsets) if self.dof == 6 else origin + offsets
        self.compiled.begin_chunk(plan)
        self.intent = self.model.action_encoder(torch.from_numpy(self.scales.plan(plan))[None])

    def expected(self, loads, indices):
        """Normalised."""
        return self.model(self.intent, torch.from_numpy(self.scales.load(loads))[None], torch.tensor([indices]))[
            0
        ].numpy()

    def touch(self, load, duration):
        return self.compiled.refine(SensorSample(duration, load, None, None))


@pytest.mark.parametrize(
    ("robot", "sizes"),
    [
        ("profile", CAUSAL),
        ("joint_profile", ODD),
        ("profile", Architecture()),
        ("profile", Architecture(step_index=True)),
    ],
)
def test_it_equals_the_torch_model_over_a_long_sequence_with_stalls_and_resets(robot, sizes, request):
    pair, end = Pair(request.getfixturevalue(robot), sizes), sizes.window
    loads = pair.rng.normal(0, 20, (9000, pair.dof))
    for step in range(1000 if sizes.causal else 20):
        end += pair.rng.choice([1, 2, 7, 60], p=[0.94, 0.02, 0.02, 0.02])
        if step % 37 == 0:
            pair.new_chunk()
        if step % 211 == 0:
            pair.compiled.begin_episode()
            loads[end - sizes.window : end - 3] = 0
        window, expected = (
            loads[end - sizes.window : end].copy(),
            pair.expected(loads[end - sizes.window : end], [step % 50]),
        )
        assert_allclose(pair.compiled.correct(window, step % 50) / pair.scales.residual_scale, expected[0], atol=1e-4)
        pair.touch(pair.rng.normal(0, 50, pair.dof), 0.001)
    assert np.abs(expected).max() > 0.05


def test_one_pass_over_a_chunk_gives_what_its_windows_give(profile):
    pair = Pair(profile, ODD)
    loads = pair.rng.normal(0, 20, (69, 6))
    windows = [pair.expected(loads[step : step + 20], [step])[0] for step in range(50)]
    assert_allclose(pair.expected(loads, list(range(50))), windows, atol=1e-5)


def test_each_sample_moves_the_correction_which_ends_a_step_at_the_models_next_answer(profile):
    pair = Pair(profile, CAUSAL)
    tokens, samples = pair.rng.normal(0, 20, (50, 6)), pair.rng.normal(10, 20, (10, 6))
    first = pair.compiled.correct(tokens, 0)
    refined = [pair.touch(each, 1 / 300) for each in samples]
    assert np.abs(np.diff(refined, axis=0)).max(1).min() > 1e-6
    moved_on = np.vstack([tokens[1:], samples.mean(0)])
    assert_allclose((first + refined[-1]) / pair.scales.residual_scale, pair.expected(moved_on, [0])[0], atol=1e-4)

    pair.new_chunk()
    pair.compiled.correct(moved_on, 0)
    assert_allclose(pair.touch(samples[0], 0), refined[-1])
    assert np.isnan(pair.touch(np.full(6, np.nan), 0.001)).all()


def test_weights_that_the_kernel_would_misread_are_refused(profile):
    pair = Pair(profile, CAUSAL)
    for change, message in ((lambda each: each[:-1], "wrong shape"), (lambda each: each * 1.001, "bfloat16")):
        with pytest.raises(ValueError, match=message):
            vt_bridge(pair.record, pair.weights | {"head.2.weight": change(pair.weights["head.2.weight"])})
