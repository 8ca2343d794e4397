"""A network that compares the two texts of a pair."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from l2a.data.records import sides
from l2a.errors import L2AError
from l2a.models.batching import Sheet
from l2a.models.device import Device
from l2a.models.network import Network, Plan

# These bring the product and the cosine to about the size of the differences.
_PRODUCT_GAIN, _COSINE_GAIN = 4.0, 2.0


class PairNetwork(Network):
    """Averages each side's tokens, which the encoder reads `together` or `apart`.

    An embedding is both means, and the head reads how they differ.
    """

    packs = True

    def __init__(
        self, model: Any, tokenizer: Any, head: nn.Linear, device: Device, max_length: int | None
    ) -> None:
        if not tokenizer.is_fast:
            raise L2AError(f"The tokenizer of {model.name_or_path} cannot tell a pair's sides.")
        super().__init__(model, tokenizer, head, device, max_length)
        self.reads = model.config.l2a_pairs

    @staticmethod
    def head_width(hidden_size: int) -> int:
        return 3 * hidden_size + 1

    @property
    def width(self) -> int:
        return int(2 * self.model.config.hidden_size)

    def count_cut(self, texts: Sequence[str]) -> int:
        if self.reads == "together":
            return super().count_cut(texts)
        return super().count_cut([max(sides(text), key=len) for text in texts])

    def plan(self, texts: Sequence[str], max_length: int | None = None) -> Plan:
        if self.reads == "apart":
            texts = [side for text in texts for side in [*sides(text), ""][:2]]
        return super().plan(texts, max_length)

    def embed(self, output: Any, sheet: Sheet) -> Tensor:
        states = output.last_hidden_state
        if self.reads == "apart":
            return functional.normalize(sheet.sums(states), dim=-1)
        seconds = 0 if sheet.seconds is None else sheet.seconds.to(states)[..., None]
        return self.from_sums(sheet.sums(states * (1 - seconds)), sheet.sums(states * seconds))

    @staticmethod
    def from_sums(first: Tensor, second: Tensor) -> Tensor:
        return torch.cat([functional.normalize(side, dim=-1) for side in (first, second)], dim=-1)

    def head_inputs(self, embeddings: Tensor) -> Tensor:
        first, second = embeddings.chunk(2, dim=-1)
        apart, product = first - second, first * second
        cosine = product.sum(dim=-1, keepdim=True)
        return torch.cat([apart.abs(), apart, _PRODUCT_GAIN * product, _COSINE_GAIN * cosine], -1)
