"""The simulated cameras, on the profile's own topics. A thread renders them, since that takes many control cycles."""

import os
import queue
import threading
import time
from contextlib import suppress

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import first_line
from vt_bridge_ros.nodes.runtime.loop import Loop
from vt_bridge_ros.sim.world import World
from vt_bridge_ros.wire import images
from vt_bridge_ros.wire.topics import Delivery, RobotTopics

# At ordinary priority, the thread could be kept waiting while it holds Python's lock, which halts the robot.
LOWEST_REAL_TIME_PRIORITY = 1


class Cameras:
    """A camera with `wrist` in its name looks from the hand. All others see the scene."""

    def __init__(self, loop: Loop, world: World, profile: Profile, cores: set[int]) -> None:
        assert profile.sim
        self.failure = ""
        self._world, self._period, self._due = world, 1 / profile.sim.image_rate, 0.0
        topics = RobotTopics(profile).cameras
        self._publishers = {name: loop.publisher(topic.using(Delivery.RELIABLE)) for name, topic in topics.items()}
        self._exposures: queue.SimpleQueue[tuple[int, Array] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._render, args=[cores], daemon=True)
        self._thread.start()

    def expose_if_due(self) -> None:
        """A frame is skipped while the one before it still waits."""
        if (now := time.monotonic()) > self._due and self._exposures.empty():
            self._due = max(self._due + self._period, now)
            self._exposures.put((time.time_ns(), self._world.data.qpos.copy()))

    def close(self) -> None:
        self._exposures.put(None)
        self._thread.join()

    def _render(self, cores: set[int]) -> None:
        os.sched_setaffinity(0, cores)
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
        try:
            for stamp, positions in iter(self._exposures.get, None):
                for name, publisher in self._publishers.items():
                    pixels = self._world.render("wrist" if "wrist" in name else "scene", positions)
                    publisher.publish(images.write_image(stamp, f"{name}_color_optical_frame", pixels))
                # Only now, so that the renderer's own threads do not inherit it.
                with suppress(PermissionError):
                    os.sched_setscheduler(0, os.SCHED_RR, os.sched_param(LOWEST_REAL_TIME_PRIORITY))
        except Exception as error:  # Whatever EGL raises, the doctor must hear of it.
            self.failure = f"the cameras cannot be rendered ({first_line(error)}); check that EGL is installed"
        finally:
            self._world.close()
