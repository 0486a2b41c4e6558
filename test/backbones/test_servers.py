"""Remote inference. Whatever goes wrong raises, which the backbone node turns into a trip."""

import threading

import msgpack
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.lookup import record_for
from support.policies import reduced_smolvla, save_policy
from support.profiles import changed
from support.servers import Openpi, lerobot_server, pack

from vt_bridge_ros.backbones.loading import identify, load_backbone
from vt_bridge_ros.backbones.openpi_server import API_KEY_VARIABLE
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.policy.chunk import Progress
from vt_bridge_ros.data.datasets.replaying import build_residuals

DECLARED = {
    "kind": "delta",
    "cameras": {"observation/image": "scene"},
    "state": {"observation/position": ["position"], "observation/gripper": ["gripper"]},
    "action": ["position", "euler", "gripper", "padding"],
    "gripper": (1, 0),
}


def descend(_):
    """Answer with 50 steps of 1 mm downward, padded to 32 numbers as openpi's actions are."""
    return pack(actions=np.tile(-0.001 * np.eye(32)[2], (50, 1)))


@pytest.fixture
def observation(episodes):
    return episodes[0].sensors.observe(episodes[0].start + 10**9, "Press the pump")


@pytest.fixture
def openpi(profile):
    with Openpi(descend) as server:
        backbone = load_backbone(server.address, changed(profile, backbone=DECLARED), 60)
        yield server, backbone
        backbone.close()


def test_openpi_gets_its_own_names_and_the_key(openpi, observation, monkeypatch):
    server, backbone = openpi
    monkeypatch.setenv(API_KEY_VARIABLE, "open sesame")
    monkeypatch.setenv("ws_proxy", "http://127.0.0.1:9")
    backbone.reset(0)
    (plan,) = backbone.predict([observation])
    assert_allclose(plan[:, 2], observation.pose[2] - 0.001 * np.arange(1, 51))
    seen = server.seen[-1]
    assert set(seen) == {"prompt", "observation/image", *DECLARED["state"]}
    assert (seen["prompt"], server.headers["Authorization"]) == ("Press the pump", "Api-Key open sesame")
    assert_array_equal(seen["observation/image"], observation.images["scene"], strict=True)
    assert_allclose(seen["observation/position"], observation.pose[:3], atol=1e-7)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ("Traceback (most recent call last):\n  ...\nKeyError: 'wrist'\n", "failed with KeyError: 'wrist';"),
        (None, "no connection"),
        (b"\xc1", "no table of `actions`"),
        (pack(action=np.zeros((50, 7))), "no table of `actions`"),
        (pack(actions=np.zeros(7)), "no table of `actions`"),
        (msgpack.packb({"actions": {b"data": bytes(8), b"dtype": "O", b"shape": (1, 1)}}), "no table of `actions`"),
        (pack(actions=np.zeros((50, 6))), "6 numbers, but the profile's has 7"),
        (pack(actions=np.zeros((10, 7))), "10 actions, not 50"),
        (pack(actions=np.full((50, 7), np.nan)), "NaN"),
    ],
    ids=range(9),
)
def test_a_bad_reply_is_an_error_and_the_next_episode_works(openpi, observation, reply, message):
    server, backbone = openpi
    server.answer = lambda _: reply
    with pytest.raises(UserError, match=message):
        backbone.predict([observation])
    server.answer = descend
    backbone.reset(0)
    assert backbone.predict([observation]).shape == (1, 50, 8)


def test_a_reply_after_the_timeout_is_never_taken_for_the_next(openpi, observation):
    server, backbone = openpi
    given_up = threading.Event()

    def answer_late(_):
        given_up.wait(60)
        return pack(actions=np.ones((50, 7)))

    server.answer = answer_late
    backbone._policy.timeout_s = 0.05
    with pytest.raises(UserError, match="did not answer in time"):
        backbone.predict([observation])
    given_up.set()
    server.answer = descend
    backbone._policy.timeout_s = 60
    backbone.reset(0)
    assert backbone.predict([observation])[0, 0, 2] == pytest.approx(observation.pose[2] - 0.001)


def test_a_server_that_has_changed_its_model_or_is_gone_is_refused(openpi, profile):
    server, backbone = openpi
    server.metadata = {"model": "another"}
    with pytest.raises(UserError, match="now runs another model"):
        backbone.reset(0)
    server.__exit__()
    with pytest.raises(UserError, match=f"cannot use {server.address}: no connection"):
        identify(server.address, profile)


def test_residuals_through_openpi_resume_after_a_lost_connection(episodes, profile, tmp_path):
    profile = changed(profile, backbone=DECLARED)
    bags = [episode.path for episode in episodes[:2]]
    stride = 20
    first_chunks, second_chunks = (len(episode.frame_times(profile)[::stride]) for episode in episodes[:2])
    warm_up_chunks = 2

    def hang_up_in_the_second_episode(observation):
        return None if len(server.seen) == first_chunks + 5 else descend(observation)

    def load():
        return load_backbone(server.address, profile, 60)

    record = record_for(profile, stride=stride)
    with Openpi(hang_up_in_the_second_episode) as server:
        with pytest.raises(UserError, match=f"failed on {bags[1]}: no connection"):
            build_residuals(bags, profile, load, record, tmp_path)
        server.answer = descend
        server.seen = []
        assert build_residuals(bags, profile, load, record, tmp_path)[0] == 2
        assert len(server.seen) == warm_up_chunks + second_chunks


def test_lerobots_own_server(episodes, profile, observation, tmp_path):
    checkpoint = save_policy(tmp_path / "policy", "smolvla", **reduced_smolvla(tmp_path / "language"))
    profile = changed(profile, backbone={"kind": "absolute"})
    with lerobot_server(checkpoint, tmp_path) as (address, server):
        assert identify(address, profile).startswith("lerobot-")
        for change, message in (({"rate": 15}, "30 Hz, not 15"), ({"image_size": (32, 32)}, r"at \(64, 64\) pixels")):
            with pytest.raises(UserError, match=message):
                load_backbone(address, changed(profile, policy=change), 60)
        backbone = load_backbone(address, profile, 60)
        with pytest.raises(UserError, match="another client owns"):
            load_backbone(address, profile, 60)
        seam_gaps = []
        for progress in (Progress(), Progress(done=25, left=25, delay=5)):
            backbone.reset(0)
            (first,) = backbone.predict([observation])
            (second,) = backbone.predict([observation], progress)
            seam_gaps.append(np.abs(second[:5, :3] - first[25:30, :3]).mean())
        assert seam_gaps[1] < seam_gaps[0] / 3
        record = record_for(profile, stride=100)
        assert build_residuals([episodes[0].path], profile, lambda: backbone, record, tmp_path / "residuals")[0] == 1

        backbone.reset(0)
        server.kill()
        backbone._policy.timeout_s = 0.5
        with pytest.raises(UserError, match="the server failed"):
            backbone.predict([observation])
