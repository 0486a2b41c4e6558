"""A robot's driver as the driver node sees it, in the place of `nodes.driver.vendor.Vendor`.

The drivers' service and action types are not on PyPI, so these calls do not cross DDS. What it takes and refuses
follows the real drivers, on which test/drivers makes the same calls.
"""

from types import SimpleNamespace

import numpy as np

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.nodes.driver.vendor import RefusalError
from vt_bridge_ros.system.controllers import CRISP, FRANKA_BROADCASTERS, FZI, ROBOTIQ_CONTROLLERS
from vt_bridge_ros.wire import cdr, drivers
from vt_bridge_ros.wire.topics import DESCRIPTION, ROBOT_MODE, RobotTopics

URDF = """<robot><link name="{base}"/><link name="{tool}"/><joint name="mount" type="fixed">
<parent link="{base}"/><child link="{tool}"/><origin xyz="0 0 {height}" rpy="0 0 {yaw}"/></joint></robot>"""
HEIGHT = 0.4


class Goal:
    def __init__(self, name, fields):
        self.name, self.fields, self.result = name.rpartition("/")[2], SimpleNamespace(**fields), None

    def outcome(self):
        return self.result


class VendorRobot:
    """`calls` lists all that changes something. While `refusal` is set, the robot rejects its commands with that."""

    def __init__(self, profile):
        self.profile, self.franka = profile, profile.driver.kind == "franka"
        self.controller = CRISP if self.franka else FZI
        self.states = dict.fromkeys([self.controller, *ROBOTIQ_CONTROLLERS], "inactive")
        self.states |= dict.fromkeys(FRANKA_BROADCASTERS, "active")
        self.calls, self.goals, self.requests = [], [], {}
        self.managers, self.refusal, self.recoverable = 1, "", True
        self.tool, self.offset, self.is_recent, self.braked = profile.tool.link, 0.0, True, False
        # Whether the controller holds a target or a wrench from before, and whether it ever started with one.
        self.stale, self.leapt = True, False

    def halt(self, refusal="", *, recoverable=True):
        """A Franka's driver deactivates every controller. A UR's stopper may be slow, and leaves FZI's active."""
        self.refusal, self.recoverable, self.stale = refusal, recoverable, True
        if self.franka:
            self.states = dict.fromkeys(self.states, "inactive")
        self.calls.clear()

    def count_servers(self, _):
        return self.managers

    def parameters(self, _, names):
        return dict.fromkeys(names, False) if self.is_recent else {}

    def call(self, name, _, /, **fields):
        service = name.rpartition("/")[2]
        if service == "list_controllers":
            return SimpleNamespace(controller=[SimpleNamespace(name=k, state=v) for k, v in self.states.items()])
        self.calls.append(service)
        self.requests[service] = fields
        if service == "switch_controller":
            self.leapt |= self.stale and self.controller in fields.get("activate_controllers", [])
            self.states |= dict.fromkeys(fields.get("activate_controllers", []), "active")
            self.states |= dict.fromkeys(fields.get("deactivate_controllers", []), "inactive")
        elif service == "configure_controller":
            assert self.states[fields["name"]] == "inactive"
            self.stale = False
        elif service == "set_full_collision_behavior" and (self.refusal or self.states[CRISP] == "active"):
            raise RefusalError(name, self.refusal or 'command not possible in the current mode ("Move")')
        elif service == "brake_release":
            self.braked = False
        return None

    def run_action(self, name, _):
        self.calls.append(name.rpartition("/")[2])
        if self.recoverable:
            self.refusal = ""
        return self.recoverable

    def next_message(self, topic, read, timeout=0):
        profile, topics = self.profile, RobotTopics(self.profile)
        if topic == DESCRIPTION:
            text = URDF.format(base=profile.base_frame, tool=self.tool, height=HEIGHT, yaw=0 if self.franka else np.pi)
            return read(cdr.encode(DESCRIPTION.kind, text))
        if topic == topics.pose:
            frame = profile.base_frame if self.franka else "base"
            return read(drivers.write_pose(1, frame, np.array([self.offset, 0, HEIGHT, 0, 0, 0, 1])))
        if topic == topics.joints:
            return read(drivers.write_joints(1, profile.joint_names, np.zeros(len(profile.joint_names))))
        assert topic == ROBOT_MODE
        if (released := read(bytes([0, 1, 0, 0, 3 if self.braked else 7]))) is None:
            raise UserError("nothing usable comes")
        return released

    def send_goal(self, name, _, /, **fields):
        self.goals.append(Goal(name, fields))
        return self.goals[-1]

    def message(self, _, /, **fields):
        return SimpleNamespace(**fields)

    def action(self, *_):
        pass

    def spin(self):
        pass

    def close(self):
        pass
