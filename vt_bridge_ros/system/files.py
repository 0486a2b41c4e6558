"""Atomic output files and folders, fingerprints of checkpoints, and file locks."""

import fcntl
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vt_bridge_ros.core.errors import UserError

# The number of hexadecimal digits that are kept of a hash.
_HASH_DIGITS = 16


def refuse_existing(path: Path) -> None:
    """Raise a `UserError` if something is already at the path of an output."""
    if path.exists():
        raise UserError(f"{path} exists and is never overwritten; choose another name or remove it")


def partial_path(path: Path) -> Path:
    """Return the hidden path at which an output is written until it is complete."""
    return path.with_name(f".{path.name}.partial")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a hidden path for the caller to create and fill. It is renamed to `path` on success, or else removed."""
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
    """Return a hash of a checkpoint's weights and statistics, which identifies it even if it is moved or renamed."""
    digest = hashlib.sha256()
    for folder in folders:
        for path in sorted(folder.glob("*.safetensors")):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:_HASH_DIGITS]


def write_atomically(path: Path, content: bytes) -> None:
    """Write or replace a file atomically, so that a reader never sees a part of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_path(path)
    partial.write_bytes(content)
    partial.replace(path)


def try_lock(name: str, mode: int = fcntl.LOCK_EX) -> int | None:
    """Take this user's lock of that name. Return a descriptor that holds it until closed, or None if it is taken."""
    path = Path(tempfile.gettempdir()) / f"vt-bridge-{os.getuid()}-{name}.lock"
    descriptor = os.open(path, os.O_CREAT | os.O_RDONLY | os.O_NOFOLLOW, 0o600)
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def is_locked(name: str) -> bool:
    """Return whether any process holds this user's lock of that name exclusively."""
    descriptor = try_lock(name, fcntl.LOCK_SH)
    if descriptor is None:
        return True
    os.close(descriptor)
    return False


@contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Lock an output folder, or raise a `UserError` if another command is writing to it."""
    descriptor = try_lock(hashlib.sha256(bytes(folder.resolve())).hexdigest()[:_HASH_DIGITS])
    if descriptor is None:
        raise UserError(f"another command is writing to {folder}; wait for it, or choose another folder")
    try:
        yield
    finally:
        os.close(descriptor)
