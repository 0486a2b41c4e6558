"""What can be known of a backbone's checkpoint without loading it."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from vt_bridge_ros.core.errors import UserError, first_line
from vt_bridge_ros.system.files import fingerprint

MODEL_FOLDER = "pretrained_model"
# Without a prefix, a mistyped folder would fetch a stranger's policy of that name.
HUB = "hf://"
_ADAPTER = "adapter_config.json"


class _Config(BaseModel):
    type: str


class _Adapter(BaseModel):
    base_model_name_or_path: str
    revision: str | None = None


def find_backbone(reference: str) -> Path:
    """The folder that lerobot loads, given that folder, the output of `finetune`, or hf://OWNER/NAME[@REVISION]."""
    path = _download(reference.removeprefix(HUB)) if reference.startswith(HUB) else Path(reference).expanduser()
    for folder in (path, path / MODEL_FOLDER, path / "checkpoints" / "last" / MODEL_FOLDER):
        weights = "adapter_model.safetensors" if (folder / _ADAPTER).exists() else "model*.safetensors"
        if (folder / "config.json").is_file() and any(folder.glob(weights)):
            return folder.absolute()
    raise UserError(
        f"no backbone checkpoint in {reference}; give a lerobot model folder with safetensors weights, "
        f"a finished `vt-bridge finetune`, or {HUB}OWNER/NAME"
    )


def policy_type(folder: Path) -> str:
    return _read(_Config, folder / "config.json").type


def base_of(folder: Path) -> Path | None:
    """The checkpoint that a LoRA adapter goes on top of. None for a full one."""
    if not (folder / _ADAPTER).exists():
        return None
    adapter = _read(_Adapter, folder / _ADAPTER)
    name = adapter.base_model_name_or_path
    on_hub = name.count("/") == 1 and not Path(name).is_absolute() and not Path(name).exists()
    try:
        return find_backbone(f"{HUB}{name}@{adapter.revision or 'main'}" if on_hub else name)
    except UserError as error:
        raise UserError(f"{folder} is a LoRA adapter, whose {_ADAPTER} must name its base: {error}") from None


def weights_fingerprint(folder: Path) -> str:
    return fingerprint(*filter(None, (folder, base_of(folder))))


def _read[M: BaseModel](kind: type[M], path: Path) -> M:
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError as error:
        first = error.errors()[0]
        problem = " ".join([*map(str, first["loc"]), first["msg"]])
        raise UserError(f"{path} is not lerobot's ({problem}); give a lerobot checkpoint") from None


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    repository, _, revision = name.partition("@")
    unwanted = ["checkpoints/*", "*.bin", "*.pt", "*.pth", "*.ckpt", "*.pkl", "*.py", "*.mp4"]
    try:
        return Path(snapshot_download(repository, revision=revision or None, ignore_patterns=unwanted))
    except Exception as error:  # The Hub's client raises its own errors and those of its HTTP library.
        raise UserError(
            f"cannot fetch {HUB}{name} ({first_line(error)}); check the name, the network and `hf auth login`"
        ) from None
