"""The network's operations in PyTorch, for training."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from vt_bridge_ros.core.arrays import Array, Floats, Stamps
from vt_bridge_ros.correctors.vt_bridge.network import FEATURES, Network
from vt_bridge_ros.correctors.vt_bridge.settings import VtBridgeSettings


class TorchOps:
    """Implements `network.Ops`. A weight is created when it is first used, and then kept in `parameters`."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.parameters: dict[str, nn.Parameter] = {}
        self._modules: dict[str, nn.Module] = {}

    def weights(self) -> dict[str, Floats]:
        return {name: parameter.detach().cpu().numpy() for name, parameter in self.parameters.items()}

    def linear(self, x: Tensor, name: str, outputs: int) -> Tensor:
        return self._apply(x, name, lambda: nn.Linear(x.shape[-1], outputs))

    def layer_norm(self, x: Tensor, name: str) -> Tensor:
        return self._apply(x, name, lambda: nn.LayerNorm(x.shape[-1]))

    def parameter(self, name: str, initial: Callable[[], Array]) -> Tensor:
        if name not in self.parameters:
            self.parameters[name] = nn.Parameter(self.constant(initial()))
        return self.parameters[name]

    def constant(self, values: Array) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)

    def take(self, x: Tensor, indices: Stamps | Tensor, axis: int) -> Tensor:
        table = torch.as_tensor(indices, device=self.device)
        return x.index_select(axis, table.ravel()).view(*x.shape[:axis], *table.shape, *x.shape[axis + 1 :])

    def last_rows(self, x: Tensor, count: int) -> Tensor:
        return x[:, x.shape[1] - count :]

    def row_count(self, x: Tensor) -> int:
        return x.shape[1]

    def concatenate(self, first: Tensor, second: Tensor, axis: int) -> Tensor:
        return torch.cat([first.expand_as(second) if axis == FEATURES else first, second], axis)

    def add(self, x: Tensor, y: Tensor) -> Tensor:
        return x + y

    def relu(self, x: Tensor) -> Tensor:
        return x.relu()

    def attention(self, queries: Tensor, keys: Tensor, values: Tensor, heads: int, bias: Tensor | None) -> Tensor:
        queries, keys, values = (torch.unflatten(x, -1, (heads, -1)).transpose(1, 2) for x in (queries, keys, values))
        return functional.scaled_dot_product_attention(queries, keys, values, bias).transpose(1, 2).flatten(2)

    def _apply(self, x: Tensor, name: str, create: Callable[[], nn.Module]) -> Tensor:
        if name not in self._modules:
            self._modules[name] = create().to(self.device)
            self.parameters.update(self._modules[name].named_parameters(prefix=name))
        output: Tensor = self._modules[name](x)
        return output


class TorchNetwork(Network[Tensor]):
    """The network with new random weights, which are in `ops.parameters`."""

    ops: TorchOps

    def __init__(
        self, settings: VtBridgeSettings, horizon: int, dof: int, *, causal: bool, device: str = "cpu"
    ) -> None:
        super().__init__(TorchOps(torch.device(device)), settings, horizon, dof, causal=causal)
        # One pass creates the weights.
        plan_features = self.encode_plan(torch.zeros(1, horizon, dof, device=device))
        indices = torch.zeros(1, 1, dtype=torch.long, device=device)
        self.predict(plan_features, torch.zeros(1, settings.window, dof, device=device), indices)

    def predict(self, plan_features: Tensor, loads: Tensor, indices: Tensor) -> Tensor:
        """Return the residuals at a chunk's `indices`, from the features of its plan and the loads up to each."""
        load_features, _ = self.encode_window(loads)
        return self.residual(plan_features, load_features, indices)
