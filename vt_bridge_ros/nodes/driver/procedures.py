"""The procedures that start each manufacturer's controller, and that recover its robot from a stop."""

import time
from abc import ABC, abstractmethod
from contextlib import suppress

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.guard.inputs import LINK_LOST, NO_ROBOT
from vt_bridge_ros.nodes.driver import installation
from vt_bridge_ros.nodes.driver.manager import ControllerManager
from vt_bridge_ros.nodes.driver.vendor import RefusalError, Vendor
from vt_bridge_ros.system.controllers import CRISP, FRANKA_BROADCASTERS, FZI, collision_thresholds
from vt_bridge_ros.wire import drivers
from vt_bridge_ros.wire.health import STARTING
from vt_bridge_ros.wire.topics import ROBOT_MODE

TRIGGER = "std_srvs/Trigger"
# How long after this node's start the driver may take to reach its robot.
CONNECTION_TIMEOUT_S = 15.0
# How long after this node's start the driver may take to load its controllers.
LOADING_TIMEOUT_S = 60.0
# A UR refuses to leave a protective stop during its first five seconds.
UNLOCK_ATTEMPTS = 7
UNLOCK_PAUSE_S = 1.0
BRAKE_RELEASE_TIMEOUT_S = 25.0


class Robot(ABC):
    """The start-up and recovery of one make of robot.

    `supervise` and `recover` raise a UserError that says why the robot takes no targets, and what to do about it.
    """

    # The name of the arm's controller.
    controller: str

    def __init__(self, vendor: Vendor, profile: Profile) -> None:
        self._vendor = vendor
        self._profile = profile
        self._manager = ControllerManager(vendor)
        self._stop_reasons: dict[str, str | None] = {}
        self._start_time_s = time.monotonic()
        self._connected = False
        self._installation_checked = False

    def set_stop_reason(self, topic: str, reason: str | None) -> None:
        """Record why a status topic says that the robot has stopped: "" if it has not, None before any message."""
        self._stop_reasons[topic] = reason

    def supervise(self) -> None:
        """Check the robot, and activate its controller, which only holds the arm, once all is well. Call it often."""
        self._require_installation()
        self._supervise()

    def recover(self) -> None:
        """Bring the robot back from a stop of its own, such as a reflex. If it has not stopped, do nothing."""
        if not self._connected:
            self._require_installation()
        self._recover()

    @abstractmethod
    def _supervise(self) -> None: ...

    @abstractmethod
    def _recover(self) -> None: ...

    def _require_installation(self) -> None:
        """Raise a UserError unless the driver runs. Once its controller is loaded, check the installation once."""
        states = self._manager.states()
        elapsed_s = time.monotonic() - self._start_time_s
        if states is None and self._connected:
            raise UserError("the robot's driver has ended; see its log, then start the launch file again")
        if states is None:
            raise UserError(STARTING if elapsed_s < CONNECTION_TIMEOUT_S else NO_ROBOT)
        self._connected = True
        if self._installation_checked:
            return
        description = installation.read_description(self._vendor, self._profile)
        missing = []
        if states.get(self.controller) not in ("active", "inactive"):
            missing.append(f"{self.controller} is not loaded")
        missing += [f"nothing comes on {topic}" for topic, reason in self._stop_reasons.items() if reason is None]
        if missing:
            remedy = "check the driver's log, and that the controller is installed"
            raise UserError(STARTING if elapsed_s < LOADING_TIMEOUT_S else f"{missing[0]}; {remedy}")
        installation.require_supported_controller(self._vendor, self._profile, self.controller)
        installation.require_same_pose(self._vendor, self._profile, description)
        self._installation_checked = True


class Franka(Robot):
    """A Franka under franka_ros2 and the CRISP impedance controller.

    A reflex, the stop button and a lost link all look alike, since the driver deactivates every controller for each.
    """

    controller = CRISP

    def __init__(self, vendor: Vendor, profile: Profile) -> None:
        super().__init__(vendor, profile)
        self._started = False

    def _supervise(self) -> None:
        if not self._started:
            self._start()
        elif not self._manager.are_active(CRISP):
            # If the robot has stopped, it refuses this call and so gives the reason.
            self._set_collision_thresholds()
            raise UserError(f"{CRISP} is inactive; run `vt-bridge arm reset`")

    def _recover(self) -> None:
        if self._manager.are_active(CRISP, *FRANKA_BROADCASTERS):
            return
        self._manager.switch(CRISP, active=False)
        if not self._vendor.run_action("/action_server/error_recovery", "franka_msgs/ErrorRecovery"):
            # The refusal of this call gives a better reason, if the robot has one.
            self._set_collision_thresholds()
            raise UserError("the robot refuses its error recovery; see what Desk shows, and try again")
        self._manager.activate_hardware("FrankaHardwareInterface")
        if self._installation_checked:
            self._start()
        else:
            self._manager.switch(*FRANKA_BROADCASTERS, active=True)

    def _start(self) -> None:
        """Activate the controller and the state broadcasters in the same control cycle.

        The robot's state is then back from the controller's first cycle on, so the guard sees any effect of the start.
        """
        # CRISP would jump to a target that came while it was inactive.
        self._manager.reset(CRISP)
        self._set_collision_thresholds()
        self._manager.switch(CRISP, *FRANKA_BROADCASTERS, active=True)
        self._started = True

    def _set_collision_thresholds(self) -> None:
        """Set the robot's collision thresholds from the profile, or raise a UserError that says why it has stopped.

        The robot accepts thresholds only while it is idle. Its refusal is the only sign of the reason for a stop.
        """
        forces, torques = collision_thresholds(self._profile.limits)
        thresholds = {
            f"{bound}_{kind}_thresholds_{phase}": numbers
            for kind, numbers in (("force", forces), ("torque", torques))
            for bound in ("lower", "upper")
            for phase in ("acceleration", "nominal")
        }
        try:
            self._vendor.call(
                "/service_server/set_full_collision_behavior", "franka_msgs/SetFullCollisionBehavior", **thresholds
            )
        except RefusalError as refusal:
            raise UserError(_explain_franka_refusal(refusal)) from None


