"""Working out which drivers a profile needs, and their arguments, as the plain data of `parts`."""

from collections.abc import Mapping
from pathlib import Path

from vt_bridge_ros.core.config.profile import FRANKA_HAND_LINK, Camera, Driver, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.launching.parts import File, Hardware, Include, Manager, Program, Spawn, TopicHardware
from vt_bridge_ros.system import controllers
from vt_bridge_ros.system.realtime import rehearsal_cores
from vt_bridge_ros.wire import rehearsal
from vt_bridge_ros.wire.topics import SLOW_JOINTS

REALSENSE_TOPIC_SUFFIX = "/color/image_raw"
# The highest real-time priority of Linux.
HIGHEST_PRIORITY = 99
# The priority of a Franka's control loop, as in config/controllers/franka.yaml.
FRANKA_LOOP_PRIORITY = 98
# The rate of the UR driver's io_and_status_controller in a rehearsal.
SIMULATED_UR_STATUS_RATE_HZ = 100
# The UR driver's launch argument for a robot's calibration file.
UR_CALIBRATION_ARGUMENT = "kinematics_params_file"
UR_STATE_BROADCASTERS = ["joint_state_broadcaster", "force_torque_sensor_broadcaster", "tcp_pose_broadcaster"]
# The controllers that ur_robot_driver keeps active while the robot's program is stopped.
UR_BROADCASTERS = [*UR_STATE_BROADCASTERS, "io_and_status_controller", "speed_scaling_state_broadcaster"]


def describe_hardware(profile: Profile, robot_ip: str) -> Hardware:
    """Return the drivers to start for a profile, or raise a UserError if it cannot be launched.

    In a rehearsal, `robot_ip` is the simulated robot's address, and nothing is started that reaches a device.
    """
    if profile.mocked:
        raise UserError("this profile is a simulation; start it with sim.launch.py, or give your robot's profile")
    if not profile.driver:
        raise UserError("the profile has no `driver`; extend fr3 or ur5e, or start your drivers and `vt-bridge up`")
    robot_ip = robot_ip.strip()
    if not robot_ip:
        raise UserError("robot_ip is empty; give the robot's address, or add `rehearsal` to the profile's `extends`")
    cameras = [_realsense(name, camera) for name, camera in profile.cameras.items() if camera.serial]
    serials = {camera["arguments"]["serial_no"] for camera in cameras}
    if len(serials) < len(cameras):
        raise UserError("two cameras have the same serial number; correct one")

    controller_name, parameters = controllers.controller_of(profile)
    hardware = Hardware(
        includes=[],
        managers=[],
        programs=[],
        controller=Spawn(names=[controller_name], parameters=parameters, active=False),
        highest_priority=HIGHEST_PRIORITY,
        cores=rehearsal_cores() if profile.rehearsed else [],
    )
    if profile.driver.kind == "franka":
        # In a lab's own controllers_yaml, the control loop may have the highest priority itself.
        if "controllers_yaml" not in profile.driver.arguments:
            hardware["highest_priority"] = FRANKA_LOOP_PRIORITY
        hardware["includes"].append(_franka(profile, profile.driver, robot_ip))
    elif profile.rehearsed:
        hardware["managers"].append(_simulated_ur(profile))
        hardware["programs"].append(_controller_stopper())
    else:
        hardware["includes"].append(_ur(profile, profile.driver, robot_ip))

    if controllers.launches_robotiq(profile):
        hardware["managers"].append(_robotiq(profile))
    if profile.rehearsed and profile.wrench.axes == "sensor":
        raise UserError("the simulated robot has only its own force sensor; rehearse without the external one")
    if profile.wrench.address:
        hardware["managers"].append(_force_sensor(profile))
    if not profile.rehearsed:
        hardware["includes"] += cameras
    return hardware


def _franka(profile: Profile, driver: Driver, robot_ip: str) -> Include:
    """Return franka_bringup's launch file, with our controllers' file unless the profile gives its own."""
    has_hand = profile.gripper.kind == "franka_hand" or profile.tool.link == FRANKA_HAND_LINK
    own_arguments = {"robot_type": profile.kinematics, "load_gripper": has_hand, "robot_ip": robot_ip}
    files = {}
    if "controllers_yaml" not in driver.arguments:
        files["controllers_yaml"] = controllers.franka_manager(profile)
    launch_file = File("franka_bringup", "launch/franka.launch.py")
    # Its joint_state_publisher republishes at 30 Hz, and would take a fifth of a core to read every sample.
    remappings = {"joint_state_publisher:franka/joint_states": SLOW_JOINTS.name}
    return Include(
        file=launch_file,
        arguments=_launch_arguments(driver, own_arguments),
        parameter_files=files,
        remappings=remappings,
    )


def _ur(profile: Profile, driver: Driver, robot_ip: str) -> Include:
    """Return ur_robot_driver's launch file, or raise a UserError if the profile names no calibration file."""
    own_arguments = {
        "ur_type": profile.kinematics,
        # The stock trajectory controller would claim the joints that the compliance controller needs.
        "activate_joint_controller": False,
        "headless_mode": driver.headless,
        "robot_ip": robot_ip,
    }
    arguments = {"launch_rviz": "false"} | _launch_arguments(driver, own_arguments)
    if not Path(arguments.get(UR_CALIBRATION_ARGUMENT, "")).is_file():
        raise UserError(
            f"driver.arguments.{UR_CALIBRATION_ARGUMENT} names no file, and without the robot's calibration "
            "its controller misplaces the tool by millimetres; extract it with ur_calibration, and give its full path"
        )
    rates = controllers.broadcast_rates(profile, UR_STATE_BROADCASTERS)
    return Include(file=File("ur_robot_driver", "launch/ur_control.launch.py"), arguments=arguments, parameters=rates)


