"""Reading a LeRobot dataset of version 2 or 3 from its files, since lerobot itself opens only the newest version."""

import io
import json
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np
import pyarrow
from pyarrow import parquet

from vt_bridge_ros.core.errors import UserError, first_line
from vt_bridge_ros.core.robot import stamps
from vt_bridge_ros.importing.mapping import Column
from vt_bridge_ros.importing.runs import Run, find_name, select_columns

INFO_FILE = "meta/info.json"
JPEG_QUALITY = 95
# What the code below raises on a dataset whose files do not hold what they should.
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError, pyarrow.ArrowException)


class LeRobotSource:
    """A LeRobot dataset in a local folder."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def runs(self, columns: Sequence[Column], cameras: Sequence[str]) -> Iterator[Run]:
        """Yield a run for each episode. The `cameras` must exist, but their images are read only on demand."""
        try:
            features = self._info["features"]
            feature_keys = {column.name: find_name(column.name, features, "feature") for column in columns}
            for camera in cameras:
                find_name(camera, [key for key in features if features[key]["dtype"] in ("image", "video")], "camera")
            files = sorted(self._root.glob("data/*/*.parquet"))
            if not files:
                raise UserError("it has no data/*/*.parquet; download all of the dataset")
            for file in files:
                yield from self._runs_in(file, columns, feature_keys)
        except _MALFORMED as error:
            raise UserError(f"it is no whole LeRobot dataset ({first_line(error)}); download it again") from None

    def _runs_in(self, file: Path, columns: Sequence[Column], feature_keys: dict[str, str]) -> Iterator[Run]:
        needed = {*feature_keys.values(), "timestamp", "episode_index", "task_index"}
        table = parquet.read_table(file, columns=list(needed))
        episodes = table["episode_index"].to_numpy()
        for episode in np.unique(episodes).tolist():
            first, after = stamps.runs(episodes == episode)[0].tolist()
            rows = table.slice(first, after - first)
            arrays = {name: np.array(rows[key].to_pylist(), np.float64) for name, key in feature_keys.items()}
            yield Run(
                values=select_columns(columns, arrays),
                name=f"{episode:06d}",
                times=rows["timestamp"].to_numpy().astype(np.float64),
                instruction=self._instructions.get(rows["task_index"][0].as_py(), ""),
                images=partial(self._images, file, slice(first, after), episode),
            )

    @cached_property
    def _info(self) -> Any:
        return json.loads((self._root / INFO_FILE).read_bytes())

    @cached_property
    def _instructions(self) -> dict[int, str]:
        """The text of each task, by its index."""
        version_2_file = self._root / "meta/tasks.jsonl"
        if version_2_file.exists():
            rows = [json.loads(line) for line in version_2_file.read_bytes().splitlines() if line.strip()]
        else:
            rows = parquet.read_table(self._root / "meta/tasks.parquet").to_pylist()
        # The text may be in the index of a pandas table, which has no name.
        return {row["task_index"]: row.get("task", row.get("__index_level_0__", "")) for row in rows}

    @cached_property
    def _video_locations(self) -> dict[int, dict[str, Any]]:
        """Where each episode lies in the videos, by its index. Empty for version 2, which has a file for each."""
        rows = []
        for file in self._root.glob("meta/episodes/*/*.parquet"):
            names = [name for name in parquet.read_schema(file).names if name.startswith("videos/")]
            rows += parquet.read_table(file, columns=["episode_index", *names]).to_pylist()
        return {row["episode_index"]: row for row in rows}

    def _images(self, file: Path, rows: slice, episode: int, camera: str) -> Iterator[bytes]:
        """Yield a camera's image for each row of an episode, as the bytes of a JPEG or PNG file."""
        key = find_name(camera, self._info["features"], "camera")
        remaining = rows.stop - rows.start
        try:
            if self._info["features"][key]["dtype"] == "image":
                frames = _still_frames(file, key, rows)
            else:
                frames = self._video_frames(episode, key)
            for frame in islice(frames, remaining):
                remaining -= 1
                yield frame
        except (*_MALFORMED, av.FFmpegError) as error:
            raise UserError(f"its {key} cannot be read ({first_line(error)}); download it again") from None
        if remaining:
            raise UserError(f"its {key} ends {remaining} frames early; download it again")

    def _video_frames(self, episode: int, key: str) -> Iterator[bytes]:
        """Yield a video's frames as JPEG files, from an episode's first frame to the end of the video."""
        stored = self._video_locations.get(episode, {})
        location = {
            name: stored.get(f"videos/{key}/{name}", 0) for name in ("chunk_index", "file_index", "from_timestamp")
        }
        location |= {"episode_index": episode, "episode_chunk": episode // self._info["chunks_size"], "video_key": key}
        path = self._root / self._info["video_path"].format(**location)
        if ".." in path.relative_to(self._root).parts:
            raise ValueError("its video_path leaves the dataset")
        # Half a frame early, so that rounding cannot cost the first frame.
        start_s = location["from_timestamp"] - 0.5 / self._info["fps"]
        with path.open("rb") as file, av.open(file, "r", "mp4") as video:
            video.seek(int(max(start_s, 0) * av.time_base))
            for frame in video.decode(video=0):
                if frame.time >= start_s:
                    content = io.BytesIO()
                    frame.to_image().save(content, "JPEG", quality=JPEG_QUALITY, subsampling=0)
                    yield content.getvalue()


def _still_frames(file: Path, key: str, rows: slice) -> Iterator[bytes]:
    """Yield the image files that are embedded in these rows of a parquet file."""
    for cell in _read_column(file, key)[rows]:
        content = cell["bytes"].as_py()
        if not isinstance(content, bytes):
            raise TypeError("an image is missing")
        yield content


@lru_cache(4)
def _read_column(file: Path, key: str) -> Any:
    """Read one column of a parquet file. It is cached, since a file holds many episodes."""
    return parquet.read_table(file, columns=[key])[key]
