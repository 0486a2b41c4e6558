"""The simulated FR3 and its hand behind the Franka Control Interface (FCI), on a loopback address.

FCI is libfranka's network protocol. This serves what franka_ros2 needs for torque control: version 10 of the arm's
protocol, which libfranka speaks from 0.18 on, and version 3 of the hand's. Commands come over TCP. States go out over
UDP, and torques come back that way.
"""

import ipaddress
import select
import socket
import struct
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import JointTorques, Pose, Wrench
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.sim import fci_messages as protocol
from vt_bridge_ros.sim.fci_messages import ArmCommand, HandCommand, MoveStatus, RobotMode
from vt_bridge_ros.sim.machines import Fr3
from vt_bridge_ros.sim.world import World

# A real robot ends control after 20 lost packets. This one shares its computer with the driver, so it waits longer.
REPLY_TIMEOUT_S = 0.25
# Under torque control, the TCP connection is polled once in this many cycles.
COMMAND_POLL_CYCLES = 10
MAX_COMMAND_BYTES = 4096
HAND_STROKE_M = 0.08
HAND_TEMPERATURE_C = 25


class Request(NamedTuple):
    """A command's header. The reply repeats it, and may come much later."""

    command: int
    # The client numbers its commands.
    number: int


class Server(ABC):
    """One of the robot's two TCP ports, with one client at a time, and the UDP socket that goes with it."""

    port: int
    version: int
    # Each message over TCP starts with its command, its number and its whole size.
    header_format: struct.Struct
    # A reply's body starts with a status.
    status_format: struct.Struct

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
        self._client_udp_address: tuple[str, int] | None = None
        self._buffer = b""

    @property
    def has_client(self) -> bool:
        return self._client is not None

    def serve(self, timeout: float = 0.0) -> None:
        """Wait up to `timeout` seconds for anything on TCP or UDP. Then accept a client, or answer its commands."""
        tcp = self._client or self._listener
        readable, _, _ = select.select([tcp, self._udp], [], [], timeout)
        if tcp not in readable:
            return
        if not self._client:
            self._client, _ = self._listener.accept()
            self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return
        try:
            self._read_commands(self._client)
        except (OSError, struct.error):
            self.disconnect()

    def disconnect(self) -> None:
        if self._client:
            self._client.close()
        self._client = None
        self._client_udp_address = None
        self._buffer = b""

    def close(self) -> None:
        self.disconnect()
        self._listener.close()
        self._udp.close()

    @abstractmethod
    def _handle(self, request: Request, payload: bytes) -> None:
        """Carry out any command but Connect."""

    def _reply(self, request: Request, status: int, payload: bytes = b"") -> None:
        body = self.status_format.pack(status) + payload
        header = self.header_format.pack(request.command, request.number, self.header_format.size + len(body))
        if self._client:
            with suppress(ConnectionError):
                self._client.sendall(header + body)

    def _send_datagram(self, state: bytes) -> None:
        if self._client_udp_address:
            self._udp.sendto(state, self._client_udp_address)

    def _read_commands(self, client: socket.socket) -> None:
        """Handle each complete command. Raise ConnectionError if the client has gone, or sends an impossible size."""
        data = client.recv(MAX_COMMAND_BYTES)
        if not data:
            raise ConnectionError
        self._buffer += data
        header_size = self.header_format.size
        while len(self._buffer) >= header_size:
            command, number, size = self.header_format.unpack_from(self._buffer)
            if not header_size <= size <= MAX_COMMAND_BYTES:
                raise ConnectionError
            if len(self._buffer) < size:
                return
            payload = self._buffer[header_size:size]
            self._buffer = self._buffer[size:]
            if command == protocol.CONNECT:
                self._connect(client, Request(command, number), payload)
            else:
                self._handle(Request(command, number), payload)

    def _connect(self, client: socket.socket, request: Request, payload: bytes) -> None:
        version, udp_port = protocol.CONNECT_REQUEST.unpack(payload)
        self._client_udp_address = (client.getpeername()[0], udp_port)
        status = protocol.SUCCESS if version == self.version else protocol.INCOMPATIBLE_VERSION
        self._reply(request, status, protocol.VERSION.pack(self.version))


