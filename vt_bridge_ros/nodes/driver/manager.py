"""A client of a ros2_control controller manager."""

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.nodes.driver.vendor import Vendor

# As in controller_manager_msgs/SwitchController.
STRICTNESS_BEST_EFFORT = 1
# As in lifecycle_msgs/State.
LIFECYCLE_STATE_ACTIVE = 3


class ControllerManager:
    """Lists, switches and resets the controllers of the controller manager in one namespace."""

    def __init__(self, vendor: Vendor, namespace: str = "") -> None:
        self._vendor = vendor
        self._name = f"{namespace}/controller_manager"

    def states(self) -> dict[str, str] | None:
        """Return each loaded controller's state, or None while the manager offers no services.

        A manager offers none before it has its hardware, or after it has ended.
        """
        service = f"{self._name}/list_controllers"
        server_count = self._vendor.count_servers(service)
        if server_count > 1:
            raise UserError(
                f"{server_count} nodes are named {self._name}, so a call may reach the wrong one; "
                "start a gripper's or a sensor's driver in a namespace, "
                "or have the launch file start it by gripper.port or wrench.address"
            )
        if server_count == 0:
            return None
        response = self._vendor.call(service, "controller_manager_msgs/ListControllers")
        return {controller.name: controller.state for controller in response.controller}

    def are_active(self, *names: str) -> bool:
        states = self.states() or {}
        return all(states.get(name) == "active" for name in names)

    def switch(self, *names: str, active: bool) -> None:
        """Activate or deactivate controllers, all in one control cycle.

        The UR driver's controller_stopper may be switching them too, so the states are read before and after the call.
        """

        def not_yet_switched() -> list[str]:
            states = self.states() or {}
            return [name for name in names if (states.get(name) == "active") != active]

        to_switch = not_yet_switched()
        if not to_switch:
            return
        field = "activate_controllers" if active else "deactivate_controllers"
        self._call("switch_controller", "SwitchController", strictness=STRICTNESS_BEST_EFFORT, **{field: to_switch})
        if failed := not_yet_switched():
            change = "activated" if active else "deactivated"
            raise UserError(f"{failed[0]} cannot be {change}; check the driver's log")

    def reset(self, name: str) -> None:
        """Deactivate and reconfigure a controller, which makes it forget the last target or wrench that it was sent."""
        self.switch(name, active=False)
        self._call("configure_controller", "ConfigureController", name=name)

    def activate_hardware(self, name: str) -> None:
        state = self._vendor.message("lifecycle_msgs/State", id=LIFECYCLE_STATE_ACTIVE, label="active")
        self._call("set_hardware_component_state", "SetHardwareComponentState", name=name, target_state=state)

    def _call(self, service: str, kind: str, **fields: object) -> None:
        self._vendor.call(f"{self._name}/{service}", f"controller_manager_msgs/{kind}", **fields)