class Ur(Robot):
    """A Universal Robots arm under ur_robot_driver and FZI's Cartesian compliance controller.

    That controller keeps its last wrench through a stop, and would afterwards push the arm away with it. So it is reset
    after every stop.
    """

    controller = FZI

    def __init__(self, vendor: Vendor, profile: Profile) -> None:
        super().__init__(vendor, profile)
        self._must_reset = True
        self._must_activate = True

    def set_stop_reason(self, topic: str, reason: str | None) -> None:
        super().set_stop_reason(topic, reason)
        if reason:
            self._must_reset = True
            self._must_activate = True

    def _supervise(self) -> None:
        if self._must_reset:
            self._manager.reset(FZI)
            self._must_reset = False
        for reason in self._stop_reasons.values():
            if reason:
                raise UserError(reason)
        if self._must_activate:
            self._manager.switch(FZI, active=True)
            self._must_activate = False
        elif not self._manager.are_active(FZI):
            raise UserError(f"{FZI} is inactive; run `vt-bridge arm reset`")

    def _recover(self) -> None:
        stopped = any(self._stop_reasons.values())
        if self._installation_checked and (stopped or not self._manager.are_active(FZI)):
            self._manager.reset(FZI)
            self._must_activate = True
        if not stopped:
            return
        if safety_stop := self._stop_reasons.get(str(self._profile.topics.safety_mode)):
            # Software never undoes any other safety stop, such as an emergency stop.
            if "protective" not in safety_stop:
                raise UserError(safety_stop)
            self._unlock_protective_stop()
        self._release_brakes()
        # A paused program would go on from where it was, with the controller's old target. There may be none to stop.
        with suppress(RefusalError):
            self._vendor.call("/dashboard_client/stop", TRIGGER)
        assert self._profile.driver
        if self._profile.driver.headless:
            self._vendor.call("/io_and_status_controller/resend_robot_program", TRIGGER)
        else:
            self._vendor.call("/dashboard_client/play", TRIGGER)

    def _unlock_protective_stop(self) -> None:
        for attempt in range(1, UNLOCK_ATTEMPTS + 1):
            try:
                self._vendor.call("/dashboard_client/unlock_protective_stop", TRIGGER)
                return
            except RefusalError:
                if attempt == UNLOCK_ATTEMPTS:
                    raise
                time.sleep(UNLOCK_PAUSE_S)

    def _release_brakes(self) -> None:
        """Release the brakes if they are engaged, as after an emergency stop. That also powers the arm on."""
        if self._vendor.next_message(ROBOT_MODE, drivers.read_brakes_released):
            return
        self._vendor.call("/dashboard_client/brake_release", TRIGGER)
        try:
            self._vendor.next_message(
                ROBOT_MODE, lambda raw: drivers.read_brakes_released(raw) or None, BRAKE_RELEASE_TIMEOUT_S
            )
        except UserError:
            raise UserError("the robot has not released its brakes; see what the pendant shows") from None


ROBOTS: dict[str, type[Franka | Ur]] = {"franka": Franka, "ur": Ur}


def _explain_franka_refusal(refusal: RefusalError) -> str:
    """Return the cause and the remedy for a command that a Franka has refused.

    libfranka's error names the robot's mode if the robot rejected the command, and the socket if it was out of reach.
    """
    reason = refusal.reason.lower()
    if "reflex" in reason:
        return "the robot has stopped with a reflex; clear the cause, then run `vt-bridge arm reset`"
    if "user stopped" in reason:
        return "the robot's stop button is pressed; release it, then run `vt-bridge arm reset`"
    if "brakes" in reason:
        return "the robot's joints are locked; unlock them in Desk, then run `vt-bridge arm reset`"
    if any(word in reason for word in ("tcp", "udp", "connection", "network")):
        return LINK_LOST
    return str(refusal)
