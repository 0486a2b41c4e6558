"""What can be known of a backbone's checkpoint without loading it."""

from pathlib import Path

from vt_bridge_ros.core.errors import UserError

MODEL_FOLDER = "pretrained_model"


def find_backbone(path: Path) -> Path:
    """The folder that lerobot loads, given that folder or the output of `vt-bridge finetune`."""
    for folder in (path, path / MODEL_FOLDER):
        if (folder / "config.json").is_file() and any(folder.glob("*.safetensors")):
            return folder.absolute()
    raise UserError(f"no backbone checkpoint in {path}; give a lerobot model folder or a finished `vt-bridge finetune`")
