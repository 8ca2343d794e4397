"""Where models run, and in which precision."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import torch as pytorch

from l2a.config import Config
from l2a.errors import L2AError

# Larger calls fall out of a CPU's caches, and past the last figure they no longer help a GPU.
_LEAST_TOKENS, _CPU_TOKENS, _MOST_TOKENS = 512, 2048, 32_768
# What training stores for one token, for each layer and each unit of width, with room to spare.
_BYTES_A_UNIT = 128
# What a CPU call of a base-sized model may store, and so what any run must have room for.
_CPU_BYTES = _CPU_TOKENS * _BYTES_A_UNIT * 768 * 12


@dataclass(frozen=True)
class Device:
    """A torch device, and whether matrix products on it use bfloat16."""

    torch: pytorch.device
    mixed: bool = False

    @classmethod
    def from_config(cls, config: Config) -> Self:
        device = find_device(config.device)
        return cls(device, config.precision == "auto" and _gains_from_bfloat16(device))

    def most_tokens(self, architecture: Any) -> int:
        """The tokens of one call to a model, whose activations must fit in the device's memory."""
        if self.torch.type == "cpu":
            return _CPU_TOKENS
        return min(self.most_held(architecture), _MOST_TOKENS)

    def most_held(self, architecture: Any) -> int:
        """The tokens whose activations a training step may keep for its backward pass."""
        a_token = _BYTES_A_UNIT * architecture.hidden_size * architecture.num_hidden_layers
        if self.torch.type == "cpu":
            return max(_CPU_BYTES // a_token, _CPU_TOKENS)
        return max(_free_bytes(self.torch) // 2 // a_token, _LEAST_TOKENS)

    def autocast(self, *, exact: bool = False) -> pytorch.autocast:
        """A block in mixed precision, unless `exact`."""
        enabled = self.mixed and not exact
        return pytorch.autocast(self.torch.type if enabled else "cpu", pytorch.bfloat16, enabled)

    @property
    def fuses_attention(self) -> bool:
        """In bfloat16, the CPU's fused kernel is slower than plain products."""
        return not (self.mixed and self.torch.type == "cpu")


def find_device(name: str = "auto") -> pytorch.device:
    """The named device, or for `auto` the first present of CUDA, MPS and CPU."""
    present = [f"cuda:{index}" for index in range(pytorch.cuda.device_count())]
    present = ["cuda", *present] if present else []
    present += ["mps", "cpu"] if pytorch.backends.mps.is_available() else ["cpu"]
    if name not in ("auto", *present):
        raise L2AError(f"There is no device {name!r} here. Choose from auto, {', '.join(present)}.")
    return pytorch.device(present[0] if name == "auto" else name)


@cache
def _free_bytes(device: pytorch.device) -> int:
    """Asked once, since torch then holds on to memory, which would look taken."""
    if device.type == "cuda":
        return int(pytorch.cuda.mem_get_info(device)[0])
    return int(pytorch.mps.recommended_max_memory() - pytorch.mps.driver_allocated_memory())


def _gains_from_bfloat16(device: pytorch.device) -> bool:
    if device.type == "cuda":
        return bool(pytorch.cuda.is_bf16_supported(including_emulation=False))
    if device.type == "mps":
        return bool(pytorch.backends.mps.is_macos_or_newer(14, 0))
    # Without these instructions bfloat16 is emulated, and far slower than float32.
    return bool(pytorch.cpu._is_avx512_bf16_supported())
