"""A network that gives logits for each word of a text of any length."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from l2a.data.words import spaced
from l2a.errors import L2AError
from l2a.models.batching import Sheet
from l2a.models.device import Device
from l2a.models.network import MeanPooled, Outputs, Plan, SheetResult, StockClassifier
from l2a.models.windows import cut_windows


class Tagger(StockClassifier):
    """A transformers token classifier. A word is read at its first token, as pipelines do."""

    packs = True
    reads = "words"

    def __init__(self, model: Any, tokenizer: Any, device: Device, max_length: int | None) -> None:
        if not tokenizer.is_fast:
            raise L2AError(f"The tokenizer of {model.name_or_path} gives no character offsets.")
        super().__init__(model, tokenizer, device, max_length)
        self.crf: Any = nn.Identity()

    def tokenize(self, texts: Sequence[str], **options: Any) -> Any:
        return super().tokenize([spaced(text) for text in texts], **options)

    def count_cut(self, texts: Sequence[str], window: int) -> int:
        return 0

    def plan(self, texts: Sequence[str], max_length: int | None = None) -> Plan:
        texts = [spaced(text) for text in texts]
        encoded = super().tokenize(texts, truncation=False, max_length=None, verbose=False)
        windows = cut_windows(texts, encoded.encodings, max_length or self.max_length)
        return Plan(self.lay_out(windows.sequences), windows)

    def embed(self, output: Any, sheet: Sheet) -> Tensor:
        return MeanPooled.from_sums(sheet.sums(output.logits))

    def token_logits(self, output: Any) -> Tensor:
        return self.classify(output.logits.float())

    def gather(self, plan: Plan, results: Sequence[SheetResult]) -> Outputs:
        """All but the logits come from a text's first window."""
        assert plan.windows
        starts, before = np.zeros(len(plan.windows.sequences), np.int64), 0
        for sheet in plan.sheets:
            for index, row, start, _ in sheet.places:
                starts[index] = before + row * sheet.ids.shape[1] + start
            before += sheet.ids.numel()
        tokens = [r.token_logits.flatten(0, 1) for r in results if r.token_logits is not None]
        picks = torch.from_numpy(plan.windows.word_indices(starts, before))
        logits = torch.cat([*tokens, torch.zeros_like(tokens[0][:1])])[picks]
        found, count = super().gather(plan, results), len(picks)
        firsts = {
            key: getattr(found, key)[:count] for key in ("embeddings", "states", "attentions")
        }
        return replace(found, logits=self.crf(logits), **firsts)
