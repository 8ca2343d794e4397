"""AEDA (Karimi et al., 2021): punctuation marks before a few words, and no word changed."""

from random import Random
from typing import Self

from l2a.config import Config
from l2a.generators import spans
from l2a.generators.rules import Draft, Edit, RuleGenerator, one_of, some_of

_MARKS = [f"{mark} " for mark in ".,!?;:"]
_FULL_WIDTH_MARKS = list("。，！？；：")


class AEDA(RuleGenerator):
    def __init__(self, rate: float) -> None:
        self.rate = rate

    @classmethod
    def from_config(cls, config: Config) -> Self:
        return cls(config.aeda.rate)

    def edits(self, draft: Draft) -> list[Edit]:
        most = int(self.rate * draft.length + 1)
        gaps = [
            ((start, start), _FULL_WIDTH_MARKS if spans.is_spaceless(word) else _MARKS)
            for (start, _), word in zip(draft.places, draft.words, strict=True)
        ]

        def punctuate(random: Random) -> str:
            chosen = some_of(gaps, 1 + int(random.random() * most), random)
            return spans.replace_spans(draft.text, [(at, one_of(m, random)) for at, m in chosen])

        return [punctuate] if gaps else []