def _launch_arguments(driver: Driver, own_arguments: Mapping[str, object]) -> dict[str, str]:
    """Join the profile's `driver.arguments` and our own, which they may not override, as launch arguments."""
    if clashes := sorted(own_arguments.keys() & driver.arguments.keys()):
        raise UserError(f"driver.arguments.{clashes[0]} follows from the profile or the command line; remove it")
    arguments = {**driver.arguments, **own_arguments}
    return {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in arguments.items()}


def _simulated_ur(profile: Profile) -> Manager:
    """Return a controller manager with the UR driver's URDF and controllers, on topic-based hardware.

    The driver's launch file is left out, since that connects to a robot.
    """
    model = str(profile.kinematics)
    # The simulated robot offers these services itself, since the topic-based hardware passes on only joint commands.
    services = {f"~/{name}": f"~/unused_{name}" for name in ("resend_robot_program", "zero_ftsensor")}
    parameters = controllers.broadcast_rates(profile, UR_STATE_BROADCASTERS)
    # The simulated robot needs CPU time, which is saved here on messages that nothing reads.
    parameters["io_and_status_controller"] = {"ros__parameters": {"update_rate": SIMULATED_UR_STATUS_RATE_HZ}}
    parameters["joint_state_broadcaster"]["ros__parameters"]["publish_dynamic_joint_states"] = False
    return Manager(
        namespace="",
        xacro=File("ur_robot_driver", "urdf/ur.urdf.xacro"),
        mappings={"name": model, "ur_type": model, "use_mock_hardware": "true"},
        simulated=TopicHardware(
            commands=rehearsal.ARM_COMMANDS.name,
            states=rehearsal.ARM_STATES.name,
            other_states=rehearsal.STATE_COMPONENT,
            unused_commands=[],
        ),
        stock_parameters=[
            File("ur_robot_driver", f"config/{model}_update_rate.yaml"),
            File("ur_robot_driver", "config/ur_controllers.yaml"),
        ],
        parameters=parameters,
        spawns=[Spawn(names=UR_BROADCASTERS, active=True, remappings=services)],
    )


def _controller_stopper() -> Program:
    """Return the UR driver's node that deactivates the controllers while the robot's program is stopped."""
    parameters = {"headless_mode": True, "joint_controller_active": False, "consistent_controllers": UR_BROADCASTERS}
    return Program(package="ur_robot_driver", executable="controller_stopper_node", parameters=parameters)


def _robotiq(profile: Profile) -> Manager:
    """Return a controller manager for a Robotiq 2F-85, in a namespace of its own.

    The gripper's launch file would start a second /controller_manager, with a controller that does not activate.
    """
    simulated = TopicHardware(
        commands=rehearsal.GRIPPER_COMMANDS.name,
        states=rehearsal.GRIPPER_STATES.name,
        other_states="",
        unused_commands=["set_gripper_max_effort"],
    )
    remappings = {"joint_states": str(profile.topics.gripper)}
    return Manager(
        namespace=controllers.ROBOTIQ_NAMESPACE,
        xacro=File("robotiq_description", "urdf/robotiq_2f_85_gripper.urdf.xacro"),
        mappings={"use_fake_hardware": "false", "com_port": profile.gripper.port or ""},
        simulated=simulated if profile.rehearsed else None,
        stock_parameters=[],
        parameters=controllers.shipped_file("robotiq"),
        spawns=[Spawn(names=list(controllers.ROBOTIQ_CONTROLLERS), active=False, remappings=remappings)],
    )


def _force_sensor(profile: Profile) -> Manager:
    """Return a controller manager for an ATI Axia, in a namespace of its own.

    The launch file of ros2_net_ft_driver would start a second /controller_manager.
    """
    parameters = controllers.shipped_file("net_ft")
    parameters["/**/wrench_broadcaster"]["ros__parameters"]["frame_id"] = profile.wrench.frame
    parameters["/**/controller_manager"]["ros__parameters"]["update_rate"] = profile.state_rate
    return Manager(
        namespace="/force_sensor",
        xacro=File("net_ft_description", "urdf/net_ft_sensor.urdf.xacro"),
        mappings={
            "ip_address": str(profile.wrench.address),
            "sensor_type": "ati_axia",
            "rdt_sampling_rate": str(profile.state_rate),
        },
        simulated=None,
        stock_parameters=[],
        parameters=parameters,
        spawns=[Spawn(names=["wrench_broadcaster"], active=True, remappings={"~/wrench": profile.topics.wrench})],
    )


def _realsense(name: str, camera: Camera) -> Include:
    """Return realsense2_camera's launch file, set up to publish colour images on the camera's topic."""
    namespace, _, node = camera.topic.removesuffix(REALSENSE_TOPIC_SUFFIX).rpartition("/")
    if not (camera.topic.endswith(REALSENSE_TOPIC_SUFFIX) and namespace):
        raise UserError(
            f"a RealSense publishes on /NAMESPACE/NAME{REALSENSE_TOPIC_SUFFIX}; correct cameras.{name}.topic"
        )
    arguments = {
        "camera_namespace": namespace.lstrip("/"),
        "camera_name": node,
        # Without the underscore, the serial is read as a number.
        "serial_no": f"_{camera.serial}",
        "rgb_camera.color_profile": camera.mode,
        # A D405 takes its colour images with its depth module.
        "depth_module.color_profile": camera.mode,
        "enable_depth": "false",
    }
    return Include(file=File("realsense2_camera", "launch/rs_launch.py"), arguments=arguments)
