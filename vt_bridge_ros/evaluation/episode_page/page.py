"""One episode, explained in a page that needs no other file."""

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
from vt_bridge_ros.evaluation.episode_page import plots as plots
from vt_bridge_ros.evaluation.episode_page.curves import band, trace
from vt_bridge_ros.evaluation.report.page import render
from vt_bridge_ros.system.files import write_whole

SIDE, FRAME_S = 320, 0.1
# A longer episode's video has fewer pictures a second.
MAX_FRAMES = 600
# Metres. Less than this is rounding, or the time between two samples.
CLIPPED = 0.0005
_SIGNATURE = b'<meta name="generator" content="vt-bridge inspect">'


def write_page(
    bag: Path,
    summary: inspection.Summary,
    profile: Profile,
    shown: Sequence[Path],
    correctors: Sequence[Path],
    out: Path,
) -> None:
    """It replaces an earlier page, and no other file."""
    if out.exists() and _SIGNATURE not in out.read_bytes()[:500]:
        raise UserError(f"{out} exists and is no page of `inspect`; choose another name or remove it")
    loaded = {f"{(each := load_corrector(path, profile)).method} ({path.name}), replayed": each for path in correctors}
    spool = Spool()
    capture = read_capture(bag, topic_names(profile, images=True), lambda image: spool.put(_small(image)))
    found = examine(capture, profile, images=True)
    if not (episode := found.episode):
        raise UserError(f"{bag} makes no episode to show: {found.refusal(Use.DUAL_RATE)}")
    curves = trace(episode, profile, loaded)
    usual = band(demonstrations(shown, profile, "band", Use.DUAL_RATE), profile) if shown else None
    length = float(curves.time[-1])
    times = np.linspace(0, length, min(round(length / FRAME_S) + 1, MAX_FRAMES))
    figures = {"targets": plots.target_plot(curves), "wrench": plots.wrench_plot(curves, usual)}
    figures |= {"corrections": plots.correction_plot(curves)} if curves.corrections else {}
    clipping = curves.clipping
    page = render(
        "episode_page/episode.html.jinja",
        name=bag.resolve().name,
        summary=summary,
        verdict=inspection.verdict(summary).replace("`", ""),
        measures=inspection.measures(summary),
        labels=episode.labels,
        figures={name: b64encode(svg).decode() for name, svg in figures.items()},
        videos={camera: _video(episode, camera, times) for camera, frames in episode.sensors.images.items() if frames},
        axis={"left": plots.LEFT, "right": plots.RIGHT, "length": length},
        clipping=None if clipping is None else {"share": (clipping > CLIPPED).mean(), "most": clipping.max()},
        band=usual,
        replayed=bool(loaded),
        planned=curves.planned,
    )
    write_whole(out, page.encode())


def _small(image: Image.Image) -> Pixels:
    image.thumbnail((SIDE, SIDE))
    return np.asarray(image)


def _video(episode: Episode, camera: str, times: Array) -> list[str]:
    frames, pictures = episode.sensors.images[camera], []
    stamps = np.array([stamp - episode.start for stamp, _ in frames]) / SECOND
    for index in np.maximum(stamps.searchsorted(times, "right") - 1, 0):
        content = io.BytesIO()
        Image.fromarray(np.asarray(frames[index][1])).save(content, "JPEG", quality=75)
        pictures.append(b64encode(content.getvalue()).decode())
    return pictures
