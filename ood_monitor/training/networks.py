"""The torch pieces that trainers share: stacked perceptrons, and the loop that fits them."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from ood_monitor.robot.transitions import Floats

_RATE = 1e-2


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


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Make a fit repeatable, and leave torch as the caller had it."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # sums depend on how they are shared out
    torch.set_flush_denormal(True)  # decayed weights become denormal, which is slow
    try:
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


def optimise(network: nn.Module, loss: Callable[[], Tensor], steps: int, decay: float) -> None:
    """Minimise `loss`, which draws its own batch, with AdamW."""
    optimiser = torch.optim.AdamW(network.parameters(), _RATE, weight_decay=decay, fused=True)
    for step in range(1, steps + 1):
        done = step / steps
        optimiser.param_groups[0]["lr"] = _RATE * min(done / 0.05, 1.0) * (1.001 - done)
        optimiser.zero_grad()
        torch.autograd.backward(loss())
        optimiser.step()
    network.eval()


def draw(rows: Tensor, count: int) -> Tensor:
    """Return `count` of `rows`, at random."""
    return rows[torch.randint(len(rows), (count,))]


def to_tensor(values: Floats) -> Tensor:
    """Return `values` as float32."""
    return torch.as_tensor(values, dtype=torch.float32)


def to_numpy(values: Tensor) -> Floats:
    """Return `values` as float64."""
    return np.asarray(values.detach().numpy(), dtype=float)
