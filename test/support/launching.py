"""Our launch files inside a launch_pytest test."""

import os
import signal

from ament_index_python import get_package_share_path
from launch.actions import IncludeLaunchDescription, RegisterEventHandler
from launch.event_handlers import OnProcessExit, OnProcessStart
from launch_pytest.actions import ReadyToTest

from launch import LaunchDescription


class Launched:
    """The processes of one launch, by the names of their actions."""

    def __init__(self):
        self.started, self.statuses = {}, {}

    def description(self, file, **arguments):
        path = get_package_share_path("vt_bridge") / "launch" / file
        return LaunchDescription(
            [
                RegisterEventHandler(
                    OnProcessStart(on_start=lambda event, _: self.started.update({name(event): event}))
                ),
                RegisterEventHandler(OnProcessExit(on_exit=lambda e, _: self.statuses.update({name(e): e.returncode}))),
                IncludeLaunchDescription(str(path), launch_arguments=[(k, str(v)) for k, v in arguments.items()]),
                ReadyToTest(),
            ]
        )

    def press_ctrl_c(self):
        """As the terminal does: all at once."""
        for key, event in self.started.items():
            if key not in self.statuses:
                os.kill(event.pid, signal.SIGINT)


def name(event):
    return event.process_name.rpartition("-")[0]
