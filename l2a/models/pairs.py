"""A network that embeds the two texts of a pair apart, and compares them."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from l2a.data.records import sides
from l2a.models.batching import Sheet
from l2a.models.network import Network, Plan

# These bring the product and the cosine to about the size of the differences.
_PRODUCT_GAIN, _COSINE_GAIN = 4.0, 2.0


class PairNetwork(Network):
    """An embedding is the mean token states of both sides, and the head reads how they differ."""

    packs = True
    reads = "apart"

    @staticmethod
    def head_width(hidden_size: int) -> int:
        return 3 * hidden_size + 1

    @property
    def width(self) -> int:
        return int(2 * self.model.config.hidden_size)

    def count_cut(self, texts: Sequence[str], window: int) -> int:
        return super().count_cut([max(sides(text), key=len) for text in texts], window)

    def plan(self, texts: Sequence[str], max_length: int | None = None) -> Plan:
        return super().plan([side for text in texts for side in sides(text)], max_length)

    def embed(self, output: Any, sheet: Sheet) -> Tensor:
        return self.from_sums(sheet.sums(output.last_hidden_state))

    @staticmethod
    def from_sums(total: Tensor) -> Tensor:
        return functional.normalize(total, dim=-1)

    def head_inputs(self, embeddings: Tensor) -> Tensor:
        first, second = embeddings.chunk(2, dim=-1)
        apart, product = first - second, first * second
        cosine = product.sum(dim=-1, keepdim=True)
        return torch.cat([apart.abs(), apart, _PRODUCT_GAIN * product, _COSINE_GAIN * cosine], -1)
