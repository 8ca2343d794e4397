"""Logits of texts that come from several calls. A tagger's are padded to each call's longest."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


def unstack(logits: Tensor) -> list[Tensor]:
    """Each text's own, without padding."""
    if logits.dim() == 2:
        return list(logits)
    real = logits.any(dim=2)
    return list(logits[real].split(real.sum(dim=1).tolist()))


def stack(rows: Sequence[Tensor]) -> Tensor:
    return torch.stack(list(rows)) if rows[0].dim() == 1 else pad_sequence(list(rows), True)


def join(parts: Sequence[Tensor]) -> Tensor:
    if len({part.shape[1:] for part in parts}) == 1:
        return torch.cat(list(parts))
    return stack([row for part in parts for row in part])
