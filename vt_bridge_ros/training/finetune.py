"""Training a backbone with lerobot's own trainer."""

import json
import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from vt_bridge_ros.backbones.checkpoints import MODEL_FOLDER
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.data.lerobot_export import REPO_ID
from vt_bridge_ros.data.provenance import RECORD, DatasetRecord
from vt_bridge_ros.system import processes
from vt_bridge_ros.system.files import refuse_existing
from vt_bridge_ros.system.progress import progress
from vt_bridge_ros.system.records import Record, read_record

STAND_IN = "stand_in"
_PLUGIN = "--policy.discover_packages_path=vt_bridge_ros.backbones.stand_in"
# One process loads samples while another trains, each on its own core.
_STAND_IN_OPTIONS = ("--num_workers=1", "--dataloader_multiprocessing_context=fork")
_ERROR = re.compile(r"^[\w.]+(Error|Exception)\b")
_STEP = re.compile(r"^Training:.*?\| *(\d+)/(\d+) ")


class FinetuneRecord(Record):
    data: DatasetRecord
    policy: str
    steps: int
    batch_size: int
    seed: int
    options: list[str]


def finetune(
    dataset: Path, out: Path, policy: str, steps: int, batch_size: int, seed: int, options: Sequence[str]
) -> Path:
    """Train or resume, and return the model's folder, which appears only once training is complete."""
    data = read_record(DatasetRecord, dataset / "meta" / RECORD, "give a folder made by `vt-bridge dataset`")
    refuse_existing(out / MODEL_FOLDER)
    run, last = out / "lerobot", Path("lerobot", "checkpoints", "last", MODEL_FOLDER)
    record = FinetuneRecord(data=data, policy=policy, steps=steps, batch_size=batch_size, seed=seed, options=[*options])
    if (out / last).exists():
        record.claim(out / "finetune.json")
        arguments = ["--resume=true", f"--config_path={(out / last).resolve() / 'train_config.json'}"]
    else:
        if (out / "finetune.json").exists():
            # An earlier attempt ended before its first checkpoint.
            shutil.rmtree(run, ignore_errors=True)
        refuse_existing(run)
        record.write(out / "finetune.json")
        arguments = _first_arguments(record)
    # lerobot reads these values as YAML, so a path must be quoted.
    paths = {"dataset.root": dataset, "output_dir": run}
    places = [f"--{key}={json.dumps(str(path.absolute()), ensure_ascii=False)}" for key, path in paths.items()]
    _run_trainer([_PLUGIN, *arguments, *places], record, out / "train.log")
    data.write(out / last / RECORD)
    (out / MODEL_FOLDER).symlink_to(last)
    return out / MODEL_FOLDER


def _first_arguments(record: FinetuneRecord) -> list[str]:
    pretrained = "/" in record.policy or Path(record.policy, "config.json").exists()
    return [
        f"--policy.{'path' if pretrained else 'type'}={record.policy}",
        f"--dataset.repo_id={REPO_ID}",
        f"--steps={record.steps}",
        f"--save_freq={max(record.steps // 5, 1)}",
        f"--batch_size={record.batch_size}",
        f"--seed={record.seed}",
        # For a user who is logged in to the Hub, lerobot's default is to upload the model, the curves and the console.
        "--policy.push_to_hub=false",
        "--trackio.enable=false",
        *(_STAND_IN_OPTIONS if record.policy == STAND_IN else ()),
        *record.options,
    ]


def _run_trainer(arguments: Sequence[str], record: FinetuneRecord, log_path: Path) -> None:
    command = [sys.executable, "-P", "-m", "lerobot.scripts.lerobot_train", *arguments]
    environment = ({"OMP_NUM_THREADS": "1"} if record.policy == STAND_IN else {}) | dict(os.environ)
    last_words = ""
    with (
        log_path.open("a") as log,
        progress(range(record.steps), "finetune") as bar,
        processes.running(command, environment, capture=True) as trainer,
    ):
        for line in trainer.stdout or ():
            if step := _STEP.match(line):
                bar.update(record.steps - int(step[2]) + int(step[1]) - bar.n)
                line = line.partition("]")[2].lstrip()
            if line.strip():
                log.write(line)
                log.flush()
                # Clean-up may print after the traceback.
                if _ERROR.match(line) or not _ERROR.match(last_words):
                    last_words = line.strip()
        if trainer.wait():
            raise UserError(f"lerobot's trainer failed: {last_words[:300]} (its log is {log_path})")
