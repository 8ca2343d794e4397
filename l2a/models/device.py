"""Where models run, and in which precision."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Self

import torch as pytorch
from torch.nn.attention import SDPBackend, sdpa_kernel

from l2a.config import Config
from l2a.errors import L2AError


@dataclass(frozen=True)
class Device:
    """A torch device, and whether matrix products on it use bfloat16."""

    torch: pytorch.device
    mixed: bool = False

    @classmethod
    def from_config(cls, config: Config) -> Self:
        device = find_device(config.device)
        return cls(device, config.precision == "auto" and _gains_from_bfloat16(device))

    @property
    def batch_scale(self) -> int:
        """Accelerators lose more to extra calls than to padding."""
        return 1 if self.torch.type == "cpu" else 4

    def autocast(self, *, exact: bool = False) -> pytorch.autocast:
        """A block in mixed precision, unless `exact`."""
        enabled = self.mixed and not exact
        return pytorch.autocast(self.torch.type if enabled else "cpu", pytorch.bfloat16, enabled)

    def attention(self) -> AbstractContextManager[object]:
        """Avoid the fused CPU kernel in training, where its bfloat16 gradient is slow."""
        slow = self.mixed and self.torch.type == "cpu" and pytorch.is_grad_enabled()
        return sdpa_kernel(SDPBackend.MATH) if slow else nullcontext()


def find_device(name: str = "auto") -> pytorch.device:
    """The named device, or for `auto` the first present of CUDA, MPS and CPU."""
    present = [f"cuda:{index}" for index in range(pytorch.cuda.device_count())]
    present = ["cuda", *present] if present else []
    present += ["mps", "cpu"] if pytorch.backends.mps.is_available() else ["cpu"]
    if name not in ("auto", *present):
        raise L2AError(f"There is no device {name!r} here. Choose from auto, {', '.join(present)}.")
    return pytorch.device(present[0] if name == "auto" else name)


def _gains_from_bfloat16(device: pytorch.device) -> bool:
    if device.type == "cuda":
        return bool(pytorch.cuda.is_bf16_supported(including_emulation=False))
    if device.type == "mps":
        return bool(pytorch.backends.mps.is_macos_or_newer(14, 0))
    # Without these instructions bfloat16 is emulated, and far slower than float32.
    return bool(pytorch.cpu._is_avx512_bf16_supported())
