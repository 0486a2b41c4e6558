"""The simulated FR3 and its hand behind libfranka's network protocol, on a loopback address.

It serves what franka_ros2 needs for torque control: version 10 of the arm's protocol, which libfranka speaks from
0.18 on, and version 3 of the hand's. Commands come over TCP. States go out over UDP, and torques come back that way.
"""

import ipaddress
import select
import socket
import struct
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from enum import IntEnum

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.sim import fci_messages as wire
from vt_bridge_ros.sim.fci_messages import ArmCommand, HandCommand, MoveStatus, RobotMode
from vt_bridge_ros.sim.machines import Fr3
from vt_bridge_ros.sim.world import World

# A real robot ends control after 20 lost packets. This one shares its computer with the driver, so it waits longer.
REPLY_TIMEOUT_S = 0.25
COMMAND_INTERVAL = 10
HAND_STROKE_M = 0.08
LARGEST_COMMAND_BYTES = 4096


class Service(ABC):
    """One of the robot's two TCP ports, with one client at a time."""

    port: int
    version: int
    header: struct.Struct
    status: struct.Struct

    def __init__(self, address: str) -> None:
        if not ipaddress.ip_address(address).is_loopback:
            raise UserError(f"{address} is not a loopback address, and the simulated robot listens on no other")
        try:
            self._listener = socket.create_server((address, self.port))
        except OSError:
            raise UserError(f"port {self.port} of {address} is taken; stop the program that listens there") from None
        self._udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._udp.bind((address, 0))
        self._udp.setblocking(False)
        self._client: socket.socket | None = None
        self._peer: tuple[str, int] | None = None
        self._received = b""

    @property
    def has_client(self) -> bool:
        return self._client is not None

    def serve(self, timeout: float = 0.0) -> None:
        """Wait for anything to arrive, and answer the commands that have."""
        stream = self._client or self._listener
        if stream not in select.select([stream, self._udp], [], [], timeout)[0]:
            return
        if not self._client:
            self._client = self._listener.accept()[0]
            self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return
        try:
            self._read(self._client)
        except (OSError, struct.error):
            self.disconnect()

    def disconnect(self) -> None:
        if self._client:
            self._client.close()
        self._client, self._peer, self._received = None, None, b""

    def close(self) -> None:
        self.disconnect()
        self._listener.close()
        self._udp.close()

    @abstractmethod
    def _obey(self, command: int, number: int, payload: bytes) -> None: ...

    def _reply(self, command: IntEnum | int, number: int, status: int, payload: bytes = b"") -> None:
        body = self.status.pack(status) + payload
        if self._client:
            with suppress(ConnectionError):
                self._client.sendall(self.header.pack(command, number, self.header.size + len(body)) + body)

    def _send_state(self, state: bytes) -> None:
        if self._peer:
            self._udp.sendto(state, self._peer)

    def _read(self, client: socket.socket) -> None:
        if not (data := client.recv(LARGEST_COMMAND_BYTES)):
            raise ConnectionError
        self._received += data
        while len(self._received) >= self.header.size:
            command, number, size = self.header.unpack_from(self._received)
            if not self.header.size <= size <= LARGEST_COMMAND_BYTES:
                raise ConnectionError
            if len(self._received) < size:
                return
            payload, self._received = self._received[self.header.size : size], self._received[size:]
            if command != wire.CONNECT:
                self._obey(command, number, payload)
                continue
            version, udp_port = wire.CONNECT_REQUEST.unpack(payload)
            self._peer = client.getpeername()[0], udp_port
            self._reply(command, number, int(version != self.version), wire.VERSION.pack(self.version))


