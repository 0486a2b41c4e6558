"""A mock robot on the wall clock, behind the real drivers' services and actions. It needs their message packages.

    python vendor_robot.py SIMULATED_PROFILE LOG

It logs each call as a line of JSON, and refuses those that the robot would refuse.
"""

import json
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import rclpy
from controller_manager_msgs import srv as manager
from controller_manager_msgs.msg import ControllerState
from rclpy.action import ActionServer
from rclpy.executors import SingleThreadedExecutor
from std_srvs.srv import Trigger

from vt_bridge_ros.nodes import services
from vt_bridge_ros.nodes.loop import Loop
from vt_bridge_ros.sim.simulator import Simulator
from vt_bridge_ros.system.controllers import CRISP, FZI
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.wire import messages
from vt_bridge_ros.wire.topics import SAFETY_MODE, SIMULATED_SAFETY_MODE, TRUTH, Topic

BROADCASTERS = ("joint_state_broadcaster", "franka_robot_state_broadcaster")


class VendorRobot:
    def __init__(self, profile, log):
        self.simulator, self.log, self.period = Simulator(profile), log, 1 / profile.state_rate
        self.robot, self.loop = self.simulator.robot, Loop("mock_hardware")
        self.franka = profile.kinematics == "fr3"
        self.controller = CRISP if self.franka else FZI
        self.states = dict.fromkeys(BROADCASTERS, "active") | {self.controller: "inactive"}
        self.hardware = "active"
        self.publishers = {
            topic: self.loop.publisher(
                Topic(topic.name, topic.kind.replace(SIMULATED_SAFETY_MODE, SAFETY_MODE), topic.delivery)
            )
            for topic in (*self.robot.published, TRUTH)
        }
        for topic, take in self.robot.heard.items():
            self.loop.subscribe(topic, lambda raw, take=take: self.states[self.controller] == "active" and take(raw))
        self.loop.serve(services.INJECT_FAULT, lambda _: self.halt())

        self.node = rclpy.create_node("controller_manager", context=self.loop.node.context)
        self.serve(manager.ListControllers, "/controller_manager/list_controllers", self.list_controllers)
        self.serve(manager.SwitchController, "/controller_manager/switch_controller", self.switch)
        self.serve(manager.ConfigureController, "/controller_manager/configure_controller", self.inactive)
        (self.add_franka if self.franka else self.add_ur)()

    def add_franka(self):
        from franka_msgs.action import ErrorRecovery, Grasp, Move
        from franka_msgs.srv import SetFullCollisionBehavior

        self.serve(SetFullCollisionBehavior, "/service_server/set_full_collision_behavior", self.inactive)
        self.serve(manager.SetHardwareComponentState, "/controller_manager/set_hardware_component_state", self.activate)
        self.act(ErrorRecovery, "/action_server/error_recovery", lambda _: setattr(self, "hardware", "recovered"))
        self.act(Move, "/franka_gripper/move", lambda goal: self.robot.goals.want(goal.width))
        self.act(Grasp, "/franka_gripper/grasp", lambda goal: self.robot.goals.want(goal.width))

    def add_ur(self):
        from control_msgs.action import ParallelGripperCommand

        self.serve(Trigger, "/dashboard_client/unlock_protective_stop", lambda *_: setattr(self, "hardware", "active"))
        self.serve(Trigger, "/dashboard_client/stop", lambda *_: None)
        self.serve(Trigger, "/io_and_status_controller/resend_robot_program", self.resend)
        self.act(
            ParallelGripperCommand,
            "/robotiq_gripper_controller/gripper_cmd",
            lambda goal: self.robot.goals.want(0.085 * (1 - goal.command.position[0] / 0.7929)),
        )

    def halt(self):
        self.robot.stop()
        self.hardware = "stopped"
        self.states |= dict.fromkeys(self.states if self.franka else [FZI], "inactive")

    def list_controllers(self, _, response):
        response.controller = [ControllerState(name=name, state=state) for name, state in self.states.items()]

    def switch(self, request, _):
        if request.activate_controllers and self.hardware != "active":
            return False
        self.states |= dict.fromkeys(request.activate_controllers, "active")
        self.states |= dict.fromkeys(request.deactivate_controllers, "inactive")
        if self.states[self.controller] == "active":
            self.robot.recover()
        return True

    def inactive(self, *_):
        return self.states[self.controller] == "inactive"

    def activate(self, request, _):
        if (self.hardware, request.name, request.target_state.id) == ("recovered", "FrankaHardwareInterface", 3):
            self.hardware = "active"
        return self.hardware == "active"

    def resend(self, *_):
        if self.hardware == "active":
            self.states[FZI] = "active"
            self.robot.restart()
        return self.hardware == "active"

    def serve(self, kind, name, action):
        def reply(request, response):
            done = action(request, response) is not False
            for field in {"ok", "success"} & set(response.get_fields_and_field_types()):
                setattr(response, field, done)
            if kind is not manager.ListControllers:
                self.note(name, request)
            return response

        self.node.create_service(kind, name, reply)

    def act(self, kind, name, action):
        def execute(handle):
            action(handle.request)
            self.note(name, handle.request)
            handle.succeed()
            return kind.Result()

        ActionServer(self.node, kind, name, execute)

    def note(self, name, request):
        with self.log.open("a") as log:
            print(json.dumps([name.rpartition("/")[2], str(request)]), file=log)

    def run(self):
        executor = SingleThreadedExecutor(context=self.node.context)
        executor.add_node(self.node)
        threading.Thread(target=executor.spin, daemon=True).start()
        due = time.monotonic()
        while True:
            self.loop.spin_once(due - time.monotonic())
            if time.monotonic() >= due:
                # On a busy computer the physics slows down, and the stamps keep to the wall clock.
                due = max(due + self.period, time.monotonic())
                self.robot.clock_offset = time.time_ns() - self.simulator.world.time - round(1e9 * self.period)
                for topic, raw in self.simulator.advance():
                    self.publishers[topic].publish(raw)
                self.publishers[TRUTH].publish(messages.write_truth(self.simulator.truth(False)))


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        VendorRobot(load_profile(sys.argv[1]), Path(sys.argv[2])).run()
    os._exit(0)
