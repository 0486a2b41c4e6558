"""Writing the episode page: one HTML file with its plots and its video embedded."""

import io
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from vt_bridge_ros.core.arrays import Array, Pixels
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.correctors.loading import load_corrector
from vt_bridge_ros.data.episodes import Episode
from vt_bridge_ros.data.loading.capture import read_capture
from vt_bridge_ros.data.loading.signals import topic_names
from vt_bridge_ros.data.loading.spool import Spool
from vt_bridge_ros.data.quality import inspection
from vt_bridge_ros.data.quality.fitness import demonstrations, examine
from vt_bridge_ros.data.quality.problems import Use
from vt_bridge_ros.evaluation.episode_page import plots
from vt_bridge_ros.evaluation.episode_page.curves import episode_curves, wrench_band
from vt_bridge_ros.evaluation.report.clip import frame_times
from vt_bridge_ros.evaluation.report.page import render_template
from vt_bridge_ros.system.files import write_atomically

MAX_IMAGE_SIDE_PX = 320
JPEG_QUALITY = 75
# A longer episode's video has fewer frames a second.
MAX_FRAMES = 600
# Less clipping than this is rounding, or the time between two samples.
CLIPPING_THRESHOLD_M = 0.0005
# Marks a file as one of these pages. The template has it within the first bytes.
_GENERATOR_TAG = b'<meta name="generator" content="vt-bridge inspect">'
_HEAD_BYTES = 500


def write_page(
    bag: Path,
    summary: inspection.Summary,
    profile: Profile,
    demonstration_bags: Sequence[Path],
    corrector_paths: Sequence[Path],
    out: Path,
) -> None:
    """Write the page of one bag to `out`, which may be an earlier page but no other existing file.

    The demonstrations are shown as a band behind the wrench, and each corrector is replayed on the episode.
    """
    if out.exists() and _GENERATOR_TAG not in out.read_bytes()[:_HEAD_BYTES]:
        raise UserError(f"{out} exists and is no page of `inspect`; choose another name or remove it")
    correctors = {}
    for path in corrector_paths:
        corrector = load_corrector(path, profile)
        correctors[f"{corrector.method} ({path.name}), replayed"] = corrector

    spool = Spool()
    capture = read_capture(bag, topic_names(profile, images=True), lambda image: spool.put(_thumbnail(image)))
    examined = examine(capture, profile, images=True)
    episode = examined.episode
    if not episode:
        raise UserError(f"{bag} makes no episode to show: {examined.refusal(Use.DUAL_RATE)}")
    curves = episode_curves(episode, profile, correctors)
    band = None
    if demonstration_bags:
        band = wrench_band(demonstrations(demonstration_bags, profile, "band", Use.DUAL_RATE), profile)

    figures = {"targets": plots.target_plot(curves), "wrench": plots.wrench_plot(curves, band)}
    if curves.corrections:
        figures["corrections"] = plots.correction_plot(curves)
    clipping = None
    if curves.clipping is not None:
        clipping = {"fraction": (curves.clipping > CLIPPING_THRESHOLD_M).mean(), "max_m": curves.clipping.max()}
    duration_s = float(curves.time[-1])
    times = frame_times(duration_s, MAX_FRAMES)
    page = render_template(
        "episode_page/episode.html.jinja",
        name=bag.resolve().name,
        summary=summary,
        verdict=inspection.format_verdict(summary).replace("`", ""),
        measures=inspection.format_measures(summary),
        labels=episode.labels,
        figures={name: b64encode(svg).decode() for name, svg in figures.items()},
        videos={camera: _video(episode, camera, times) for camera, frames in episode.sensors.images.items() if frames},
        axis={"left": plots.AXIS_LEFT, "right": plots.AXIS_RIGHT, "length": duration_s},
        clipping=clipping,
        band=band,
        replayed=bool(correctors),
        has_plan=curves.has_plan,
    )
    write_atomically(out, page.encode())


def _thumbnail(image: Image.Image) -> Pixels:
    image.thumbnail((MAX_IMAGE_SIDE_PX, MAX_IMAGE_SIDE_PX))
    return np.asarray(image)


def _video(episode: Episode, camera: str, times: Array) -> list[str]:
    """Return the camera's latest image at each time, in seconds from the episode's start, as a JPEG in base64."""
    frames = episode.sensors.images[camera]
    image_times = np.array([stamp - episode.start for stamp, _ in frames]) / SECOND
    encoded = []
    for index in np.maximum(image_times.searchsorted(times, "right") - 1, 0):
        _, pixels = frames[index]
        jpeg = io.BytesIO()
        Image.fromarray(np.asarray(pixels)).save(jpeg, "JPEG", quality=JPEG_QUALITY)
        encoded.append(b64encode(jpeg.getvalue()).decode())
    return encoded
