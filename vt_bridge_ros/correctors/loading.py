"""From what the user names, a checkpoint's folder or a Python file, to a corrector that runs."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

import numpy as np

from vt_bridge_ros.core.config.profile import ActionSpace, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.policy.checked_corrector import CheckedCorrector, CorrectorError, describe_exception
from vt_bridge_ros.core.policy.corrector import Corrector
from vt_bridge_ros.core.robot.spaces import space_of
from vt_bridge_ros.correctors import user_file
from vt_bridge_ros.correctors.checkpoint import (
    DESCRIPTION,
    SOURCE,
    WEIGHTS,
    Checkpoint,
    CorrectorRecord,
    read_description,
    read_weights,
)
from vt_bridge_ros.correctors.methods import ANY_BACKBONE, FIXED_TARGET, shipped_methods
from vt_bridge_ros.correctors.trainable import TrainableCorrector, settings_of
from vt_bridge_ros.system.files import fingerprint

# On every axis of the load, in N and Nm, in the run that tries a corrector out. It counts as contact.
TRIAL_RUN_LOAD = 10.0


@dataclass(frozen=True)
class Method:
    """A corrector's class, and for one that is not shipped the contents of the user's file."""

    kind: type[Corrector]
    source: bytes | None = None

    def require_action_space(self, space: ActionSpace) -> None:
        if space not in self.kind.action_spaces:
            others = [name for name, kind in shipped_methods().items() if space in kind.action_spaces]
            remedy = f'add "{space}" to its `action_spaces`' if self.source else f"choose from {', '.join(others)}"
            raise UserError(f"{self.kind.method} does not work in {space} space; {remedy}")


@dataclass(frozen=True)
class CorrectorInfo:
    """What is known of a corrector before its weights are read. A user's file alone has no folder and no record."""

    method: Method
    folder: Path | None = None
    record: CorrectorRecord | None = None

    @property
    def backbone(self) -> str:
        """The fingerprint of the backbone that it needs, or FIXED_TARGET, or ANY_BACKBONE."""
        kind = self.method.kind
        if self.record is None or not issubclass(kind, TrainableCorrector):
            return ANY_BACKBONE
        return FIXED_TARGET if kind.has_fixed_target else self.record.data.backbone


def find_method(reference: str, also: Sequence[str] = ()) -> Method:
    """Look up a shipped method by its name, or run a user's file. An error lists `also` among the choices."""
    if user_file.is_python_file(reference):
        path = Path(reference).expanduser()
        source = user_file.read_source(path)
        return Method(user_file.corrector_class(path, source), source)
    shipped = shipped_methods()
    if reference.lower() not in shipped:
        raise UserError(f"no method {reference!r}; choose from {', '.join([*shipped, *also])}, or give a .py file")
    return Method(shipped[reference.lower()])


def describe_corrector(path: str | Path, profile: Profile) -> CorrectorInfo:
    """Find the corrector in a checkpoint's folder or a Python file, and refuse one that does not fit the profile."""
    path = Path(path).expanduser()
    if path.is_dir() or not user_file.is_python_file(path):
        record = read_description(path, profile)
        info = CorrectorInfo(_method_in(path, record), path, record)
    elif path.name == SOURCE and path.with_name(DESCRIPTION).exists():
        user_file.trust(user_file.read_source(path))
        return describe_corrector(path.parent, profile)
    else:
        info = CorrectorInfo(find_method(str(path)))
        if issubclass(info.method.kind, TrainableCorrector):
            raise UserError(f"the corrector in {path} must be trained; give it to `vt-bridge train` as --method")
    info.method.require_action_space(profile.action_space)
    return info


def describe_together(paths: Sequence[Path], profile: Profile) -> list[CorrectorInfo]:
    """Describe the correctors that one adapter is to choose from. The first one names the backbone that all need."""
    infos = [describe_corrector(path, profile) for path in paths]
    backbones = {info.backbone for info in infos} - {ANY_BACKBONE}
    if len({info.method.kind.method for info in infos}) < len(infos) or len(backbones) > 1:
        raise UserError("correctors that run together need different methods and the same backbone; give fewer")
    return sorted(infos, key=lambda info: info.backbone == ANY_BACKBONE)


def identify_together(infos: Sequence[CorrectorInfo]) -> str:
    """Return a fingerprint that changes with these correctors' weights, settings or code."""
    weights = fingerprint(*(info.folder for info in infos if info.folder))
    besides = b""
    for info in infos:
        besides += info.method.source or b""
        # In version 1 the weights decided everything, and stored evaluations know such a corrector by them alone.
        if info.record and info.record.format_version > 1:
            besides += json.dumps(info.record.settings).encode()
    return f"{weights}-{crc32(besides):08x}" if besides else weights


def load_corrector(path: str | Path, profile: Profile) -> Corrector:
    """Load the output of `vt-bridge train`, or a corrector's Python file, for the robot of this profile.

    The corrector has run once when it is returned, which shows whether it works and makes its first real step quick.
    """
    info = describe_corrector(path, profile)
    try:
        corrector = _construct(info, profile)
        _try_out(corrector, profile)
    except Exception as error:  # A user's code raises anything, and so do numpy and ONNX Runtime about shapes.
        raise _explain(error, Path(path), info) from error
    return corrector


def _method_in(folder: Path, record: CorrectorRecord) -> Method:
    path = folder / SOURCE
    if not path.exists():
        if record.method not in shipped_methods():
            raise UserError(
                f"{folder} holds the method {record.method!r} and no {SOURCE}; restore that file, or upgrade vt-bridge"
            )
        return find_method(record.method)
    source = user_file.read_source(path)
    if not user_file.is_trusted(source):
        raise UserError(
            f"{folder} holds Python code that has not run on this computer; "
            f"read {path}, and if you trust it give that file once in place of the folder"
        )
    return Method(user_file.corrector_class(path, source), source)


def _construct(info: CorrectorInfo, profile: Profile) -> Corrector:
    kind = info.method.kind
    if info.folder is None or info.record is None:
        return kind(profile, kind.settings)
    if issubclass(kind, TrainableCorrector):
        return kind(profile, Checkpoint(info.record, read_weights(info.folder)))
    return kind(profile, settings_of(kind, info.record.settings))


def _try_out(corrector: Corrector, profile: Profile) -> None:
    """Call each hook once, for an arm that is at home and in contact."""
    space = space_of(profile)
    home = space.inverse_kinematics(profile.home.pose)
    load = np.full(len(space.rates), TRIAL_RUN_LOAD)
    checked = CheckedCorrector(corrector, len(load))
    checked.begin_episode()
    checked.begin_chunk(np.tile(home, (profile.policy.horizon, 1)))
    checked.correct(np.tile(load, (corrector.window_length, 1)), 0)
    checked.refine(1 / profile.state_rate, load, home, home)


def _explain(error: Exception, path: Path, info: CorrectorInfo) -> UserError:
    """Turn whatever loading raised into a message with its cause and a remedy."""
    if isinstance(error, UserError) and not isinstance(error, CorrectorError):
        return UserError(f"cannot load {path}: {error}")
    if info.method.source is None:
        return UserError(f"{path}: {WEIGHTS} does not fit {DESCRIPTION}; restore both, or train again")
    if isinstance(error, CorrectorError):
        return UserError(f"{path} fails in a trial run: {error}")
    return UserError(
        f"the corrector in {path} cannot be created: {describe_exception(error, info.method.kind)}; "
        "an `__init__` must pass its arguments on, as in `def __init__(self, *arguments): super().__init__(*arguments)`"
    )
