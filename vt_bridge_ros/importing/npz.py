"""NumPy's archives."""

import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.importing.mapping import Column
from vt_bridge_ros.importing.runs import MAX_BYTES, Run, find, select


def read_npz(path: Path, columns: Sequence[Column]) -> Run:
    """An array's longer side counts its samples."""
    arrays = {}
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            for name in dict.fromkeys(column.name for column in columns):
                key = find(name, archive.files, "array") if name or len(archive.files) != 1 else archive.files[0]
                if archive.zip and archive.zip.getinfo(f"{key}.npy").file_size > MAX_BYTES:
                    raise UserError(f"its array {key!r} is larger than {MAX_BYTES} bytes; split the recording")
                if (array := archive[key]).dtype.kind not in "fiu" or array.ndim not in (1, 2) or not array.size:
                    raise UserError(
                        f"its array {key!r} is {array.dtype} {array.shape}; give rows or columns of numbers"
                    )
                arrays[name] = array.T if array.ndim == 2 and array.shape[0] < array.shape[1] else array
    except (EOFError, KeyError, MemoryError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        if "pickle" in str(error):
            raise UserError("it holds pickled objects, which are never loaded; save plain arrays") from None
        raise UserError(f"it is no whole npz file ({error}); restore it") from None
    return Run(select(columns, arrays))
