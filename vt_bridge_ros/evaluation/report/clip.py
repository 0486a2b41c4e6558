"""The report's video: one trial of each method side by side, as the first camera saw it."""

import io
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.data.bags.folders import dispatch_messages
from vt_bridge_ros.evaluation.report.plots import MAX_COLUMNS
from vt_bridge_ros.evaluation.report.results import Rollout
from vt_bridge_ros.wire import images
from vt_bridge_ros.wire.topics import RobotTopics

IMAGE_SIDE_PX = 288
CAPTION_HEIGHT_PX = 26
COLUMN_GAP_PX = 6
FRAME_INTERVAL_S = 0.1
# The last frame, which shows the outcomes, stays this long before the clip repeats.
LAST_FRAME_MS = 1500
# A longer trial is shown faster.
MAX_FRAMES = 200


def frame_times(duration_s: float, max_frames: int) -> Array:
    """Return the times of a video's frames, s: `FRAME_INTERVAL_S` apart, or more if there would be too many."""
    return np.linspace(0, duration_s, min(round(duration_s / FRAME_INTERVAL_S) + 1, max_frames))


def side_by_side(rollouts: Sequence[Rollout], profile: Profile) -> bytes:
    """Return an animated WebP of the rollouts in a grid. One that ends early keeps its last image."""
    times = frame_times(max(rollout.time[-1] for rollout in rollouts), MAX_FRAMES)
    cell_width = IMAGE_SIDE_PX + COLUMN_GAP_PX
    cell_height = IMAGE_SIDE_PX + CAPTION_HEIGHT_PX
    width = min(len(rollouts), MAX_COLUMNS) * cell_width - COLUMN_GAP_PX
    height = math.ceil(len(rollouts) / MAX_COLUMNS) * cell_height
    frames = [Image.new("RGB", (width, height), "white") for _ in times]
    for index, rollout in enumerate(rollouts):
        row, column = divmod(index, MAX_COLUMNS)
        left = column * cell_width
        top = row * cell_height
        own_times = np.minimum(times, rollout.time[-1])
        for frame, time, image in zip(frames, own_times, _camera_images(rollout, own_times, profile), strict=True):
            frame.paste(image, (left, top + CAPTION_HEIGHT_PX))
            ImageDraw.Draw(frame).text((left, top + 4), _caption(rollout, time), "black", font_size=16)
    durations_ms = [round(1000 * FRAME_INTERVAL_S)] * (len(frames) - 1) + [LAST_FRAME_MS]
    clip = io.BytesIO()
    frames[0].save(clip, "WEBP", save_all=True, append_images=frames[1:], duration=durations_ms, quality=70, method=1)
    return clip.getvalue()


def _caption(rollout: Rollout, time: float) -> str:
    """Name the method, the time and the force. Once the trial is over, its outcome replaces the force."""
    force = np.interp(time, rollout.time, rollout.force)
    state = rollout.labels.outcome if time == rollout.time[-1] else f"{force:.0f} N"
    return f"{rollout.labels.method}   {time:.1f} s   {state}"


def _camera_images(rollout: Rollout, times: Array, profile: Profile) -> list[Image.Image]:
    """Return the first camera's first image at or after each time. Past its last image, that one is repeated."""
    size = (IMAGE_SIDE_PX, IMAGE_SIDE_PX)
    chosen: list[Image.Image] = []

    def on_image(raw: bytes, received: int) -> None:
        stamp, image = images.read_image(raw, received)
        times_passed = int(times.searchsorted((stamp - rollout.start) / SECOND, "right"))
        if times_passed > len(chosen):
            chosen.extend([ImageOps.pad(image, size, color="white")] * (times_passed - len(chosen)))

    first_camera = next(iter(RobotTopics(profile).cameras.values()))
    dispatch_messages(rollout.path, {first_camera: on_image})
    last = chosen[-1] if chosen else Image.new("RGB", size, "gray")
    return chosen + [last] * (len(times) - len(chosen))