class ArmServer(Server):
    """The arm's port. Each millisecond, call `receive_torque`, step the robot with it, and call `send_state`."""

    port = 1337
    version = 10
    header_format = struct.Struct("<III")
    status_format = struct.Struct("<B")

    def __init__(self, address: str, world: World, robot: Fr3, flange_to_tool: Pose) -> None:
        super().__init__(address)
        self._world = world
        self._robot = robot
        self._state = protocol.new_state(flange_to_tool)
        # The numbers of the last state that was sent, and of the last that the driver answered.
        self._last_sent = 0
        self._last_answered = 0
        # The Move command that torque control runs under, and its last torque.
        self._move: Request | None = None
        self._torque: JointTorques | None = None

    def receive_torque(self) -> JointTorques | None:
        """Return the driver's answer to the last state, or None outside torque control.

        It waits for that answer, so a busy computer only slows the physics.
        """
        deadline = time.monotonic() + REPLY_TIMEOUT_S
        self._read_torques()
        # Under torque control the driver sends few commands, and stops answering before the one that ends it.
        if self._torque is None or self._last_sent % COMMAND_POLL_CYCLES == 0:
            self.serve()
        while self._torque is not None and self._last_answered < self._last_sent:
            remaining = deadline - time.monotonic()
            if remaining <= 0:
                self._stop_with(protocol.COMMUNICATION_ERROR)
                break
            self.serve(remaining)
            self._read_torques()
        return self._torque

    def send_state(self, wrench: Wrench) -> None:
        """Send the arm's state. `wrench` is the reading of what the robot exerts, in tool axes."""
        world = self._world
        if self._robot.stopped and self._move is not None:
            self._stop_with(protocol.CARTESIAN_REFLEX)
        self._last_sent += 1
        wrench_in_base_axes = poses.rotate_wrench(world.pose[3:], wrench)
        state = self._state
        state["message_id"] = self._last_sent
        state["O_T_EE"] = protocol.pose_matrix(world.pose)
        state["q"] = world.angles
        state["dq"] = world.speeds
        state["tau_J"] = self._robot.torque
        state["tau_J_d"] = 0.0 if self._torque is None else self._torque
        state["K_F_ext_hat_K"] = wrench
        state["O_F_ext_hat_K"] = wrench_in_base_axes
        state["tau_ext_hat_filtered"] = world.jacobian.T @ wrench_in_base_axes
        state["modes"] = protocol.IDLE_MODES if self._move is None else protocol.TORQUE_MODES
        state["robot_mode"] = self._robot_mode()
        self._send_datagram(state.tobytes())

    def disconnect(self) -> None:
        super().disconnect()
        self._move = None
        self._torque = None

    def _robot_mode(self) -> RobotMode:
        if self._robot.stopped:
            return RobotMode.REFLEX
        if self._move is not None:
            return RobotMode.MOVE
        return RobotMode.IDLE

    def _handle(self, request: Request, payload: bytes) -> None:
        command = request.command
        is_idle = self._robot_mode() == RobotMode.IDLE
        if command == ArmCommand.GET_ROBOT_MODEL:
            self._reply(request, protocol.SUCCESS, protocol.robot_model().encode())
        elif command == ArmCommand.MOVE:
            if is_idle and protocol.MOVE_REQUEST.unpack_from(payload) == protocol.TORQUE_CONTROL:
                self._move = request
                self._reply(request, MoveStatus.STARTED)
            else:
                self._reply(request, MoveStatus.NOT_POSSIBLE)
        elif command == ArmCommand.STOP_MOVE:
            self._end_move(MoveStatus.PREEMPTED)
            self._reply(request, protocol.SUCCESS)
        elif command == ArmCommand.ERROR_RECOVERY and self._move is None:
            self._robot.stopped = False
            self._state["errors"] = False
            self._reply(request, protocol.SUCCESS)
        elif command == ArmCommand.SET_COLLISION_BEHAVIOR and is_idle:
            self._robot.wrench_thresholds, self._robot.torque_thresholds = protocol.read_thresholds(payload)
            self._reply(request, protocol.SUCCESS)
        else:
            self._reply(request, protocol.NOT_POSSIBLE)

    def _read_torques(self) -> None:
        """Read the datagrams that have arrived, up to the answer to the last state."""
        with suppress(BlockingIOError):
            while self._last_answered < self._last_sent:
                packet = self._udp.recv(MAX_COMMAND_BYTES)
                if len(packet) != protocol.TORQUE_PACKET.size:
                    continue
                self._last_answered, *torque, finished = protocol.TORQUE_PACKET.unpack(packet)
                if finished:
                    self._end_move(MoveStatus.FINISHED)
                elif self._move is not None:
                    self._torque = np.array(torque)

    def _stop_with(self, error_index: int) -> None:
        """Stop the robot in a reflex, and report one error as its reason."""
        self._robot.stop()
        errors = np.arange(protocol.ERROR_COUNT) == error_index
        self._state["errors"] = errors
        self._state["reflex_reason"] = errors
        self._end_move(MoveStatus.REFLEX)

    def _end_move(self, status: MoveStatus) -> None:
        if self._move is not None:
            self._reply(self._move, status)
        self._move = None
        self._torque = None


class HandServer(Server):
    """The hand's port. Call `update` about every 30 ms. A command is answered once the fingers have arrived."""

    port = 1338
    version = 3
    header_format = struct.Struct("<HII")
    status_format = struct.Struct("<H")

    def __init__(self, address: str, world: World) -> None:
        super().__init__(address)
        self._world = world
        self._last_sent = 0
        # The command that the fingers are carrying out.
        self._running: Request | None = None

    def update(self) -> None:
        """Handle new commands, answer one that is done, and send the hand's state."""
        self.serve()
        world = self._world
        if world.width == world.width_target:
            self._end_command(protocol.SUCCESS)
        self._last_sent += 1
        is_grasping = False
        self._send_datagram(
            protocol.HAND_STATE.pack(self._last_sent, world.width, HAND_STROKE_M, is_grasping, HAND_TEMPERATURE_C)
        )

    def _handle(self, request: Request, payload: bytes) -> None:
        self._end_command(protocol.HAND_ABORTED)
        if request.command in (HandCommand.MOVE, HandCommand.GRASP):
            (width,) = protocol.WIDTH.unpack_from(payload)
        elif request.command == HandCommand.HOMING:
            width = HAND_STROKE_M
        else:
            # Any other command stops the fingers where they are.
            width = self._world.width
        if 0 <= width <= HAND_STROKE_M:
            self._world.width_target = width
            self._running = request
        else:
            self._reply(request, protocol.HAND_FAILED)

    def _end_command(self, status: int) -> None:
        if self._running is not None:
            self._reply(self._running, status)
        self._running = None
