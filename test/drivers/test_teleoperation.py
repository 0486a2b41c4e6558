"""A long spell of teleoperation with default limits, on the real drivers."""

import math
import time

import psutil
import pytest
from support.rehearsing import Gamepad, get_ready, plate, rehearsal_profile, rehearsing

from vt_bridge_ros.core.messages import TELEOP, State
from vt_bridge_ros.data.episodes import read_episode
from vt_bridge_ros.data.labels import Labels
from vt_bridge_ros.evaluation.trials import live

pytestmark = pytest.mark.drivers

EPISODES = 20
EPISODE_S = 30


def wiping(began):
    """Circle over the plate, and lean on it and lift off again every ten seconds."""
    elapsed = time.monotonic() - began
    return {"x": 0.3 * math.cos(elapsed), "y": 0.3 * math.sin(elapsed), "z": -0.25 * math.sin(math.tau * elapsed / 10)}


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("robot", ["fr3", "ur5e"])
def test_twenty_episodes_of_half_a_minute_never_trip(robot, tmp_path):
    profile = rehearsal_profile(tmp_path, robot, f"sim: {{task: {plate()}}}")
    with rehearsing(profile) as (_, client):
        gamepad, trips = Gamepad(client), []
        get_ready(client)
        for number in range(EPISODES):
            live.begin_episode(client, tmp_path / f"episode_{number}", Labels(method=TELEOP, instruction="Wipe"))
            began, stolen = time.monotonic(), psutil.cpu_times().steal
            gamepad.sticks = lambda began=began: wiping(began)
            client.wait_until(EPISODE_S, lambda: client.status.state != State.FOLLOWING)
            gamepad.sticks = lambda: None
            live.come_to_rest(client)
            live.close_bag(client, {})
            # A virtual machine's host may pause it for longer than limits.input_age.
            paused = psutil.cpu_times().steal - stolen
            print(f"{number}: pace {client.health['sim'].facts['pace']}, paused {paused:.2f} s. {client.status.reason}")
            trips += filter(None, [client.status.reason])
            live.reset(client)
            live.go_home(client)
    assert trips == []
    assert read_episode(tmp_path / "episode_0", client.profile).peak_force > 10
