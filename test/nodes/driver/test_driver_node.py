"""The driver node, and its calls to a driver, over real DDS."""

import threading
from contextlib import closing, contextmanager

import pytest
import rclpy
from rclpy.executors import SingleThreadedExecutor
from std_srvs.srv import Trigger
from support.profiles import lab_profile
from support.vendor_robot import VendorRobot

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.nodes.driver import node as driver
from vt_bridge_ros.nodes.driver.vendor import RefusalError, Vendor
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.system.isolation import new_simulation
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.wire import drivers
from vt_bridge_ros.wire.topics import GRIPPER_TARGET, RobotTopics


@contextmanager
def repeating(step):
    """Call `step` over and over in a thread, for the duration of the block."""
    done = threading.Event()

    def repeat():
        while not done.is_set():
            step()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@pytest.fixture
def client(tmp_path):
    with new_simulation(), Client(load_profile(lab_profile(tmp_path, "fr3"))) as client:
        yield client


def test_the_node_starts_the_controller_grips_reports_a_reflex_and_recovers(client, monkeypatch):
    robot = VendorRobot(client.profile)
    topics = RobotTopics(client.profile)
    monkeypatch.setattr(driver, "Vendor", lambda *_: robot)
    node = driver.DriverNode(client.profile, [])
    measured_widths = client.loop.publisher(topics.gripper)
    target_widths = client.loop.publisher(GRIPPER_TARGET)

    def reports_problem(words):
        return client.wait_until(
            30, lambda: client.node_is_running("driver") and words in client.health["driver"].problem
        )

    def has_goal():
        measured_widths.publish(drivers.write_width(client.loop.now(), 0.08))
        target_widths.publish(drivers.write_width(client.loop.now(), 0.02))
        return robot.goals

    with closing(node.loop), repeating(node.spin_once):
        assert client.wait_until(30, lambda: robot.states[robot.controller] == "active")
        assert client.wait_until(30, has_goal)
        assert robot.goals[0].name == "move"
        assert robot.goals[0].fields.width == 0.02
        robot.halt('command not possible in the current mode ("Reflex")')
        assert reports_problem("stopped with a reflex")
        client.call(services.RECOVER)
        assert robot.states[robot.controller] == "active"
        assert not robot.leapt
        robot.halt("libfranka: TCP connection got interrupted.", recoverable=False)
        assert reports_problem("lost its link")
        with pytest.raises(UserError, match="lost its link"):
            client.call(services.RECOVER)


def test_calls_reach_a_server_and_say_why_they_failed(client):
    context = client.loop.node.context
    server = rclpy.create_node("dashboard", context=context)
    executor = SingleThreadedExecutor(context=context)
    server.declare_parameter("gain", 0.5)
    server.create_service(Trigger, "/play", lambda *_: Trigger.Response(success=True, message="playing"))
    server.create_service(Trigger, "/unlock", lambda *_: Trigger.Response(success=False, message="too early"))
    executor.add_node(server)
    with repeating(lambda: executor.spin_once(0.02)), closing(Vendor(context, "calls")) as vendor:
        assert vendor.call("/play", "std_srvs/Trigger").message == "playing"
        with pytest.raises(RefusalError, match=r"/unlock failed \(too early\)"):
            vendor.call("/unlock", "std_srvs/Trigger")
        assert vendor.parameters("dashboard", ["gain", "missing"]) == {"gain": 0.5}
    with closing(Vendor(context, "hasty", timeout_s=0.1)) as vendor, pytest.raises(UserError, match="does not answer"):
        vendor.call("/nobody", "std_srvs/Trigger")
    executor.shutdown()
    server.destroy_node()
