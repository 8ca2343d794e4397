"""Masked-LM substitution: replace some words with others that fit their context."""

from typing import Any, Self

import numpy as np

from l2a.config import Config
from l2a.generators import spans
from l2a.generators.candidate_table import Slot, TableBuilder
from l2a.generators.guard import Guard
from l2a.generators.protocol import Request
from l2a.models.device import Device
from l2a.models.loading import load_masked_lm
from l2a.settings.generators import MaskedLMSettings

# Tables are kept for texts that come round again, up to about 100 MB.
_MOST_CACHED_SLOTS = 150_000


class MaskedLMGenerator:
    """Draws any number of variants of a text from one table of candidate words."""

    graded = guards = True
    cost = 0.1

    def __init__(
        self, model: Any, tokenizer: Any, settings: MaskedLMSettings, device: Device
    ) -> None:
        self.settings = settings
        self._builder = TableBuilder(model, tokenizer, device, settings.passes, settings.top_k)
        self._tables: dict[tuple[str, int | None, tuple[int, ...]], list[Slot]] = {}

    @classmethod
    def from_config(cls, config: Config) -> Self:
        device = Device.from_config(config)
        return cls(*load_masked_lm(config.mlm.model, device), config.mlm, device)

    def generate(self, request: Request) -> list[list[str]]:
        if sum(map(len, self._tables.values())) > _MOST_CACHED_SLOTS:
            self._tables.clear()
        limit = request.most_tokens
        keys = [(row.text, limit, tuple(self._prefix(row.label))) for row in request.rows]
        new = [key for key in dict.fromkeys(keys) if key not in self._tables]
        tables = self._builder.build([key[0] for key in new], limit, [list(key[2]) for key in new])
        self._tables.update(zip(new, tables, strict=True))
        return [self._variants(key[0], self._tables[key], request) for key in keys]

    def _prefix(self, label: str | None) -> list[int]:
        """The tokens that the model reads before a text with this label."""
        return []

    def _variants(self, text: str, table: list[Slot], request: Request) -> list[str]:
        slots = _allowed(text, table, request.guard)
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


def _allowed(text: str, table: list[Slot], guard: Guard) -> list[Slot]:
    """The slots that are not protected, with the words that may be brought in."""
    free, slots = set(guard.free(text, [slot.span for slot in table])), []
    for slot in (slot for slot in table if slot.span in free):
        if safe := [i for i, word in enumerate(slot.words) if guard.admits(word)]:
            slots.append(Slot(slot.span, [slot.words[i] for i in safe], slot.logits[safe]))
    return slots
