"""From what the user names, a checkpoint or a server, to a backbone that runs."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stdout
from io import StringIO
from pathlib import Path
from zlib import crc32

from vt_bridge_ros.backbones.checkpoints import find_backbone, weights_fingerprint
from vt_bridge_ros.backbones.mapped import MappedBackbone
from vt_bridge_ros.backbones.policy import Policy, Server
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError, first_line
from vt_bridge_ros.core.policy.layout import DATASET_DECLARATION
from vt_bridge_ros.data.provenance import RECORD_FILE, DatasetRecord
from vt_bridge_ros.system.records import read_record

SERVER_TIMEOUT_S = 60.0
_LEROBOT_SERVER = "lerobot://"
_SERVERS = ("ws://", "wss://", _LEROBOT_SERVER)


def is_server(reference: str) -> bool:
    return reference.startswith(_SERVERS)


def locate(reference: str, profile: Profile) -> str:
    """Return the server's address or the checkpoint's folder. Refuse it unless the profile says how to run it."""
    if not is_server(reference):
        folder = find_backbone(reference)
        if (folder / RECORD_FILE).exists():
            _check_own(folder, profile)
            return str(folder)
        reference = str(folder)
    if not profile.backbone:
        raise UserError(
            f"{reference} does not say what its actions mean; describe it in the profile's `backbone` section, "
            "as docs/backbones.md shows"
        )
    return reference


def identify(place: str, profile: Profile) -> str:
    """Return the fingerprint that a corrector is tied to: of the weights or a server's metadata, and the mapping."""
    if is_server(place):
        with _named(place), closing(_connect(place, profile)) as server:
            identity = server.identity
    else:
        identity = weights_fingerprint(Path(place))
    declared = profile.backbone or DATASET_DECLARATION
    # Without defaults, so that a key which a later version adds leaves stored correctors valid.
    mapping = json.dumps(declared.model_dump(exclude_defaults=True), sort_keys=True)
    return identity if declared == DATASET_DECLARATION else f"{identity}-{crc32(mapping.encode()):08x}"


def load_backbone(reference: str | Path, profile: Profile, timeout: float = SERVER_TIMEOUT_S) -> MappedBackbone:
    """Load a lerobot checkpoint from a folder or from hf://OWNER/NAME, or connect to a policy server.

    The backbone has been checked against the profile and has run once when it is returned. From then on, a server
    has `timeout` seconds for each answer.
    """
    place = locate(str(reference), profile)
    with _named(place):
        policy = _connect(place, profile) if is_server(place) else _open(Path(place), profile)
        try:
            backbone = MappedBackbone(policy, profile)
            # lerobot's loaders print remarks that are not for our users.
            with redirect_stdout(StringIO()):
                policy.load()
            backbone.warm_up()
        except BaseException:
            policy.close()
            raise
    policy.timeout_s = timeout
    return backbone


def _check_own(folder: Path, profile: Profile) -> None:
    """Refuse a checkpoint of `vt-bridge finetune` that was made for another robot, or that the profile maps anew."""
    read_record(DatasetRecord, folder / RECORD_FILE, "").setting.require(profile, folder)
    if profile.backbone and profile.backbone.model_copy(update={"cameras": {}}) != DATASET_DECLARATION:
        raise UserError(f"{folder} has the layout of `vt-bridge dataset`; remove the profile's `backbone` section")


# Each imports only when it is chosen: lerobot takes seconds, and openpi's protocol needs no torch.
def _open(folder: Path, profile: Profile) -> Policy:
    from vt_bridge_ros.backbones.lerobot_policy import LerobotPolicy

    return LerobotPolicy(folder, profile)


def _connect(address: str, profile: Profile) -> Server:
    if address.startswith(_LEROBOT_SERVER):
        from vt_bridge_ros.backbones.lerobot_server import LerobotServer

        return LerobotServer(address, profile)
    from vt_bridge_ros.backbones.openpi_server import OpenpiServer

    return OpenpiServer(address)


@contextmanager
def _named(place: str) -> Iterator[None]:
    """Turn any error into one that names the backbone."""
    try:
        yield
    except UserError as error:
        raise UserError(f"cannot use {place}: {error}") from None
    except Exception as error:  # lerobot and its policies raise all kinds.
        raise UserError(f"lerobot cannot run {place}: {first_line(error)}; check the checkpoint") from error
