"""Our own messages, to and from the dataclasses of `core`."""

import numpy as np

from vt_bridge_ros.core.messages import Command, GuardStatus, State, TrialState, Truth
from vt_bridge_ros.core.policy.adapter import Correction
from vt_bridge_ros.core.policy.chunk import Chunk, ChunkRequest, Progress
from vt_bridge_ros.wire import samples
from vt_bridge_ros.wire.cdr import decode, encode, make_header, make_time, read_time
from vt_bridge_ros.wire.topics import CHUNK, CORRECTION, REQUEST, STATUS, TRIAL, TRUTH


def write_request(request: ChunkRequest) -> bytes:
    header = make_header(request.stamp)
    return encode(REQUEST.kind, header, request.episode, request.instruction, request.first, *request.progress)


def read_request(raw: bytes) -> ChunkRequest:
    m = decode(REQUEST.kind, raw)
    return ChunkRequest(read_time(m.header.stamp), m.episode, m.instruction, m.first, Progress(m.done, m.left, m.delay))


def write_chunk(c: Chunk) -> bytes:
    header = make_header(c.stamp, c.frame)
    return encode(CHUNK.kind, header, c.episode, c.action_space, list(c.names), c.step, c.values, c.fault)


def read_chunk(raw: bytes) -> Chunk:
    m = decode(CHUNK.kind, raw)
    stamp, frame = read_time(m.header.stamp), m.header.frame_id
    return Chunk(stamp, m.episode, frame, m.step, m.values, m.action_space, tuple(m.names), m.fault)


def write_command(c: Command, frame: str) -> bytes:
    assert c.gripper is not None
    return samples.write_command(c.stamp, frame, c.episode, c.target, c.gripper, c.fault)


def read_command(raw: bytes) -> Command:
    return Command(*samples.read_command(raw))


def write_correction(c: Correction, frame: str) -> bytes:
    header, window = make_header(c.stamp, frame), c.window.astype(np.float32).ravel()
    return encode(
        CORRECTION.kind, header, c.episode, make_time(c.chunk), c.index, c.nominal, c.residual, c.predicted, window
    )


def read_correction(raw: bytes) -> Correction:
    m = decode(CORRECTION.kind, raw)
    stamp, window = read_time(m.header.stamp), m.force_window.reshape(-1, len(m.residual))
    return Correction(stamp, m.episode, read_time(m.chunk), m.index, m.nominal, m.residual, m.predicted, window)


def write_status(s: GuardStatus, stamp: int) -> bytes:
    episode = (s.episode, s.method, s.instruction, make_time(s.start), s.bias, s.shadow, s.reduced)
    return encode(STATUS.kind, make_header(stamp), s.state.value, s.reason, *episode, s.halted)


def read_status(raw: bytes) -> GuardStatus:
    m = decode(STATUS.kind, raw)
    episode = (m.episode, m.method, m.instruction, read_time(m.start), m.bias, m.shadow, m.reduced)
    return GuardStatus(State(m.state), m.reason, *episode, m.halted)


def write_trial(t: TrialState) -> bytes:
    times = map(make_time, (t.start, t.loose, t.strict))
    operator = t.operator_done, t.scripted
    return encode(TRIAL.kind, make_header(t.stamp), t.task, t.instruction, t.seed, *times, t.aim_error, *operator)


def read_trial(raw: bytes) -> TrialState:
    m = decode(TRIAL.kind, raw)
    start, loose, strict = map(read_time, (m.start, m.loose, m.strict))
    stamp = read_time(m.header.stamp)
    operator = m.operator_done, m.scripted
    return TrialState(stamp, m.task, m.instruction, m.seed, start, loose, strict, m.aim_error, *operator)


def write_truth(t: Truth) -> bytes:
    return encode(TRUTH.kind, make_header(t.time), *t[1:])


def read_truth(raw: bytes) -> Truth:
    m = decode(TRUTH.kind, raw)
    return Truth(read_time(m.header.stamp), m.position, m.speed, m.force, m.accepted, m.tripped)
