"""What each manufacturer's driver needs in order to start, to recover from a stop, and to work its gripper."""

import time
from collections.abc import Mapping
from typing import Any

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.gripper import Goal, robotiq_angle
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.nodes.loop import interface
from vt_bridge_ros.nodes.vendor import Vendor
from vt_bridge_ros.system.controllers import CRISP, FZI

_MANAGER, _MESSAGES, _TRIGGER = "/controller_manager", "controller_manager_msgs", "std_srvs/Trigger"
STRICT, ACTIVE = 2, 3
FRANKA_BROADCASTERS = ("joint_state_broadcaster", "franka_robot_state_broadcaster")
# The longest lever of a force at the tool about each of the FR3's joints, m, and what each can bear, Nm.
FR3_LEVERS, FR3_TORQUES = (0.9, 0.9, 0.7, 0.6, 0.25, 0.25, 0.1), (87, 87, 87, 87, 12, 12, 12)
FINGER_SPEED = 0.1
# A UR refuses to leave a protective stop during its first five seconds.
UNLOCK_TRIES, UNLOCK_PAUSE_S = 7, 1.0


class Controllers:
    def __init__(self, vendor: Vendor) -> None:
        self._vendor = vendor

    def states(self) -> dict[str, str]:
        """Empty until the controller manager is there."""
        service = (f"{_MANAGER}/list_controllers", f"{_MESSAGES}/ListControllers")
        listed = self._vendor.call(*service).controller if self._vendor.serves(*service) else ()
        return {each.name: each.state for each in listed}

    def switch(self, *names: str, active: bool) -> None:
        states = self.states()
        if changing := [name for name in names if (states.get(name) == "active") != active]:
            which = {"activate_controllers" if active else "deactivate_controllers": changing}
            self._vendor.call(
                f"{_MANAGER}/switch_controller", f"{_MESSAGES}/SwitchController", strictness=STRICT, **which
            )

    def configure(self, name: str) -> None:
        self._vendor.call(f"{_MANAGER}/configure_controller", f"{_MESSAGES}/ConfigureController", name=name)


class Franka:
    controller = CRISP

    def __init__(self, vendor: Vendor, profile: Profile) -> None:
        self._vendor, self._limits = vendor, profile.limits
        self.controllers = Controllers(vendor)

    def start(self) -> None:
        """The robot takes new collision thresholds only while no controller drives it."""
        self.controllers.switch(CRISP, active=False)
        self._vendor.call(
            "/service_server/set_full_collision_behavior", "franka_msgs/SetFullCollisionBehavior", **self._thresholds()
        )
        # CRISP would leap to a target that came while it was inactive. Configuring it again drops that.
        self.controllers.configure(CRISP)
        self.controllers.switch(CRISP, active=True)

    def recover(self, stops: Mapping[str, str]) -> None:
        self._vendor.achieve("/action_server/error_recovery", "franka_msgs/ErrorRecovery")
        self._vendor.call(
            f"{_MANAGER}/set_hardware_component_state",
            f"{_MESSAGES}/SetHardwareComponentState",
            name="FrankaHardwareInterface",
            target_state=interface("lifecycle_msgs", "msg", "State")(id=ACTIVE, label="active"),
        )
        self.controllers.switch(*FRANKA_BROADCASTERS, active=True)
        self.start()

    def _thresholds(self) -> dict[str, list[float]]:
        """Above the guard's limits by the profile's own margin, so that the guard acts first."""
        force = self._limits.robot_stop_force
        torque = max(self._limits.torque, self._limits.lead_torque) * force / self._limits.force
        values = {
            "force": [force] * 3 + [torque] * 3,
            "torque": [
                float(min(force * arm + torque, most)) for arm, most in zip(FR3_LEVERS, FR3_TORQUES, strict=True)
            ],
        }
        return {
            f"{bound}_{kind}_thresholds_{phase}": numbers
            for bound in ("lower", "upper")
            for kind, numbers in values.items()
            for phase in ("acceleration", "nominal")
        }


class Ur:
    controller = FZI

    def __init__(self, vendor: Vendor, profile: Profile) -> None:
        self._vendor, self._topics = vendor, profile.topics
        self._headless = profile.driver is None or profile.driver.headless
        self.controllers = Controllers(vendor)

    def start(self) -> None:
        """Only while the program runs. From then on the driver's controller_stopper switches the controller."""
        self.controllers.switch(FZI, active=True)

    def recover(self, stops: Mapping[str, str]) -> None:
        if stop := stops.get(str(self._topics.safety_mode)):
            if "protective" not in stop:
                raise UserError(stop)
            self._unlock()
        # A paused program would go on from where it was, with the controller's old target.
        self._vendor.call("/dashboard_client/stop", _TRIGGER)
        if self._headless:
            self._vendor.call("/io_and_status_controller/resend_robot_program", _TRIGGER)
        else:
            self._vendor.call("/dashboard_client/play", _TRIGGER)

    def _unlock(self) -> None:
        for left in reversed(range(UNLOCK_TRIES)):
            try:
                self._vendor.call("/dashboard_client/unlock_protective_stop", _TRIGGER)
                return
            except UserError:
                if not left:
                    raise
                time.sleep(UNLOCK_PAUSE_S)


def send_gripper_goal(vendor: Vendor, goal: Goal, profile: Profile) -> Any:
    """The future of its result."""
    force = profile.gripper.force
    if profile.gripper.kind == "robotiq_2f85":
        command = interface("sensor_msgs", "msg", "JointState")(position=[robotiq_angle(goal.width)], effort=[force])
        return vendor.send_goal(profile.gripper.action, "control_msgs/ParallelGripperCommand", command=command)
    if not goal.grasp:
        return vendor.send_goal("/franka_gripper/move", "franka_msgs/Move", width=goal.width, speed=FINGER_SPEED)
    # With its default tolerance of 5 mm, closing on any real object counts as a failure.
    tolerance = interface("franka_msgs", "msg", "GraspEpsilon")(inner=1.0, outer=1.0)
    return vendor.send_goal(
        "/franka_gripper/grasp", "franka_msgs/Grasp", width=0.0, speed=FINGER_SPEED, force=force, epsilon=tolerance
    )
