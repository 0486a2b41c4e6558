"""The methods side by side, as the first camera saw them."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.data.bags.folders import replay
from vt_bridge_ros.evaluation.report.plots import COLUMNS
from vt_bridge_ros.evaluation.report.results import Rollout
from vt_bridge_ros.wire import images
from vt_bridge_ros.wire.topics import RobotTopics

SIDE, CAPTION, GAP = 288, 26, 6
FRAME_S = 0.1
# A longer trial is shown faster.
MAX_FRAMES = 200


def side_by_side(rollouts: Sequence[Rollout], profile: Profile) -> bytes:
    """An animated WebP. A trial that ends early keeps its last picture."""
    longest = max(rollout.time[-1] for rollout in rollouts)
    times = np.linspace(0, longest, min(round(longest / FRAME_S) + 1, MAX_FRAMES))
    size = (min(len(rollouts), COLUMNS) * (SIDE + GAP) - GAP, -(-len(rollouts) // COLUMNS) * (SIDE + CAPTION))
    frames = [Image.new("RGB", size, "white") for _ in times]
    for number, rollout in enumerate(rollouts):
        left, top = number % COLUMNS * (SIDE + GAP), number // COLUMNS * (SIDE + CAPTION)
        shown = np.minimum(times, rollout.time[-1])
        for frame, time, picture in zip(frames, shown, _pictures(rollout, shown, profile), strict=True):
            force = np.interp(time, rollout.time, rollout.force)
            state = rollout.labels.outcome if time == rollout.time[-1] else f"{force:.0f} N"
            frame.paste(picture, (left, top + CAPTION))
            ImageDraw.Draw(frame).text(
                (left, top + 4), f"{rollout.labels.method}   {time:.1f} s   {state}", "black", font_size=16
            )
    clip, durations = io.BytesIO(), [round(1000 * FRAME_S)] * (len(frames) - 1) + [1500]
    frames[0].save(clip, "WEBP", save_all=True, append_images=frames[1:], duration=durations, quality=70, method=1)
    return clip.getvalue()


def _pictures(rollout: Rollout, times: Array, profile: Profile) -> list[Image.Image]:
    """The first picture at or after each time."""
    pictures: list[Image.Image] = []

    def take(raw: bytes, received: int) -> None:
        stamp, image = images.read_image(raw, received)
        if due := int(times.searchsorted((stamp - rollout.start) / SECOND, "right")) - len(pictures):
            pictures.extend([ImageOps.pad(image, (SIDE, SIDE), color="white")] * due)

    replay(rollout.path, {next(iter(RobotTopics(profile).cameras.values())): take})
    last = pictures[-1] if pictures else Image.new("RGB", (SIDE, SIDE), "gray")
    return pictures + [last] * (len(times) - len(pictures))
