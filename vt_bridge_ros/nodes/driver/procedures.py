"""What each manufacturer's driver needs in order to start, and to recover from a stop."""

import time
from abc import ABC, abstractmethod
from contextlib import suppress

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.guard.inputs import LINK_LOST, NO_ROBOT
from vt_bridge_ros.nodes.driver import installation
from vt_bridge_ros.nodes.driver.manager import Manager
from vt_bridge_ros.nodes.driver.vendor import RefusalError, Vendor
from vt_bridge_ros.system.controllers import CRISP, FRANKA_BROADCASTERS, FZI, collision_thresholds
from vt_bridge_ros.wire import drivers
from vt_bridge_ros.wire.health import STARTING
from vt_bridge_ros.wire.topics import ROBOT_MODE

TRIGGER = "std_srvs/Trigger"
# How long a driver may take to reach its robot, and then to load its controllers.
CONNECTION_S = 15.0
LOADING_S = 60.0
# A UR refuses to leave a protective stop during its first five seconds.
UNLOCK_TRIES = 7
UNLOCK_PAUSE_S = 1.0
BRAKE_RELEASE_S = 25.0


class Robot(ABC):
    """Both methods raise a UserError that says why the robot takes no targets, and what to do."""

    controller: str

    def __init__(self, vendor: Vendor, profile: Profile) -> None:
        self._vendor, self._profile, self._manager = vendor, profile, Manager(vendor)
        self._stops: dict[str, str | None] = {}
        self._began = time.monotonic()
        self._connected = self._checked = False

    def report(self, topic: str, stop: str | None) -> None:
        """Take what a robot says of itself on a topic: why it has stopped, or nothing. None until it has spoken."""
        self._stops[topic] = stop

    def supervise(self) -> None:
        """Call it regularly. It activates the controller, which only holds the arm, once all is in order."""
        self._require_installation()
        self._supervise()

    def recover(self) -> None:
        """Bring the robot back from a stop of its own. Without one, it does nothing."""
        if not self._connected:
            self._require_installation()
        self._recover()

    @abstractmethod
    def _supervise(self) -> None: ...

    @abstractmethod
    def _recover(self) -> None: ...

    def _require_installation(self) -> None:
        states, waited = self._manager.states(), time.monotonic() - self._began
        if states is None and self._connected:
            raise UserError("the robot's driver has ended; see its log, then start the launch file again")
        if states is None:
            raise UserError(STARTING if waited < CONNECTION_S else NO_ROBOT)
        self._connected = True
        if self._checked:
            return
        description = installation.read_description(self._vendor, self._profile)
        missing = [f"nothing comes on {topic}" for topic, stop in self._stops.items() if stop is None]
        if states.get(self.controller) not in ("active", "inactive"):
            missing.insert(0, f"{self.controller} is not loaded")
        if missing:
            remedy = "check the driver's log, and that the controller is installed"
            raise UserError(STARTING if waited < LOADING_S else f"{missing[0]}; {remedy}")
        installation.require_release(self._vendor, self._profile, self.controller)
        installation.require_same_pose(self._vendor, self._profile, description)
        self._checked = True


