"""Random state that belongs to a run and never to the process."""

import random
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np


def generator_for(seed: int, purpose: str) -> np.random.Generator:
    """Give each purpose its own stream, so that changing one stage does not shift another."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


@contextmanager
def seeded(rng: np.random.Generator) -> Iterator[None]:
    """Seed the global generators for code that knows no others, and restore them afterwards."""
    seed = int(rng.integers(2**32))
    python_state, numpy_state = random.getstate(), np.random.get_state()
    # Rule-based generators start seconds sooner if nothing imports torch for them.
    with _torch_seeded(seed) if "torch" in sys.modules else nullcontext():
        random.seed(seed)
        np.random.seed(seed)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)


@contextmanager
def _torch_seeded(seed: int) -> Iterator[None]:
    import torch

    # Asking for the state of a GPU that is not in use would start CUDA on it.
    gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    with torch.random.fork_rng(devices=gpus, device_type="cuda"):
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)
        yield
