"""Masked-LM substitution: replace some words with others that fit their context."""

from typing import Any, Self

import numpy as np

from l2a.config import Config, MaskedLMSettings
from l2a.generators import spans
from l2a.generators.candidate_table import Slot, TableBuilder
from l2a.generators.protocol import Request
from l2a.models.device import Device
from l2a.models.loading import load_masked_lm

# Tables are kept for texts that come round again, up to about 100 MB.
_MOST_CACHED_SLOTS = 150_000


class MaskedLMGenerator:
    """Draws any number of variants of a text from one table of candidate words."""

    graded = True
    cost = 0.1

    def __init__(
        self, model: Any, tokenizer: Any, settings: MaskedLMSettings, device: Device
    ) -> None:
        self.settings = settings
        self._builder = TableBuilder(model, tokenizer, device, settings.passes, settings.top_k)
        self._tables: dict[tuple[str, int | None], list[Slot]] = {}

    @classmethod
    def from_config(cls, config: Config) -> Self:
        device = Device.from_config(config)
        return cls(*load_masked_lm(config.mlm.model, device), config.mlm, device)

    def generate(self, request: Request) -> list[list[str]]:
        if sum(map(len, self._tables.values())) > _MOST_CACHED_SLOTS:
            self._tables.clear()
        limit = request.most_tokens
        new = [text for text in dict.fromkeys(request.texts) if (text, limit) not in self._tables]
        for text, table in zip(new, self._builder.build(new, limit), strict=True):
            self._tables[text, limit] = table
        return [self._variants(text, request) for text in request.texts]

    def _variants(self, text: str, request: Request) -> list[str]:
        table = self._tables[text, request.most_tokens]
        slots = _without_negations(text, table) if request.keep_label else table
        if not slots:
            return []
        logits = np.full((len(slots), self.settings.top_k), -np.inf)
        for row, slot in zip(logits, slots, strict=True):
            row[: len(slot.words)] = slot.logits / self.settings.temperature
        variants: dict[str, None] = {}
        lowest, highest = np.interp(request.strength, (0, 1), self.settings.edit_rate)
        # A short text may have fewer variants than were asked for, so the attempts are bounded.
        for _ in range(4 * request.per_row + 8):
            rate = request.rng.uniform(lowest, highest)
            variants[self._draw(text, slots, logits, rate, request.rng)] = None
            if len(variants) == request.per_row:
                break
        return list(variants)

    def _draw(
        self, text: str, slots: list[Slot], logits: Any, rate: float, rng: np.random.Generator
    ) -> str:
        chosen = rng.permutation(len(slots))[: max(1, round(rate * len(slots)))]
        # The largest logit after Gumbel noise is a draw from the softmax.
        picks = (logits[chosen] + rng.gumbel(size=(len(chosen), logits.shape[1]))).argmax(axis=1)
        edits = []
        for index, pick in zip(chosen, picks, strict=True):
            span, word = slots[index].span, slots[index].words[pick]
            edits.append((span, spans.match_case(word, text, span)))
        return spans.replace_spans(text, edits)


def _without_negations(text: str, table: list[Slot]) -> list[Slot]:
    """The slots that neither remove a negation nor bring one in."""
    slots = []
    for slot in table:
        safe = [i for i, word in enumerate(slot.words) if not spans.is_negation(word)]
        if safe and not spans.is_negation(text[slot.span.start : slot.span.end]):
            slots.append(Slot(slot.span, [slot.words[i] for i in safe], slot.logits[safe]))
    return slots
