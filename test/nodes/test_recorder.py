"""The recorder loses nothing, or says what it lost."""

import resource
import signal
import time

import pytest
from support.commands import eventually
from support.recording import recorder

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.data.bags.cutting import repair_bag
from vt_bridge_ros.data.loading.capture import read_capture


def written(bag, driver):
    """Return how many messages of each topic the bag holds, without its pre-roll."""
    capture = read_capture(bag)
    return {topic: int((capture.tracks[topic.name].stamps >= driver.began).sum()) for topic in driver.counts}


def settle(driver):
    """Let a last message of each topic arrive, since only its sequence number reveals the losses before it."""
    for _ in range(5):
        time.sleep(0.1)
        driver.publish(0.04, pace=0.002)
    time.sleep(0.5)


def publish_and_get_failure(driver):
    driver.publish(0.2)
    driver.client.spin()
    return driver.client.health["recorder"].facts["failure"]


def publish_and_count_wrenches(bag, driver):
    driver.publish(0.1)
    return written(bag, driver)[driver.topics.wrench]


def test_every_message_is_written_or_counted_and_no_failure_costs_what_was_written(tmp_path):
    with recorder(tmp_path) as (node, driver):
        # A recorder that is frozen for longer than its queues last.
        settle(driver)
        driver.start(tmp_path / "frozen")
        driver.publish(0.3)
        node.send_signal(signal.SIGSTOP)
        driver.publish(6, pace=0.0002)
        node.send_signal(signal.SIGCONT)
        settle(driver)
        driver.stop()
        lost = read_capture(tmp_path / "frozen").labels.lost
        assert lost[driver.topics.wrench.name] > 500
        for topic in (driver.topics.pose, driver.topics.wrench, driver.topics.joints):
            assert written(tmp_path / "frozen", driver)[topic] + lost[topic.name] == driver.counts[topic]

        # A disk that refuses in mid-write.
        resource.prlimit(node.pid, resource.RLIMIT_FSIZE, (600_000, resource.RLIM_INFINITY))
        driver.start(tmp_path / "full")
        eventually(lambda: publish_and_get_failure(driver))
        with pytest.raises(UserError, match=r"recording stopped: file too large.*full holds what came before"):
            driver.stop()
        full = read_capture(tmp_path / "full")
        assert full.labels.outcome == "interrupted"
        assert full.tracks[driver.topics.wrench.name].count > 300

        # A recorder that is killed in mid-episode.
        resource.prlimit(node.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        driver.publish(0.1)
        driver.start(tmp_path / "killed")
        driver.publish(0.5)
        early = driver.counts[driver.topics.wrench]
        eventually(lambda: publish_and_count_wrenches(tmp_path / "killed", driver) >= early)
        node.kill()
        node.wait()
        killed = read_capture(tmp_path / "killed")
        assert killed.labels.outcome == "interrupted"
        assert "cut short" in killed.damage[0]
        assert written(tmp_path / "killed", driver)[driver.topics.wrench] >= early
        message_count = sum(track.count for track in killed.tracks.values())
        assert repair_bag(tmp_path / "killed", tmp_path / "whole") == message_count
        assert read_capture(tmp_path / "whole").damage == []