class Franka(Robot):
    """A reflex, the stop button and a lost link all look alike: the driver deactivates every controller."""

    controller = CRISP

    def __init__(self, vendor: Vendor, profile: Profile) -> None:
        super().__init__(vendor, profile)
        self._started = False

    def _supervise(self) -> None:
        if not self._started:
            self._start()
        elif not self._manager.are_active(CRISP):
            self._set_thresholds()
            raise UserError(f"{CRISP} is inactive; run `vt-bridge arm reset`")

    def _recover(self) -> None:
        if self._manager.are_active(CRISP, *FRANKA_BROADCASTERS):
            return
        self._manager.switch(CRISP, active=False)
        if not self._vendor.achieve("/action_server/error_recovery", "franka_msgs/ErrorRecovery"):
            self._set_thresholds()
            raise UserError("the robot refuses its error recovery; see what Desk shows, and try again")
        self._manager.activate_hardware("FrankaHardwareInterface")
        if self._checked:
            self._start()
        else:
            self._manager.switch(*FRANKA_BROADCASTERS, active=True)

    def _start(self) -> None:
        """The state comes back in the controller's first cycle, so the guard feels what its restart does."""
        # CRISP would leap to a target that came while it was inactive.
        self._manager.clear(CRISP)
        self._set_thresholds()
        self._manager.switch(CRISP, *FRANKA_BROADCASTERS, active=True)
        self._started = True

    def _set_thresholds(self) -> None:
        """The robot takes them only while it is idle. Its refusal is also the only sign of why it has stopped."""
        values = zip(("force", "torque"), collision_thresholds(self._profile.limits), strict=True)
        thresholds = {
            f"{bound}_{kind}_thresholds_{phase}": numbers
            for kind, numbers in values
            for bound in ("lower", "upper")
            for phase in ("acceleration", "nominal")
        }
        try:
            self._vendor.call(
                "/service_server/set_full_collision_behavior", "franka_msgs/SetFullCollisionBehavior", **thresholds
            )
        except RefusalError as refusal:
            raise UserError(_explain_franka(refusal)) from None


class Ur(Robot):
    """FZI's controller keeps its last wrench through a stop, and would push the arm away with it afterwards."""

    controller = FZI

    def __init__(self, vendor: Vendor, profile: Profile) -> None:
        super().__init__(vendor, profile)
        self._must_clear = self._must_activate = True

    def report(self, topic: str, stop: str | None) -> None:
        super().report(topic, stop)
        if stop:
            self._must_clear = self._must_activate = True

    def _supervise(self) -> None:
        if self._must_clear:
            self._manager.clear(FZI)
            self._must_clear = False
        if stop := next(filter(None, self._stops.values()), ""):
            raise UserError(stop)
        if self._must_activate:
            self._manager.switch(FZI, active=True)
            self._must_activate = False
        elif not self._manager.are_active(FZI):
            raise UserError(f"{FZI} is inactive; run `vt-bridge arm reset`")

    def _recover(self) -> None:
        stopped = any(self._stops.values())
        if self._checked and (stopped or not self._manager.are_active(FZI)):
            self._manager.clear(FZI)
            self._must_activate = True
        if not stopped:
            return
        if stop := self._stops.get(str(self._profile.topics.safety_mode)):
            if "protective" not in stop:
                raise UserError(stop)
            self._unlock()
        self._release_brakes()
        # A paused program would go on from where it was, with the controller's old target. There may be none to stop.
        with suppress(RefusalError):
            self._vendor.call("/dashboard_client/stop", TRIGGER)
        assert self._profile.driver
        if self._profile.driver.headless:
            self._vendor.call("/io_and_status_controller/resend_robot_program", TRIGGER)
        else:
            self._vendor.call("/dashboard_client/play", TRIGGER)

    def _unlock(self) -> None:
        for left in reversed(range(UNLOCK_TRIES)):
            try:
                self._vendor.call("/dashboard_client/unlock_protective_stop", TRIGGER)
                return
            except RefusalError:
                if not left:
                    raise
                time.sleep(UNLOCK_PAUSE_S)

    def _release_brakes(self) -> None:
        """An emergency stop engages them. Releasing them also powers the arm on."""
        if self._vendor.next_message(ROBOT_MODE, drivers.read_brakes_released):
            return
        self._vendor.call("/dashboard_client/brake_release", TRIGGER)
        try:
            self._vendor.next_message(
                ROBOT_MODE, lambda raw: drivers.read_brakes_released(raw) or None, BRAKE_RELEASE_S
            )
        except UserError:
            raise UserError("the robot has not released its brakes; see what the pendant shows") from None


ROBOTS: dict[str, type[Franka | Ur]] = {"franka": Franka, "ur": Ur}


def _explain_franka(refusal: RefusalError) -> str:
    """libfranka names the robot's mode when the robot rejects a command, and the socket when it cannot ask."""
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
