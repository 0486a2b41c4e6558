"""The drivers that a profile calls for, as plain data."""

from typing import Any, NamedTuple

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.profile import Camera, Driver, Profile
from vt_bridge_ros.system import controllers

IMAGE_SUFFIX = "/color/image_raw"


class Include(NamedTuple):
    package: str
    file: str
    arguments: dict[str, str]


class Hardware(NamedTuple):
    """The robot's launch file comes first. The controller is loaded inactive: the driver node activates it."""

    includes: list[Include]
    controller: str
    parameters: dict[str, Any]


def describe_hardware(profile: Profile, robot_ip: str) -> Hardware:
    if profile.sim:
        raise UserError("this profile is a simulation; start it with sim.launch.py, or give your robot's profile")
    if not profile.driver:
        raise UserError("the profile has no `driver`; extend fr3 or ur5e, or start your drivers and `vt-bridge up`")
    if not robot_ip.strip():
        raise UserError("robot_ip is empty; give the robot's address")
    cameras = [_realsense(name, camera) for name, camera in profile.cameras.items() if camera.serial]
    serials = [camera.arguments["serial_no"] for camera in cameras]
    if len(set(serials)) < len(serials):
        raise UserError("two cameras have the same serial number; correct one")
    includes = [_robot(profile, profile.driver, robot_ip.strip()), *cameras]
    if profile.driver.kind == "franka":
        return Hardware(includes, controllers.CRISP, controllers.crisp_parameters(profile))
    return Hardware(includes, controllers.FZI, controllers.fzi_parameters(profile))


def _robot(profile: Profile, driver: Driver, robot_ip: str) -> Include:
    ours: dict[str, object]
    if driver.kind == "franka":
        package, file = "franka_bringup", "franka.launch.py"
        ours = {"robot_type": profile.kinematics, "load_gripper": profile.gripper.kind == "franka_hand"}
    else:
        package, file = "ur_robot_driver", "ur_control.launch.py"
        # The stock trajectory controller would hold the joints that the compliance controller needs.
        ours = {"ur_type": profile.kinematics, "activate_joint_controller": False, "headless_mode": driver.headless}
    ours["robot_ip"] = robot_ip
    if clashes := sorted(ours.keys() & driver.arguments.keys()):
        raise UserError(f"driver.arguments.{clashes[0]} follows from the profile or the command line; remove it")
    arguments = ({"launch_rviz": False} if driver.kind == "ur" else {}) | driver.arguments | ours
    return Include(package, file, {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in arguments.items()})


def _realsense(name: str, camera: Camera) -> Include:
    namespace, _, node = camera.topic.removesuffix(IMAGE_SUFFIX).rpartition("/")
    if not (camera.topic.endswith(IMAGE_SUFFIX) and namespace):
        raise UserError(f"a RealSense publishes on /NAMESPACE/NAME{IMAGE_SUFFIX}; correct cameras.{name}.topic")
    arguments = {
        "camera_namespace": namespace.lstrip("/"),
        "camera_name": node,
        # Without the underscore it is read as a number.
        "serial_no": f"_{camera.serial}",
        "rgb_camera.color_profile": camera.mode,
        "enable_depth": "false",
    }
    return Include("realsense2_camera", "rs_launch.py", arguments)
