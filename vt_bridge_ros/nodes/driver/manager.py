"""A ros2_control controller manager, as the driver node uses it."""

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.nodes.driver.vendor import Vendor

BEST_EFFORT = 1
ACTIVE_STATE = 3


class Manager:
    def __init__(self, vendor: Vendor, namespace: str = "") -> None:
        self._vendor, self._name = vendor, f"{namespace}/controller_manager"

    def states(self) -> dict[str, str] | None:
        """Each loaded controller's state. None while the manager offers no services, as before it has hardware."""
        count = self._vendor.servers(f"{self._name}/list_controllers")
        if count > 1:
            raise UserError(
                f"{count} nodes are named {self._name}, so a call may reach the wrong one; start a gripper's or a "
                "sensor's driver in a namespace, or have the launch file start it by gripper.port or wrench.address"
            )
        if not count:
            return None
        listed = self._vendor.call(f"{self._name}/list_controllers", "controller_manager_msgs/ListControllers")
        return {each.name: each.state for each in listed.controller}

    def are_active(self, *names: str) -> bool:
        states = self.states() or {}
        return all(states.get(name) == "active" for name in names)

    def switch(self, *names: str, active: bool) -> None:
        """All in one control cycle. The UR driver's controller_stopper may be switching them too."""

        def remaining() -> list[str]:
            states = self.states() or {}
            return [name for name in names if (states.get(name) == "active") != active]

        if changing := remaining():
            which = {"activate_controllers" if active else "deactivate_controllers": changing}
            self._call("switch_controller", "SwitchController", strictness=BEST_EFFORT, **which)
            if failed := remaining():
                raise UserError(f"{failed[0]} cannot be {'' if active else 'de'}activated; check the driver's log")

    def clear(self, name: str) -> None:
        """Deactivate a controller, and make it forget the last target or wrench that it was sent."""
        self.switch(name, active=False)
        self._call("configure_controller", "ConfigureController", name=name)

    def activate_hardware(self, name: str) -> None:
        state = self._vendor.message("lifecycle_msgs/State", id=ACTIVE_STATE, label="active")
        self._call("set_hardware_component_state", "SetHardwareComponentState", name=name, target_state=state)

    def _call(self, service: str, kind: str, **fields: object) -> None:
        self._vendor.call(f"{self._name}/{service}", f"controller_manager_msgs/{kind}", **fields)
