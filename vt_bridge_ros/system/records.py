"""The JSON files that say what a stored output is and what it was made from."""

import json
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.system.files import write_atomically


class Record(BaseModel):
    """A stored JSON file. A subclass whose format changes raises `format_version`, and migrates what is older."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format_version: int = Field(1, ge=1, le=1)

    def write(self, path: Path) -> None:
        write_atomically(path, self.model_dump_json(indent=2).encode())

    def claim(self, path: Path) -> None:
        """Begin resumable work, or make sure that the work begun earlier is the same."""
        if not path.exists():
            self.write(path)
        elif changes := differences(read_record(type(self), path, ""), self):
            raise UserError(f"{path.parent} was begun with {changes}; use the same settings or another folder")


def read_record[R: Record](kind: type[R], path: Path, remedy: str) -> R:
    """Read and validate a JSON file. `remedy` is what the error advises if there is none."""
    if not path.is_file():
        raise UserError(f"{path} not found; {remedy}")
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError as error:
        first = error.errors()[0]
        for problem in error.errors():
            if problem["loc"] == ("format_version",):
                raise UserError(f"{path} has format {problem['input']}; upgrade vt-bridge to read it") from None
        key = ".".join(map(str, first["loc"]))
        raise UserError(f"{path} is damaged ({key} {first['msg']}); restore it or make it again") from None


def differences(stored: BaseModel, present: BaseModel) -> str:
    """Name each field that differs, with both values. Empty if none does."""
    found = []
    for key, then in stored:
        now = getattr(present, key)
        if then != now:
            nested = isinstance(then, BaseModel)
            found.append(differences(then, now) if nested else f"{key} {json.dumps(then)} (now {json.dumps(now)})")
    return ", ".join(found)
