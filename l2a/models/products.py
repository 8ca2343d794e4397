"""Faster float32 matrix products on a CPU, where no gradient is needed.

Torch gives them to MKL, which reaches half of oneDNN's speed on AMD processors with AVX-512.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

# Below this, looking at every call costs more than the products gain.
_LEAST_TOKENS = 64


class _OneDNN(TorchFunctionMode):
    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is functional.linear and len(args) == 3:
            return torch.ops.mkldnn._linear_pointwise(*args, "none", [], "")
        return function(*args, **kwargs or {})


def fast_products(tokens: torch.Tensor) -> AbstractContextManager[Any]:
    """A block for a model's pass over these tokens, inside any block for mixed precision."""
    exact = tokens.is_cpu and not torch.is_autocast_enabled("cpu")
    wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
    suits = torch.backends.mkldnn.is_available() and wide
    pays = tokens.numel() >= _LEAST_TOKENS and not torch.is_grad_enabled()
    return _OneDNN() if exact and suits and pays else nullcontext()
