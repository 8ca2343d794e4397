"""Training a large model through low-rank changes to its frozen weights.

A step then needs no gradient, optimiser state or cast for those weights, which are most of its
time and memory. Afterwards the changes are added to the weights, and no trace of them remains.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from l2a.models.device import Device

# With these, adapters learn well from the rate that suits the full weights.
_GAIN, _RATE_FACTOR = 1 / 3, 2.5


class _Adapted(nn.Module):
    def __init__(self, linear: nn.Linear, rank: int, gain: float, dtype: torch.dtype) -> None:
        super().__init__()
        self.gain = gain
        self.weight = linear.weight.detach().to(dtype)
        self.bias = None if linear.bias is None else linear.bias.detach().to(dtype)
        down = torch.randn(rank, linear.in_features) / linear.in_features**0.5
        self.down = nn.Parameter(down.to(linear.weight))
        self.up = nn.Parameter(linear.weight.new_zeros(linear.out_features, rank))

    def forward(self, inputs: Tensor) -> Tensor:
        flat = inputs.flatten(0, -2).to(self.weight.dtype)
        outputs = functional.linear(flat, self.weight, self.bias)
        if len(self.down):
            outputs.addmm_(flat @ self.down.T, self.up.T.to(outputs.dtype), alpha=self.gain)
        return outputs.view(*inputs.shape[:-1], -1)


@contextmanager
def adapted(model: Any, device: Device, rank: int | None, frozen_share: float) -> Iterator[float]:
    """Inside the block, adapters of this rank are the model's only trainable weights.

    The lowest `frozen_share` of the dense layers gets none. With no rank, or no dense layer but the
    pooler, nothing changes. The block is given the factor for its learning rate.
    """
    linears = {name: m for name, m in model.named_modules() if type(m) is nn.Linear}
    if rank is None or all("pooler" in name for name in linears):
        yield 1
        return
    trainable = [weight for weight in model.parameters() if weight.requires_grad]
    first = int(frozen_share * len(linears))
    dtype = torch.bfloat16 if device.mixed else torch.float32
    # A step of the full weights moves an output in proportion to the width, and this one's to rank.
    gain = _GAIN * model.config.hidden_size / rank
    model.requires_grad_(False)
    for position, (name, linear) in enumerate(linears.items()):
        adapter = _Adapted(linear, rank if position >= first else 0, gain, dtype)
        model.set_submodule(name, adapter.requires_grad_(position >= first))
    try:
        yield _RATE_FACTOR
    finally:
        for name, linear in linears.items():
            adapter = model.get_submodule(name)
            linear.weight.data.addmm_(adapter.up.data, adapter.down.data, alpha=gain)
            model.set_submodule(name, linear)
        for weight in trainable:
            weight.requires_grad_(True)
