"""The state of a training run, saved now and then so that an interrupted run can go on."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
import torch

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.correctors.curves import Curves
from vt_bridge_ros.system.files import write_atomically

INTERVAL_STEPS = 100


class Snapshots:
    """A hidden file beside `out`. Its name comes from `run`, a text of all settings, so no other run resumes it."""

    def __init__(
        self,
        out: Path,
        run: str,
        parameters: Mapping[str, torch.Tensor],
        optimiser: torch.optim.Optimizer,
        curves: Curves,
    ) -> None:
        self._path = out.with_name(f".{out.name}.{hashlib.sha256(run.encode()).hexdigest()[:12]}.safetensors")
        self._parameters = parameters
        self._optimiser = optimiser
        self._curves = curves

    def save_if_due(self, steps_done: int) -> None:
        if steps_done % INTERVAL_STEPS:
            return
        tensors = {"steps_done": torch.tensor(steps_done), "curves": torch.tensor(self._curves.rows)}
        tensors |= {f"model/{name}": value for name, value in self._parameters.items()}
        for number, state in self._optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{name}": value for name, value in state.items()}
        write_atomically(self._path, safetensors.torch.save(tensors))

    @torch.no_grad()
    def restore(self) -> int:
        """Load the last snapshot, if there is one, and return the number of steps that are done."""
        if not self._path.exists():
            return 0
        try:
            tensors = safetensors.torch.load(self._path.read_bytes())
        except safetensors.SafetensorError:
            raise UserError(f"the training's snapshot {self._path} is damaged; remove it to start again") from None
        steps_done = int(tensors.pop("steps_done"))
        self._curves.rows = tensors.pop("curves").tolist()
        groups: dict[str, dict[str, torch.Tensor]] = {}
        for key, value in tensors.items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = value
        for name, value in groups.pop("model").items():
            self._parameters[name].copy_(value)
        state = {int(number): values for number, values in groups.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})
        return steps_done

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
