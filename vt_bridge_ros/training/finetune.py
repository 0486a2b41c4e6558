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
from vt_bridge_ros.data.provenance import RECORD_FILE, DatasetRecord, read_dataset_record
from vt_bridge_ros.system import processes
from vt_bridge_ros.system.files import refuse_existing
from vt_bridge_ros.system.progress import progress
from vt_bridge_ros.system.records import Record
from vt_bridge_ros.training.recipes import STAND_IN, Recipe

# Registers the stand-in. The option is not under `--policy`, whose options all go to the checkpoint if there is one.
_PLUGIN_ARGUMENT = "--plugin.discover_packages_path=vt_bridge_ros.backbones.stand_in"
# What the pi policies print when they go on with random weights.
_WEIGHTS_NOT_LOADED = "Could not load state dict"
# The last line of a traceback. With several GPUs the launcher adds errors of its own, which are not the cause.
_ERROR_LINE = re.compile(r"^(\[rank\d+\]: )?(?!torch.distributed.elastic)[\w.]+(Error|Exception)\b")
# The trainer's progress bar. After a resume, it counts only the steps that were left.
_PROGRESS_LINE = re.compile(r"^Training:.*?\| *(?P<done>\d+)/(?P<total>\d+) ")
_MAX_ERROR_CHARACTERS = 300


class FinetuneRecord(Record):
    """The contents of finetune.json. A training resumes only with the same dataset and recipe."""

    data: DatasetRecord
    recipe: Recipe


def finetune(dataset: Path, out: Path, recipe: Recipe) -> Path:
    """Train or resume, and return the model's folder, which appears only once training is complete."""
    data = read_dataset_record(dataset)
    refuse_existing(out / MODEL_FOLDER)
    action_arguments = recipe.action_arguments(relative=data.relative)
    run_folder = out / "lerobot"
    last_checkpoint = run_folder / "checkpoints" / "last" / MODEL_FOLDER
    record = FinetuneRecord(data=data, recipe=recipe)
    record_path = out / "finetune.json"
    if last_checkpoint.exists():
        record.claim(record_path)
        arguments = ["--resume=true", f"--config_path={last_checkpoint.resolve() / 'train_config.json'}"]
    else:
        if record_path.exists():
            # An earlier attempt ended before its first checkpoint.
            shutil.rmtree(run_folder, ignore_errors=True)
        refuse_existing(run_folder)
        record.write(record_path)
        arguments = [f"--dataset.repo_id={REPO_ID}", *action_arguments, *recipe.arguments()]
    arguments += [f"--dataset.root={_quote(dataset)}", f"--output_dir={_quote(run_folder)}"]
    on_progress = partial(_add_dataset_record, run_folder, data)
    _run_trainer([_PLUGIN_ARGUMENT, *arguments], recipe, out / "train.log", on_progress)
    (out / MODEL_FOLDER).symlink_to(last_checkpoint.relative_to(out))
    return out / MODEL_FOLDER


def _quote(path: Path) -> str:
    """Return the absolute path in quotes, since lerobot reads the values of its arguments as YAML."""
    return json.dumps(str(path.absolute()), ensure_ascii=False)


def _add_dataset_record(run_folder: Path, data: DatasetRecord) -> None:
    """Write the dataset's record into every new checkpoint, so that it can be deployed even while training goes on."""
    for folder in run_folder.glob(f"checkpoints/*/{MODEL_FOLDER}"):
        if not (folder / RECORD_FILE).exists():
            data.write(folder / RECORD_FILE)


def _run_trainer(arguments: Sequence[str], recipe: Recipe, log_path: Path, on_progress: Callable[[], None]) -> None:
    """Run lerobot's trainer in a child process, show its progress, and append its other output to the log."""
    # The last line that names an exception, since clean-up may print after the traceback. Without one, the last line.
    cause = ""
    with (
        log_path.open("a") as log,
        progress(range(recipe.steps), "finetune") as bar,
        processes.running(_command(arguments, recipe), _environment(recipe), capture=True) as trainer,
    ):
        for line in trainer.stdout or ():
            if counts := _PROGRESS_LINE.match(line):
                steps_left = int(counts["total"]) - int(counts["done"])
                bar.update(recipe.steps - steps_left - bar.n)
                # A log message may follow the bar on the same line.
                line = line.partition("]")[2].lstrip()
                on_progress()
            if not line.strip():
                continue
            log.write(line)
            log.flush()
            if _WEIGHTS_NOT_LOADED in line:
                raise UserError(f"the weights of {recipe.start} do not fit the policy (its log is {log_path})")
            if _ERROR_LINE.match(line) or not _ERROR_LINE.match(cause):
                cause = line.strip()
        if trainer.wait():
            raise UserError(f"lerobot's trainer failed: {cause[:_MAX_ERROR_CHARACTERS]} (its log is {log_path})")
    on_progress()


def _command(arguments: Sequence[str], recipe: Recipe) -> list[str]:
    launcher = []
    if recipe.gpus > 1:
        launcher = ["-m", "accelerate.commands.launch", "--multi_gpu", f"--num_processes={recipe.gpus}"]
        launcher += ["--num_machines=1", "--mixed_precision=no", "--dynamo_backend=no"]
    return [sys.executable, *launcher, "-m", "lerobot.scripts.lerobot_train", *arguments]


def _environment(recipe: Recipe) -> dict[str, str]:
    environment = dict(os.environ, PYTHONUNBUFFERED="1", PYTHONSAFEPATH="1")
    if recipe.kind == STAND_IN:
        environment.setdefault("OMP_NUM_THREADS", "1")
    return environment
