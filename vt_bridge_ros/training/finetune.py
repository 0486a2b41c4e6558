"""Training a backbone with lerobot's own trainer."""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from vt_bridge_ros.backbones.checkpoints import MODEL_FOLDER
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.data.datasets.lerobot_export import REPO_ID
from vt_bridge_ros.data.provenance import RECORD, DatasetRecord, describe_dataset
from vt_bridge_ros.system import processes
from vt_bridge_ros.system.files import refuse_existing
from vt_bridge_ros.system.progress import progress
from vt_bridge_ros.system.records import Record
from vt_bridge_ros.training.recipes import STAND_IN, Recipe

# Not under `policy`, whose options all go to the checkpoint when there is one.
_PLUGIN = "--plugin.discover_packages_path=vt_bridge_ros.backbones.stand_in"
# What the pi policies print when they go on with random weights.
_NOT_LOADED = "Could not load state dict"
# With several GPUs, the launcher adds errors of its own to the cause.
_ERROR = re.compile(r"^(\[rank\d+\]: )?(?!torch.distributed.elastic)[\w.]+(Error|Exception)\b")
_STEP = re.compile(r"^Training:.*?\| *(\d+)/(\d+) ")


class FinetuneRecord(Record):
    data: DatasetRecord
    recipe: Recipe


def finetune(dataset: Path, out: Path, recipe: Recipe) -> Path:
    """Train or resume, and return the model's folder, which appears only once training is complete."""
    data = describe_dataset(dataset)
    refuse_existing(out / MODEL_FOLDER)
    actions = recipe.action_arguments(relative=data.relative)
    run, last = out / "lerobot", Path("lerobot", "checkpoints", "last", MODEL_FOLDER)
    record = FinetuneRecord(data=data, recipe=recipe)
    if (out / last).exists():
        record.claim(out / "finetune.json")
        arguments = ["--resume=true", f"--config_path={(out / last).resolve() / 'train_config.json'}"]
    else:
        if (out / "finetune.json").exists():
            # An earlier attempt ended before its first checkpoint.
            shutil.rmtree(run, ignore_errors=True)
        refuse_existing(run)
        record.write(out / "finetune.json")
        arguments = [f"--dataset.repo_id={REPO_ID}", *actions, *recipe.arguments()]
    # lerobot reads these values as YAML, so a path must be quoted.
    paths = {"dataset.root": dataset, "output_dir": run}
    places = [f"--{key}={json.dumps(str(path.absolute()), ensure_ascii=False)}" for key, path in paths.items()]
    _run_trainer([_PLUGIN, *arguments, *places], recipe, out / "train.log", partial(_describe_checkpoints, run, data))
    (out / MODEL_FOLDER).symlink_to(last)
    return out / MODEL_FOLDER


def _describe_checkpoints(run: Path, data: DatasetRecord) -> None:
    """So that each can be deployed, also while training goes on."""
    for folder in run.glob(f"checkpoints/*/{MODEL_FOLDER}"):
        if not (folder / RECORD).exists():
            data.write(folder / RECORD)


def _run_trainer(arguments: Sequence[str], recipe: Recipe, log_path: Path, on_progress: Callable[[], None]) -> None:
    launcher = []
    if recipe.gpus > 1:
        launcher = ["-m", "accelerate.commands.launch", "--multi_gpu", f"--num_processes={recipe.gpus}"]
        launcher += ["--num_machines=1", "--mixed_precision=no", "--dynamo_backend=no"]
    command = [sys.executable, *launcher, "-m", "lerobot.scripts.lerobot_train", *arguments]
    threads = {"OMP_NUM_THREADS": "1"} if recipe.kind == STAND_IN else {}
    environment = threads | dict(os.environ) | {"PYTHONUNBUFFERED": "1", "PYTHONSAFEPATH": "1"}
    last_words = ""
    with (
        log_path.open("a") as log,
        progress(range(recipe.steps), "finetune") as bar,
        processes.running(command, environment, capture=True) as trainer,
    ):
        for line in trainer.stdout or ():
            if step := _STEP.match(line):
                bar.update(recipe.steps - int(step[2]) + int(step[1]) - bar.n)
                line = line.partition("]")[2].lstrip()
                on_progress()
            if line.strip():
                log.write(line)
                log.flush()
                if _NOT_LOADED in line:
                    raise UserError(f"the weights of {recipe.start} do not fit the policy (its log is {log_path})")
                # Clean-up may print after the traceback.
                if _ERROR.match(line) or not _ERROR.match(last_words):
                    last_words = line.strip()
        if trainer.wait():
            raise UserError(f"lerobot's trainer failed: {last_words[:300]} (its log is {log_path})")
    on_progress()
