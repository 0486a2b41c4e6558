"""A LeRobot dataset of version 2 or 3, read from its files: lerobot itself opens only the newest version."""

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
from vt_bridge_ros.core.robot.stamps import runs
from vt_bridge_ros.importing.mapping import Column
from vt_bridge_ros.importing.runs import Run, find, select

INFO = "meta/info.json"
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError, pyarrow.ArrowException)


class LeRobotSource:
    def __init__(self, root: Path) -> None:
        self._root = root

    def runs(self, columns: Sequence[Column], cameras: Sequence[str]) -> Iterator[Run]:
        try:
            features = self._info["features"]
            keys = {column.name: find(column.name, features, "feature") for column in columns}
            for camera in cameras:
                find(camera, [key for key in features if features[key]["dtype"] in ("image", "video")], "camera")
            if not (files := sorted(self._root.glob("data/*/*.parquet"))):
                raise UserError("it has no data/*/*.parquet; download all of the dataset")
            for file in files:
                yield from self._runs_in(file, columns, keys)
        except _MALFORMED as error:
            raise UserError(f"it is no whole LeRobot dataset ({first_line(error)}); download it again") from None

    def _runs_in(self, file: Path, columns: Sequence[Column], keys: dict[str, str]) -> Iterator[Run]:
        table = parquet.read_table(file, columns=list({*keys.values(), "timestamp", "episode_index", "task_index"}))
        episodes = table["episode_index"].to_numpy()
        for episode in np.unique(episodes).tolist():
            first, after = runs(episodes == episode)[0].tolist()
            rows = table.slice(first, after - first)
            arrays = {name: np.array(rows[key].to_pylist(), np.float64) for name, key in keys.items()}
            times, task = rows["timestamp"].to_numpy().astype(np.float64), rows["task_index"][0].as_py()
            images = partial(self._images, file, slice(first, after), episode)
            yield Run(select(columns, arrays), f"{episode:06d}", times, self._tasks.get(task, ""), images)

    @cached_property
    def _info(self) -> Any:
        return json.loads((self._root / INFO).read_bytes())

    @cached_property
    def _tasks(self) -> dict[int, str]:
        if (lines := self._root / "meta/tasks.jsonl").exists():
            rows = [json.loads(line) for line in lines.read_bytes().splitlines() if line.strip()]
        else:
            rows = parquet.read_table(self._root / "meta/tasks.parquet").to_pylist()
        return {row["task_index"]: row.get("task", row.get("__index_level_0__", "")) for row in rows}

    @cached_property
    def _episodes(self) -> dict[int, dict[str, Any]]:
        """Where version 3 has each one's videos. Version 2 has a file for each."""
        rows = []
        for file in self._root.glob("meta/episodes/*/*.parquet"):
            names = [name for name in parquet.read_schema(file).names if name.startswith("videos/")]
            rows += parquet.read_table(file, columns=["episode_index", *names]).to_pylist()
        return {row["episode_index"]: row for row in rows}

    def _images(self, file: Path, rows: slice, episode: int, camera: str) -> Iterator[bytes]:
        key, count = find(camera, self._info["features"], "camera"), rows.stop - rows.start
        frames: Iterator[bytes]
        try:
            if self._info["features"][key]["dtype"] == "image":
                frames = (each["bytes"].as_py() + b"" for each in _stills(file, key)[rows])
            else:
                frames = self._video(episode, key)
            for frame in islice(frames, count):
                count -= 1
                yield frame
        except (*_MALFORMED, av.FFmpegError) as error:
            raise UserError(f"its {key} cannot be read ({first_line(error)}); download it again") from None
        if count:
            raise UserError(f"its {key} ends {count} frames early; download it again")

    def _video(self, episode: int, key: str) -> Iterator[bytes]:
        known = self._episodes.get(episode, {})
        places = {
            name: known.get(f"videos/{key}/{name}", 0) for name in ("chunk_index", "file_index", "from_timestamp")
        }
        places |= {"episode_index": episode, "episode_chunk": episode // self._info["chunks_size"], "video_key": key}
        path = self._root / self._info["video_path"].format(**places)
        if ".." in path.relative_to(self._root).parts:
            raise ValueError("its video_path leaves the dataset")
        start = places["from_timestamp"] - 0.5 / self._info["fps"]
        with path.open("rb") as file, av.open(file, "r", "mp4") as video:
            video.seek(int(max(start, 0) * av.time_base))
            for frame in video.decode(video=0):
                if frame.time >= start:
                    content = io.BytesIO()
                    frame.to_image().save(content, "JPEG", quality=95, subsampling=0)
                    yield content.getvalue()


@lru_cache(4)
def _stills(file: Path, key: str) -> Any:
    return parquet.read_table(file, columns=[key])[key]
