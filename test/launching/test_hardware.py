"""What the launch files would start, which needs no launch package to check."""

import pytest
from support.profiles import changed, lab_profile

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.launching.hardware import describe_hardware
from vt_bridge_ros.system.profiles import load_profile


def test_the_fr3_gets_its_hand_two_cameras_and_the_profiles_stiffness(tmp_path):
    hardware = describe_hardware(load_profile(lab_profile(tmp_path, "fr3", "controller: {stiffness: 700}")), "host")
    robot, scene, wrist = (include["arguments"] for include in hardware["includes"])
    assert robot == {"robot_type": "fr3", "load_gripper": "true", "robot_ip": "host"}
    assert scene["serial_no"] == "_012345678901"
    assert wrist["camera_name"] == "wrist"
    assert wrist["depth_module.color_profile"] == wrist["rgb_camera.color_profile"]
    parameters = hardware["controller"]["parameters"]
    # ROS refuses a whole number for a parameter that is a double.
    assert repr(parameters["task"]["k_pos_z"]) == "700.0"
    assert parameters["end_effector_frame"] == "fr3_hand_tcp"


@pytest.mark.parametrize("part", ["no_hand", "robotiq_2f85"])
def test_an_fr3_without_its_hand_is_controlled_at_the_flange(tmp_path, part):
    lab_profile(tmp_path, "fr3")
    (tmp_path / "bare.yaml").write_text(f"extends: [lab.yaml, {part}]")
    hardware = describe_hardware(load_profile(str(tmp_path / "bare.yaml")), "host")
    assert hardware["includes"][0]["arguments"]["load_gripper"] == "false"
    assert hardware["controller"]["parameters"]["end_effector_frame"] == "fr3_link8"


def test_the_ur5e_starts_no_trajectory_controller_and_passes_on_its_calibration(tmp_path):
    hardware = describe_hardware(load_profile(lab_profile(tmp_path, "ur5e")), "host")
    expected = {
        "ur_type": "ur5e",
        "activate_joint_controller": "false",
        "kinematics_params_file": str(tmp_path / "my arm.yaml"),
    }
    assert hardware["includes"][0]["arguments"].items() >= expected.items()
    parameters = hardware["controller"]["parameters"]
    assert parameters["robot_base_link"] == "base_link"
    assert parameters["joints"][0] == "shoulder_pan_joint"


def test_a_ur5e_without_its_calibration_does_not_start(tmp_path):
    profile = load_profile(lab_profile(tmp_path, "ur5e"))
    (tmp_path / "my arm.yaml").unlink()
    with pytest.raises(UserError, match="ur_calibration"):
        describe_hardware(profile, "host")


def test_a_gripper_gets_a_controller_manager_in_a_namespace(tmp_path):
    lab_profile(tmp_path, "ur5e")
    (tmp_path / "grip.yaml").write_text("extends: [lab.yaml, robotiq_2f85]\ngripper: {port: /dev/ttyUSB3}")
    (manager,) = describe_hardware(load_profile(str(tmp_path / "grip.yaml")), "host")["managers"]
    assert manager["namespace"] == "/robotiq"
    assert manager["mappings"]["com_port"] == "/dev/ttyUSB3"
    assert not manager["spawns"][0]["active"]


@pytest.mark.parametrize(("robot", "addresses", "manager_count"), [("fr3", ["127.0.0.215"], 1), ("ur5e", [], 2)])
def test_a_rehearsal_starts_nothing_that_reaches_a_device(tmp_path, robot, addresses, manager_count):
    lab_profile(tmp_path, robot)
    (tmp_path / "dry.yaml").write_text("extends: [lab.yaml, robotiq_2f85, rehearsal]")
    hardware = describe_hardware(load_profile(str(tmp_path / "dry.yaml")), "127.0.0.215")
    assert [include["arguments"]["robot_ip"] for include in hardware["includes"]] == addresses
    assert len(hardware["managers"]) == manager_count
    assert all(manager["simulated"] for manager in hardware["managers"])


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