class ArmService(Service):
    """Each millisecond, call `torque`, step the robot with it, and call `send_state`."""

    port, version = 1337, 10
    header, status = struct.Struct("<III"), struct.Struct("<B")

    def __init__(self, address: str, world: World, robot: Fr3, flange_to_tool: Array) -> None:
        super().__init__(address)
        self._world, self._robot = world, robot
        self._state = wire.new_state(flange_to_tool)
        self._sent = self._answered = 0
        # The number of the Move command that torque control runs under, and its last torque.
        self._motion: int | None = None
        self._torque: Array | None = None

    def torque(self) -> Array | None:
        """The driver's answer to the last state. The physics waits for it, so a busy computer only slows it."""
        deadline = time.monotonic() + REPLY_TIMEOUT_S
        self._take_torques()
        # Under torque control the driver sends few commands, and stops answering before the one that ends it.
        if self._torque is None or not self._sent % COMMAND_INTERVAL:
            self.serve()
        while self._torque is not None and self._answered < self._sent:
            if (left := deadline - time.monotonic()) <= 0:
                self._stop_with(wire.COMMUNICATION_ERROR)
                break
            self.serve(left)
            self._take_torques()
        return self._torque

    def send_state(self, wrench: Array) -> None:
        """`wrench` is the sensed one, by the robot and in tool axes."""
        world, robot, state = self._world, self._robot, self._state
        if robot.stopped and self._motion is not None:
            self._stop_with(wire.CARTESIAN_REFLEX)
        controlled = self._motion is not None
        self._sent += 1
        state["message_id"] = self._sent
        state["O_T_EE"], state["q"], state["dq"] = wire.matrix(world.pose), world.angles, world.speeds
        state["tau_J"], state["tau_J_d"] = robot.torque, 0.0 if self._torque is None else self._torque
        state["K_F_ext_hat_K"] = wrench
        state["O_F_ext_hat_K"] = in_base = poses.turn_wrench(world.pose[3:], wrench)
        state["tau_ext_hat_filtered"] = world.jacobian.T @ in_base
        state["modes"] = wire.TORQUE_MODES if controlled else wire.IDLE_MODES
        state["robot_mode"] = RobotMode.REFLEX if robot.stopped else RobotMode.MOVE if controlled else RobotMode.IDLE
        self._send_state(state.tobytes())

    def disconnect(self) -> None:
        super().disconnect()
        self._motion = self._torque = None

    def _obey(self, command: int, number: int, payload: bytes) -> None:
        idle = self._motion is None and not self._robot.stopped
        if command == ArmCommand.GET_ROBOT_MODEL:
            self._reply(command, number, wire.SUCCESS, wire.robot_model().encode())
        elif command == ArmCommand.MOVE and idle and wire.MOVE_REQUEST.unpack_from(payload) == wire.TORQUE_CONTROL:
            self._motion = number
            self._reply(command, number, MoveStatus.STARTED)
        elif command == ArmCommand.MOVE:
            self._reply(command, number, MoveStatus.NOT_POSSIBLE)
        elif command == ArmCommand.STOP_MOVE:
            self._end_motion(MoveStatus.PREEMPTED)
            self._reply(command, number, wire.SUCCESS)
        elif command == ArmCommand.ERROR_RECOVERY and self._motion is None:
            self._robot.stopped, self._state["errors"] = False, False
            self._reply(command, number, wire.SUCCESS)
        elif command == ArmCommand.SET_COLLISION_BEHAVIOR and idle:
            self._robot.wrench_thresholds, self._robot.torque_thresholds = wire.read_thresholds(payload)
            self._reply(command, number, wire.SUCCESS)
        else:
            self._reply(command, number, wire.NOT_POSSIBLE)

    def _take_torques(self) -> None:
        with suppress(BlockingIOError):
            while self._answered < self._sent:
                if len(packet := self._udp.recv(LARGEST_COMMAND_BYTES)) != wire.TORQUE_PACKET.size:
                    continue
                self._answered, *torque, finished = wire.TORQUE_PACKET.unpack(packet)
                if finished:
                    self._end_motion(MoveStatus.FINISHED)
                elif self._motion is not None:
                    self._torque = np.array(torque)

    def _stop_with(self, error: int) -> None:
        self._robot.stop()
        self._state["errors"] = self._state["reflex_reason"] = np.arange(wire.ERROR_COUNT) == error
        self._end_motion(MoveStatus.REFLEX)

    def _end_motion(self, status: MoveStatus) -> None:
        if self._motion is not None:
            self._reply(ArmCommand.MOVE, self._motion, status)
        self._motion = self._torque = None


class HandService(Service):
    """Call `update` about every 30 ms. A command is answered once the fingers have arrived."""

    port, version = 1338, 3
    header, status = struct.Struct("<HII"), struct.Struct("<H")

    def __init__(self, address: str, world: World) -> None:
        super().__init__(address)
        self._world, self._sent = world, 0
        self._moving: tuple[int, int] | None = None

    def update(self) -> None:
        self.serve()
        world = self._world
        if self._moving and world.width == world.width_target:
            self._reply(*self._moving, wire.SUCCESS)
            self._moving = None
        self._sent += 1
        self._send_state(wire.HAND_STATE.pack(self._sent, world.width, HAND_STROKE_M, False, 25))

    def _obey(self, command: int, number: int, payload: bytes) -> None:
        world = self._world
        if self._moving:
            self._reply(*self._moving, wire.HAND_ABORTED)
            self._moving = None
        if command in (HandCommand.MOVE, HandCommand.GRASP):
            (width,) = wire.WIDTH.unpack_from(payload)
        else:
            width = HAND_STROKE_M if command == HandCommand.HOMING else world.width
        if 0 <= width <= HAND_STROKE_M:
            world.width_target, self._moving = width, (command, number)
        else:
            self._reply(command, number, wire.HAND_FAILED)
