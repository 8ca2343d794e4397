"""Conditional BERT (Wu et al., 2019): a masked language model that has learnt to follow a label."""

from typing import Self

import numpy as np

from l2a.config import Config
from l2a.data.records import Row
from l2a.generators.mlm import MaskedLMGenerator
from l2a.generators.protocol import Request
from l2a.generators.tuning import IGNORED, labelled_examples, tune
from l2a.models.device import Device
from l2a.models.loading import load_masked_lm

_LABEL_TOKENS, _TEXT_TOKENS = 12, 96
_MASKED_SHARE = 0.25


class ConditionalGenerator(MaskedLMGenerator):
    """The label stands before the text. The paper's segment embeddings exist only in BERT."""

    steps: int

    @classmethod
    def from_config(cls, config: Config) -> Self:
        device = Device.from_config(config)
        made = cls(*load_masked_lm(config.mlm.model, device, lowered=False), config.mlm, device)
        made.steps = config.cbert.steps
        return made

    def learn_from(self, request: Request) -> None:
        rows, builder = labelled_examples(request, "cbert"), self._builder
        tune(builder.model, builder.device, rows, self._lesson, self.steps, request.rng)

    def _prefix(self, label: str | None) -> list[int]:
        if label is None:
            return []
        return [*self._encode(label)[:_LABEL_TOKENS], self._builder.tokenizer.sep_token_id]

    def _lesson(self, row: Row, rng: np.random.Generator) -> tuple[list[int], list[int]]:
        tokenizer, prefix = self._builder.tokenizer, self._prefix(row.label)
        text = self._encode(row.text)[: min(_TEXT_TOKENS, self._builder.room - len(prefix))]
        ids = [tokenizer.cls_token_id, *prefix, *text, tokenizer.sep_token_id]
        targets = [IGNORED] * len(ids)
        masked = rng.permutation(len(text))[: max(1, round(_MASKED_SHARE * len(text)))]
        for position in (1 + len(prefix) + masked).tolist():
            targets[position], ids[position] = ids[position], tokenizer.mask_token_id
        return ids, targets

    def _encode(self, text: str) -> list[int]:
        return list(self._builder.tokenizer.encode(text, add_special_tokens=False, verbose=False))
