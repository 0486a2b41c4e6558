"""Outputs that appear whole or not at all, their identity, and locks."""

import fcntl
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vt_bridge_ros.core.errors import UserError


def refuse_existing(path: Path) -> None:
    if path.exists():
        raise UserError(f"{path} exists and is never overwritten; choose another name or remove it")


def partial_path(path: Path) -> Path:
    """The hidden name under which an output grows."""
    return path.with_name(f".{path.name}.partial")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Give a hidden name to create and fill, which becomes `path` if all goes well."""
    refuse_existing(path)
    partial = partial_path(path)
    shutil.rmtree(partial, ignore_errors=True)
    partial.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield partial
        partial.rename(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def fingerprint(*folders: Path) -> str:
    """Identify a checkpoint by its weights and statistics, so that it may be moved or renamed."""
    digest = hashlib.sha256()
    for path in (each for folder in folders for each in sorted(folder.glob("*.safetensors"))):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_path(path)
    partial.write_bytes(content)
    partial.replace(path)


def try_lock(name: str, kind: int = fcntl.LOCK_EX) -> int | None:
    """A descriptor that holds this user's lock of that name until it is closed, or None if another holds it."""
    path = Path(tempfile.gettempdir()) / f"vt-bridge-{os.getuid()}-{name}.lock"
    descriptor = os.open(path, os.O_CREAT | os.O_RDONLY | os.O_NOFOLLOW, 0o600)
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Keep a second command out of a folder that this one fills."""
    descriptor = try_lock(hashlib.sha256(bytes(folder.resolve())).hexdigest()[:16])
    if descriptor is None:
        raise UserError(f"another command is writing to {folder}; wait for it, or choose another folder")
    try:
        yield
    finally:
        os.close(descriptor)
