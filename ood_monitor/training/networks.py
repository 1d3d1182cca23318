"""The torch pieces that trainers share: stacked layers, and a loop that keeps the best weights."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from ood_monitor.robot.transitions import Flags, Floats

BATCH = 256
_CHECKS = 20
_VALIDATION_ROWS = 4000


class Stack(nn.Module):
    """`members` independent perceptrons as one batched product: (members, n, in) to (.., out)."""

    def __init__(
        self, members: int, sizes: Sequence[int], activation: Callable[[Tensor], Tensor]
    ) -> None:
        super().__init__()
        self.activation = activation

        def uniform(inputs: int, *shape: int) -> nn.Parameter:
            return nn.Parameter((2 * torch.rand(members, *shape) - 1) / math.sqrt(inputs))

        self._layers = [(uniform(i, i, o), uniform(i, 1, o)) for i, o in pairwise(sizes)]
        self._registered = nn.ParameterList(part for layer in self._layers for part in layer)

    def forward(self, values: Tensor) -> Tensor:
        """Apply every layer, with no activation after the last."""
        for depth, (weight, bias) in enumerate(self._layers):
            values = torch.baddbmm(bias, self.activation(values) if depth else values, weight)
        return values

    def layers(self) -> list[tuple[Floats, Floats]]:
        """Return each layer's (members, in, out) weights and (members, 1, out) biases."""
        return [(to_numpy(weight), to_numpy(bias)) for weight, bias in self._layers]

    def assign(self, layers: Sequence[tuple[Floats, Floats]]) -> None:
        """Give every member these (in, out) weights and (out,) biases."""
        for (weight, bias), (new_weight, new_bias) in zip(self._layers, layers, strict=True):
            weight.data[:], bias.data[:] = to_tensor(new_weight), to_tensor(new_bias)


def seed_torch(seed: int) -> None:
    """Make the next fit repeatable. One thread, since sums depend on how they are shared out."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)


@contextmanager
def _no_denormals() -> Iterator[None]:
    """Decayed weights become denormal, which is slow. The switch acts on all code in the thread."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@_no_denormals()
def optimise(
    network: nn.Module,
    loss: Callable[[Tensor], Tensor],
    training: Tensor,
    validation: Tensor,
    steps: int,
    rate: float = 4e-3,
    decay: float = 0.01,
) -> None:
    """Minimise `loss(row indices)` with AdamW; keep the weights that validate best."""
    steps = max(steps, _CHECKS)
    validation = validation[:: math.ceil(len(validation) / _VALIDATION_ROWS)]
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=decay, fused=True)
    least, best = math.inf, copy.deepcopy(network.state_dict())
    for step in range(1, steps + 1):
        done = step / steps
        optimiser.param_groups[0]["lr"] = rate * min(done / 0.05, 1.0) * (1.001 - done)
        optimiser.zero_grad()
        torch.autograd.backward(loss(training[torch.randint(len(training), (BATCH,))]))
        optimiser.step()
        if (steps - step) % (steps // _CHECKS) == 0:
            network.eval()
            with torch.no_grad():
                if (value := loss(validation).item()) < least:
                    least, best = value, copy.deepcopy(network.state_dict())
            network.train()
    network.load_state_dict(best)
    network.eval()


def to_tensor(values: Floats) -> Tensor:
    """Return `values` as float32."""
    return torch.as_tensor(values, dtype=torch.float32)


def to_numpy(values: Tensor) -> Floats:
    """Return `values` as float64."""
    return np.asarray(values.detach().numpy(), dtype=float)


def indices(mask: Flags) -> Tensor:
    """Return where `mask` is true."""
    return torch.as_tensor(np.flatnonzero(mask))
