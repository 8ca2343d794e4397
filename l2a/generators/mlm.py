"""Masked-LM substitution: replace some words with others that fit their context."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from l2a.config import Config
from l2a.data.records import Row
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

    graded = guards = word_for_word = True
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

    def generate(self, request: Request) -> list[list[Any]]:
        if sum(map(len, self._tables.values())) > _MOST_CACHED_SLOTS:
            self._tables.clear()
        limit, rows = request.most_tokens, filter(self._edits, request.rows)
        keys = {row: (row.text, limit, tuple(self._prefix(row.label))) for row in rows}
        new = [key for key in dict.fromkeys(keys.values()) if key not in self._tables]
        tables = self._builder.build([key[0] for key in new], limit, [list(key[2]) for key in new])
        self._tables.update(zip(new, tables, strict=True))
        return [
            self._variants(row, self._tables[keys[row]], request) if row in keys else []
            for row in request.rows
        ]

    def _edits(self, row: Row) -> bool:
        return True

    def _prefix(self, label: str | None) -> list[int]:
        """The tokens that the model reads before a text with this label."""
        return []

    def _variants(self, row: Row, table: list[Slot], request: Request) -> list[Any]:
        slots, variants = _allowed(row.text, table, request.guard), {}
        if not (draw := slots and self._drawing(row, slots, request)):
            return []
        # A short text may have fewer variants than were asked for, so the attempts are bounded.
        for _ in range(4 * request.per_row + 8):
            variants[draw()] = True
            if len(variants) == request.per_row:
                break
        return list(variants)

    def _drawing(self, row: Row, slots: list[Slot], request: Request) -> Callable[[], Any] | None:
        """What draws one variant of the row."""
        choices, rng = self._choices(row.text, slots), request.rng
        lowest, highest = request.band(self.settings.edit_rate)
        return lambda: spans.replace_spans(
            row.text, choices.draw(rng.uniform(lowest, highest), rng)
        )

    def _choices(self, text: str, slots: list[Slot]) -> Choices:
        logits = np.full((len(slots), self.settings.top_k), -np.inf)
        for row, slot in zip(logits, slots, strict=True):
            row[: len(slot.words)] = slot.logits / self.settings.temperature
        return Choices(text, slots, logits)


class Choices(NamedTuple):
    text: str
    slots: list[Slot]
    #: Slots by words.
    logits: Any

    def draw(self, rate: float, rng: np.random.Generator) -> list[tuple[spans.Bounds, str]]:
        """Edits to this share of the slots, and to at least one."""
        chosen = rng.permutation(len(self.slots))[: max(1, round(rate * len(self.slots)))]
        # The largest logit after Gumbel noise is a draw from the softmax.
        noisy = self.logits[chosen] + rng.gumbel(size=(len(chosen), self.logits.shape[1]))
        drawn = zip((self.slots[index] for index in chosen), noisy.argmax(axis=1), strict=True)
        return [(s.span, spans.match_case(s.words[pick], self.text, s.span)) for s, pick in drawn]


def _allowed(text: str, table: list[Slot], guard: Guard) -> list[Slot]:
    """The slots that are not protected, with the words that may be brought in."""
    free, slots = set(guard.free(text, [slot.span for slot in table])), []
    for slot in (slot for slot in table if slot.span in free):
        if safe := [i for i, word in enumerate(slot.words) if guard.admits(word)]:
            slots.append(slot.only(safe))
    return slots
