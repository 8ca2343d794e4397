"""Length-sorted batches with little padding."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

_MOST_TOKENS = 2048
# One more call to a model costs about as much as this many padded tokens.
_MOST_PADDING = 96


def length_groups(lengths: Sequence[int], scale: int = 1) -> list[list[int]]:
    """Group indices by length, longest first. `scale` enlarges the groups for an accelerator."""
    groups: list[list[int]] = []
    width = padding = 0
    for index in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        padding += width - lengths[index]
        full = not groups or (len(groups[-1]) + 1) * width > _MOST_TOKENS * scale
        if full or padding > _MOST_PADDING * scale**2:
            groups.append([])
            width, padding = lengths[index], 0
        groups[-1].append(index)
    return groups


def pad(sequences: Sequence[Sequence[int]], pad_id: int, device: torch.device) -> dict[str, Tensor]:
    """Token ids as a model's inputs, padded on the right."""
    lengths = np.array([len(sequence) for sequence in sequences])
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(mask.shape, pad_id, dtype=np.int64)
    ids[mask] = np.concatenate(sequences)
    return {
        "input_ids": torch.from_numpy(ids).to(device),
        "attention_mask": torch.from_numpy(mask.astype(np.int64)).to(device),
    }
