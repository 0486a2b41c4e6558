"""Finding a backbone's checkpoint, and reading its metadata without loading the weights."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from vt_bridge_ros.core.errors import UserError, first_line
from vt_bridge_ros.system.files import fingerprint

MODEL_FOLDER = "pretrained_model"
# Marks a name on the Hugging Face Hub. Without a prefix, a mistyped folder would fetch a stranger's policy.
HUB_PREFIX = "hf://"
LORA_WEIGHTS = "adapter_model.safetensors"
_LORA_CONFIG = "adapter_config.json"
# Intermediate checkpoints, pickles, code and videos.
_NOT_DOWNLOADED = ["checkpoints/*", "*.bin", "*.pt", "*.pth", "*.ckpt", "*.pkl", "*.py", "*.mp4"]


class _PolicyConfig(BaseModel):
    """The part of lerobot's config.json that is read here."""

    type: str


class _LoraConfig(BaseModel):
    """The part of peft's adapter_config.json that names the base model."""

    base_model_name_or_path: str
    revision: str | None = None


def find_backbone(reference: str) -> Path:
    """Return the model folder that lerobot loads, downloading it if necessary.

    `reference` is a model folder, the output of `finetune` or `lerobot-train`, or hf://OWNER/NAME[@REVISION].
    """
    if reference.startswith(HUB_PREFIX):
        path = _download(reference.removeprefix(HUB_PREFIX))
    else:
        path = Path(reference).expanduser()
    for folder in (path, path / MODEL_FOLDER, path / "checkpoints" / "last" / MODEL_FOLDER):
        weights = LORA_WEIGHTS if (folder / _LORA_CONFIG).exists() else "model*.safetensors"
        if (folder / "config.json").is_file() and any(folder.glob(weights)):
            return folder.absolute()
    raise UserError(
        f"no backbone checkpoint in {reference}; give a lerobot model folder with safetensors weights, "
        f"a finished `vt-bridge finetune`, or {HUB_PREFIX}OWNER/NAME"
    )


def policy_type(folder: Path) -> str:
    """Return lerobot's name for the kind of policy in a model folder, such as "smolvla"."""
    return _read_config(_PolicyConfig, folder / "config.json").type


def find_lora_base(folder: Path) -> Path | None:
    """Return the model folder that a LoRA checkpoint is applied to, or None if `folder` holds full weights."""
    if not (folder / _LORA_CONFIG).exists():
        return None
    config = _read_config(_LoraConfig, folder / _LORA_CONFIG)
    name = config.base_model_name_or_path
    on_hub = name.count("/") == 1 and not Path(name).is_absolute() and not Path(name).exists()
    reference = f"{HUB_PREFIX}{name}@{config.revision or 'main'}" if on_hub else name
    try:
        return find_backbone(reference)
    except UserError as error:
        raise UserError(f"{folder} is a LoRA adapter, whose {_LORA_CONFIG} must name its base: {error}") from None


def weights_fingerprint(folder: Path) -> str:
    """Return a hash of a checkpoint's weights, including those of a LoRA checkpoint's base."""
    base = find_lora_base(folder)
    return fingerprint(folder, base) if base else fingerprint(folder)


def _read_config[M: BaseModel](model: type[M], path: Path) -> M:
    try:
        return model.model_validate_json(path.read_bytes())
    except ValidationError as error:
        first = error.errors()[0]
        problem = " ".join([*map(str, first["loc"]), first["msg"]])
        raise UserError(f"{path} is not lerobot's ({problem}); give a lerobot checkpoint") from None


def _download(name: str) -> Path:
    """Fetch OWNER/NAME[@REVISION] into the Hub's cache, and return its folder there."""
    from huggingface_hub import snapshot_download

    repository, _, revision = name.partition("@")
    try:
        return Path(snapshot_download(repository, revision=revision or None, ignore_patterns=_NOT_DOWNLOADED))
    except Exception as error:  # The Hub's client raises its own errors and those of its HTTP library.
        raise UserError(
            f"cannot fetch {HUB_PREFIX}{name} ({first_line(error)}); check the name, the network and `hf auth login`"
        ) from None
