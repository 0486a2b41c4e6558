"""`vt-bridge finetune`, with the stand-in and lerobot's real trainer."""

import psutil
import pytest
from support.commands import alive, eventually, started, succeed

from vt_bridge_ros.backbones.loading import locate


@pytest.mark.slow
def test_an_interrupted_finetune_resumes_from_its_checkpoint(dataset, profile, tmp_path):
    command = ("finetune", dataset, "--out", tmp_path, "--steps", 100, "--batch-size", 8)
    with started(*command) as child:
        eventually((tmp_path / "lerobot" / "checkpoints" / "last").exists)
        descendants = psutil.Process(child.pid).children(recursive=True)
    eventually(lambda: not alive(descendants))
    assert not (tmp_path / "pretrained_model").exists()
    first_weights = min((tmp_path / "lerobot" / "checkpoints").glob("0*/*/model.safetensors"))
    modified_ns = first_weights.stat().st_mtime_ns
    succeed(*command)
    assert (tmp_path / "pretrained_model").resolve().parent.name == "000100"
    assert first_weights.stat().st_mtime_ns == modified_ns
    assert locate(str(first_weights.parent), profile) == str(first_weights.parent)
