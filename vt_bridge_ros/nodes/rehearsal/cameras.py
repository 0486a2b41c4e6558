"""The simulated cameras, on the profile's own topics. A thread renders them, since that takes many control cycles."""

import os
import queue
import threading
import time
from contextlib import suppress
from typing import NamedTuple

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import first_line
from vt_bridge_ros.nodes.runtime.loop import Loop
from vt_bridge_ros.sim.world import World
from vt_bridge_ros.wire import images
from vt_bridge_ros.wire.topics import Delivery, RobotTopics

# The lowest real-time priority. At an ordinary one, the thread could be kept waiting while it holds Python's lock,
# which halts the robot.
RENDER_PRIORITY = 1


class Exposure(NamedTuple):
    """A moment to render: its stamp in ns, and a copy of MuJoCo's `qpos`."""

    stamp: int
    positions: Array


class Cameras:
    """Publishes an image for each of the profile's cameras, at `sim.image_rate`, from a thread on `cores`.

    A camera with `wrist` in its name looks from the hand. All others see the scene.
    """

    def __init__(self, loop: Loop, world: World, profile: Profile, cores: set[int]) -> None:
        assert profile.sim
        # Why rendering has stopped, if it has.
        self.failure = ""
        self._world = world
        self._period_s = 1 / profile.sim.image_rate
        self._next_exposure_due = 0.0
        topics = RobotTopics(profile).cameras
        self._publishers = {name: loop.publisher(topic.using(Delivery.RELIABLE)) for name, topic in topics.items()}
        # None ends the thread.
        self._exposures: queue.SimpleQueue[Exposure | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, args=[cores], daemon=True)
        self._thread.start()

    def expose_if_due(self) -> None:
        """Queue the present moment for rendering. A frame is skipped while the one before it still waits."""
        now = time.monotonic()
        if now > self._next_exposure_due and self._exposures.empty():
            self._next_exposure_due = max(self._next_exposure_due + self._period_s, now)
            self._exposures.put(Exposure(time.time_ns(), self._world.data.qpos.copy()))

    def close(self) -> None:
        self._exposures.put(None)
        self._thread.join()

    def _run(self, cores: set[int]) -> None:
        # The thread has inherited the robot's cores and priority.
        os.sched_setaffinity(0, cores)
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
        try:
            for index, exposure in enumerate(iter(self._exposures.get, None)):
                self._publish(exposure)
                if index == 0:
                    # The first frame has started the renderer's own threads, which must not inherit the priority.
                    with suppress(PermissionError):
                        os.sched_setscheduler(0, os.SCHED_RR, os.sched_param(RENDER_PRIORITY))
        except Exception as error:  # Whatever EGL raises, the doctor must report it.
            self.failure = f"the cameras cannot be rendered ({first_line(error)}); check that EGL is installed"
        finally:
            self._world.close()

    def _publish(self, exposure: Exposure) -> None:
        for name, publisher in self._publishers.items():
            pixels = self._world.render("wrist" if "wrist" in name else "scene", exposure.positions)
            publisher.publish(images.write_image(exposure.stamp, f"{name}_color_optical_frame", pixels))
