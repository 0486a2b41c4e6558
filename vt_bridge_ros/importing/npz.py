"""Reading a run from a NumPy .npz archive."""

import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

from numpy.lib.npyio import NpzFile

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.importing.mapping import Column
from vt_bridge_ros.importing.runs import MAX_BYTES, Run, find_name, select_columns


def read_npz(path: Path, columns: Sequence[Column]) -> Run:
    """Read these columns from an archive. The longer side of each array is taken as its samples."""
    names = dict.fromkeys(column.name for column in columns)
    try:
        with path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
            arrays = {name: _read_array(archive, name) for name in names}
    except (EOFError, KeyError, MemoryError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        if "pickle" in str(error):
            raise UserError("it holds pickled objects, which are never loaded; save plain arrays") from None
        raise UserError(f"it is no whole npz file ({error}); restore it") from None
    return Run(select_columns(columns, arrays))


def _read_array(archive: NpzFile, name: str) -> Array:
    """Return an array with a row for each sample. An archive's only array needs no name."""
    key = archive.files[0] if not name and len(archive.files) == 1 else find_name(name, archive.files, "array")
    if archive.zip and archive.zip.getinfo(f"{key}.npy").file_size > MAX_BYTES:
        raise UserError(f"its array {key!r} is larger than {MAX_BYTES} bytes; split the recording")
    array = archive[key]
    # The kinds are floats, and integers with and without a sign.
    if array.dtype.kind not in "fiu" or array.ndim not in (1, 2) or not array.size:
        raise UserError(f"its array {key!r} is {array.dtype} {array.shape}; give rows or columns of numbers")
    return array.T if array.ndim == 2 and array.shape[0] < array.shape[1] else array
