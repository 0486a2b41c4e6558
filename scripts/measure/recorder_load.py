"""Count what the recorder writes of three streams at 1 kHz and two noisy 640x480 cameras at 30 Hz.

.venv/bin/python scripts/measure/recorder_load.py /tmp/load --seconds 600     # about 28 GB
"""

import sys
import time
from pathlib import Path

import psutil
import typer

sys.path.append(str(Path(__file__).parents[2] / "test"))
from support.recording import recorder

from vt_bridge_ros.data.loading.capture import read_capture


def main(out: Path, seconds: int = 600) -> None:
    out.mkdir(parents=True)
    with recorder(out, (640, 480)) as (node, driver):
        process = psutil.Process(node.pid)
        driver.start(out / "bag")
        for part in range(1, 11):
            process.cpu_percent()
            driver.publish(seconds / 10)
            memory = process.memory_info().rss / 2**20
            print(
                f"{part * seconds / 10:4.0f} s  {memory:4.0f} MiB  {process.cpu_percent():3.0f}% of a core", flush=True
            )
        time.sleep(1)
        driver.stop()
    capture = read_capture(out / "bag")
    for topic, published in driver.counts.items():
        written = int((capture.tracks[topic.name].stamps >= driver.began).sum())
        print(f"{topic.name}: {published} published, {written} written")
    size = sum(each.stat().st_size for each in (out / "bag").iterdir())
    print(f"Counted as lost: {capture.labels.lost}. The bag has {size / 1e9:.1f} GB.")


if __name__ == "__main__":
    typer.run(main)
