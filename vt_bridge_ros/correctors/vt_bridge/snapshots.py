"""The state of a training run, saved now and then so that an interrupted run can go on."""

import hashlib
from pathlib import Path

import safetensors.torch
import torch

from vt_bridge_ros.system.files import write_whole

PERIOD = 100


class Snapshots:
    """A snapshot's name comes from the run's settings, so a run never resumes from another's."""

    def __init__(
        self,
        out: Path,
        settings: str,
        model: torch.nn.Module,
        optimiser: torch.optim.Optimizer,
        curves: list[list[float]],
    ) -> None:
        self._path = out.with_name(f".{out.name}.{hashlib.sha256(settings.encode()).hexdigest()[:12]}.safetensors")
        self._model = model
        self._optimiser = optimiser
        self._curves = curves

    def save_if_due(self, steps_done: int) -> None:
        if steps_done % PERIOD:
            return
        tensors = {"steps_done": torch.tensor(steps_done), "curves": torch.tensor(self._curves)}
        tensors |= {f"model/{name}": value for name, value in self._model.state_dict().items()}
        for number, state in self._optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{name}": value for name, value in state.items()}
        write_whole(self._path, safetensors.torch.save(tensors))

    def restore(self) -> int:
        """Return the number of steps already done."""
        if not self._path.exists():
            return 0
        tensors = safetensors.torch.load(self._path.read_bytes())
        steps_done = int(tensors.pop("steps_done"))
        self._curves[:] = tensors.pop("curves").tolist()
        groups: dict[str, dict[str, torch.Tensor]] = {}
        for key, value in tensors.items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = value
        self._model.load_state_dict(groups.pop("model"))
        state = {int(number): values for number, values in groups.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})
        return steps_done

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
