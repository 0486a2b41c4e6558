"""What the launch files would start, which needs no launch package to check."""

import pytest
from support.profiles import changed, lab_profile

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.launching.hardware import describe_hardware
from vt_bridge_ros.system.profiles import load_profile


def test_the_fr3_gets_its_hand_two_cameras_and_the_profiles_stiffness(tmp_path):
    hardware = describe_hardware(load_profile(lab_profile(tmp_path, "fr3", "controller: {stiffness: 700}")), "host")
    robot, scene, wrist = hardware.includes
    assert robot == (
        "franka_bringup",
        "franka.launch.py",
        {"robot_type": "fr3", "load_gripper": "true", "robot_ip": "host"},
    )
    assert (scene.arguments["serial_no"], wrist.arguments["camera_name"]) == ("_012345678901", "wrist")
    # ROS refuses a whole number for a parameter that is a double.
    assert repr(hardware.parameters["task"]["k_pos_z"]) == "700.0"
    assert hardware.parameters["end_effector_frame"] == "fr3_hand_tcp"


def test_the_ur5e_starts_no_trajectory_controller_and_passes_on_its_calibration(tmp_path):
    profile = load_profile(lab_profile(tmp_path, "ur5e", "driver: {arguments: {kinematics_params_file: /my arm.yaml}}"))
    hardware = describe_hardware(profile, "host")
    expected = {"ur_type": "ur5e", "activate_joint_controller": "false", "kinematics_params_file": "/my arm.yaml"}
    assert hardware.includes[0].arguments.items() >= expected.items()
    assert (hardware.parameters["robot_base_link"], hardware.parameters["joints"][0]) == (
        "base_link",
        "shoulder_pan_joint",
    )


@pytest.mark.parametrize(
    ("change", "address", "message"),
    [
        ({}, " ", "robot_ip is empty"),
        ({"sim": {"task": "pump"}}, "host", "is a simulation"),
        ({"driver": {"arguments": {"robot_ip": "other"}}}, "host", "driver.arguments.robot_ip"),
        ({"cameras": {"wrist": {"topic": "/image", "serial": "1"}}}, "host", "correct cameras.wrist.topic"),
        ({"cameras": {"top": {"topic": "/a/b/color/image_raw", "serial": "012345678901"}}}, "host", "same serial"),
    ],
)
def test_a_mistake_starts_nothing(tmp_path, change, address, message):
    with pytest.raises(UserError, match=message):
        describe_hardware(changed(load_profile(lab_profile(tmp_path, "fr3")), **change), address)
