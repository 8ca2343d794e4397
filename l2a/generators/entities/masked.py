"""New names from an untuned masked language model."""

from collections.abc import Callable
from typing import Self

from l2a.config import Config
from l2a.data.records import Row
from l2a.generators import spans
from l2a.generators.candidate_table import Slot
from l2a.generators.entities.editing import Segments, as_variant
from l2a.generators.mlm import MaskedLMGenerator
from l2a.generators.protocol import Request, Variant
from l2a.generators.synonyms import STOP_WORDS
from l2a.settings.generators import EntityMaskingSettings
from l2a.tasks.entities.tagged import Tagged


class EntityMasking(MaskedLMGenerator):
    tags = True
    rates: EntityMaskingSettings

    @classmethod
    def from_config(cls, config: Config) -> Self:
        made = super().from_config(config)
        made.rates = config.mlm_entity
        return made

    def _edits(self, row: Row) -> bool:
        return "B-" in (row.label or "")

    def _drawing(
        self, row: Row, slots: list[Slot], request: Request
    ) -> Callable[[], Variant] | None:
        segments, rng = Segments(Tagged.of(row.text, row.label)), request.rng
        own = (fit_for_entity(row.text, s) for s in slots if segments.is_entity(s.span))
        if not (names := [slot for slot in own if slot.words]):
            return None
        free = self.rates.context_rate and not request.keep_label
        others = [slot for slot in slots if free and segments.is_context(slot.span)]
        entities, context = (self._choices(row.text, some) for some in (names, others))
        lowest, highest = request.band(self.rates.edit_rate)

        def draw() -> Variant:
            edits = entities.draw(rng.uniform(lowest, highest), rng)
            edits += context.draw(rng.uniform(0, 2 * self.rates.context_rate), rng)
            return as_variant(segments.edited(edits))

        return draw


def fit_for_entity(text: str, slot: Slot) -> Slot:
    """The slot without the words that would make a name a pronoun or a stub."""
    original = text[slot.span.start : slot.span.end]
    if original.lower() in STOP_WORDS and not original.isupper():
        return slot.only([])
    named = original[0].isupper() and any(word[0].isupper() for word in slot.words)
    return slot.only(
        [
            index
            for index, word in enumerate(slot.words)
            if word.lower() not in STOP_WORDS
            and (word[0].isupper() or not named)
            # Vocabularies list the starts of rare names, such as Mc, like words.
            and (len(word) > 2 or word.isupper() or spans.is_spaceless(word))
        ]
    )
