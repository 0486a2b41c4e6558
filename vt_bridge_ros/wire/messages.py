"""Serialising the messages in msg/ from the classes of `core`, and back.

`encode` takes a message's fields by position, so each writer lists them in the order of the .msg file.
"""

import numpy as np

from vt_bridge_ros.core.messages import Command, GuardStatus, State, TrialState, Truth
from vt_bridge_ros.core.policy.adapter import Correction
from vt_bridge_ros.core.policy.chunk import Chunk, ChunkRequest, Progress
from vt_bridge_ros.wire import samples
from vt_bridge_ros.wire.cdr import decode, encode, make_header, make_time, read_time
from vt_bridge_ros.wire.topics import CHUNK, CORRECTION, REQUEST, STATUS, TRIAL, TRUTH


def write_request(request: ChunkRequest) -> bytes:
    return encode(
        REQUEST.kind,
        make_header(request.stamp),
        request.episode,
        request.instruction,
        request.first,
        request.progress.done,
        request.progress.left,
        request.progress.delay,
    )


def read_request(raw: bytes) -> ChunkRequest:
    message = decode(REQUEST.kind, raw)
    return ChunkRequest(
        stamp=read_time(message.header.stamp),
        episode=message.episode,
        instruction=message.instruction,
        first=message.first,
        progress=Progress(message.done, message.left, message.delay),
    )


def write_chunk(chunk: Chunk) -> bytes:
    return encode(
        CHUNK.kind,
        make_header(chunk.stamp, chunk.frame),
        chunk.episode,
        chunk.action_space,
        list(chunk.names),
        chunk.step,
        chunk.values,
        chunk.fault,
    )


def read_chunk(raw: bytes) -> Chunk:
    message = decode(CHUNK.kind, raw)
    return Chunk(
        stamp=read_time(message.header.stamp),
        episode=message.episode,
        frame=message.header.frame_id,
        step=message.step,
        values=message.values,
        action_space=message.action_space,
        names=tuple(message.names),
        fault=message.fault,
    )


def write_command(command: Command, frame: str) -> bytes:
    assert command.gripper is not None
    return samples.write_command(command.stamp, frame, command.episode, command.target, command.gripper, command.fault)


def read_command(raw: bytes) -> Command:
    return Command(*samples.read_command(raw))


def write_correction(correction: Correction, frame: str) -> bytes:
    return encode(
        CORRECTION.kind,
        make_header(correction.stamp, frame),
        correction.episode,
        make_time(correction.chunk),
        correction.index,
        correction.nominal,
        correction.residual,
        correction.predicted,
        correction.window.astype(np.float32).ravel(),
    )


def read_correction(raw: bytes) -> Correction:
    message = decode(CORRECTION.kind, raw)
    return Correction(
        stamp=read_time(message.header.stamp),
        episode=message.episode,
        chunk=read_time(message.chunk),
        index=message.index,
        nominal=message.nominal,
        residual=message.residual,
        predicted=message.predicted,
        window=message.force_window.reshape(-1, len(message.residual)),
    )


def write_status(status: GuardStatus, stamp: int) -> bytes:
    return encode(
        STATUS.kind,
        make_header(stamp),
        status.state.value,
        status.reason,
        status.episode,
        status.method,
        status.instruction,
        make_time(status.start),
        status.bias,
        status.shadow,
        status.reduced,
        status.halted,
    )


def read_status(raw: bytes) -> GuardStatus:
    message = decode(STATUS.kind, raw)
    return GuardStatus(
        state=State(message.state),
        reason=message.reason,
        episode=message.episode,
        method=message.method,
        instruction=message.instruction,
        start=read_time(message.start),
        bias=message.bias,
        shadow=message.shadow,
        reduced=message.reduced,
        halted=message.halted,
    )


def write_trial(trial: TrialState) -> bytes:
    return encode(
        TRIAL.kind,
        make_header(trial.stamp),
        trial.task,
        trial.instruction,
        trial.seed,
        make_time(trial.start),
        make_time(trial.loose),
        make_time(trial.strict),
        trial.aim_error,
        trial.operator_done,
        trial.scripted,
    )


def read_trial(raw: bytes) -> TrialState:
    message = decode(TRIAL.kind, raw)
    return TrialState(
        stamp=read_time(message.header.stamp),
        task=message.task,
        instruction=message.instruction,
        seed=message.seed,
        start=read_time(message.start),
        loose=read_time(message.loose),
        strict=read_time(message.strict),
        aim_error=message.aim_error,
        operator_done=message.operator_done,
        scripted=message.scripted,
    )


def write_truth(truth: Truth) -> bytes:
    header = make_header(truth.time)
    return encode(TRUTH.kind, header, truth.position, truth.speed, truth.force, truth.accepted, truth.tripped)


def read_truth(raw: bytes) -> Truth:
    message = decode(TRUTH.kind, raw)
    return Truth(
        time=read_time(message.header.stamp),
        position=message.position,
        speed=message.speed,
        force=message.force,
        accepted=message.accepted,
        tripped=message.tripped,
    )
