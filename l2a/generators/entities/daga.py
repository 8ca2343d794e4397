"""DAGA (Ding et al., 2020): a language model learns sentences with each tag before its word."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from l2a.config import Config
from l2a.data.formats.line_formats import TAG
from l2a.data.records import Row
from l2a.generators.entities.editing import as_variant, scripts_of, tagged_examples
from l2a.generators.lm import LanguageModelGenerator
from l2a.generators.protocol import Request, Variant
from l2a.generators.tuning import continuation, tune
from l2a.models.device import Device
from l2a.models.loading import load_causal_lm
from l2a.tasks.entities.tagged import OUTSIDE, Tagged, split_tags, tags_for

# The last word tells a finished sentence from one that ran out of tokens.
_PROMPT, _END = "Sentence:", "END"


class DAGA(LanguageModelGenerator):
    """Tunes a pretrained model, where the paper trains a small one from nothing."""

    tags = True

    @classmethod
    def from_config(cls, config: Config) -> Self:
        device = Device.from_config(config)
        # The tags take about as many tokens as the words.
        room = {"most_tokens": 2 * config.lm.most_tokens, "examples": 0}
        settings = config.lm.model_copy(update=room)
        return cls(*load_causal_lm(config.lm.model, device, lowered=False), settings, device)

    def learn_from(self, request: Request) -> None:
        rows = [row for row in tagged_examples(request, "daga") if "B-" in str(row.label)]
        self._tags = {_as_word(tag): tag for row in rows for tag in split_tags(row.label)}
        self._scripts = frozenset().union(*(scripts_of(row.text) for row in rows))
        tune(self.model, self.device, rows, self._lesson, self.settings.steps, request.rng)

    def generate(self, request: Request) -> list[list[Variant]]:
        count = request.per_row * sum(bool(row.label) for row in request.rows)
        lines = iter(self._write([self._encode(_PROMPT)], count, request.rng)[0])
        found = [
            [parse(next(lines), self._tags) for _ in range(request.per_row if row.label else 0)]
            for row in request.rows
        ]
        return [[as_variant(one) for one in own if one and self._in_script(one)] for own in found]

    def _in_script(self, tagged: Tagged) -> bool:
        return "\ufffd" not in tagged.text and scripts_of(tagged.text) <= self._scripts

    def _lesson(self, row: Row, rng: np.random.Generator) -> tuple[list[int], list[int]]:
        line = self._encode(f" {linear(Tagged.of(row.text, row.label))}\n")
        return continuation(self._encode(_PROMPT), line[: self.settings.most_tokens])


def linear(tagged: Tagged) -> str:
    tokens, words = tagged.tokens(), []
    for (start, end), tag in zip(tokens, tags_for(tokens, tagged.mentions), strict=True):
        words += [*[_as_word(tag)] * (tag != OUTSIDE), tagged.text[start:end]]
    return " ".join([*words, _END])


def parse(line: str, known: Mapping[str, str]) -> Tagged | None:
    """None unless the line is whole and has entities, and each tag is known and in its place."""
    words, tokens, tags, waiting = line.split(), list[str](), [OUTSIDE], OUTSIDE
    reserved = {word.upper() for word in known if word != OUTSIDE}
    for word in words[:-1]:
        if word == _END or (word not in known and word.upper() in reserved):
            return None
        if word[1:2] != "-" or not (word[0] in "BI" and TAG.fullmatch(word)):
            if waiting[0] == "B" and not any(map(str.isalnum, word)):
                return None
            tokens.append(word)
            tags.append(waiting)
            waiting = OUTSIDE
            continue
        tag = known.get(word)
        if not tag or waiting != OUTSIDE or (tag[0] == "I" and tags[-1][2:] != tag[2:]):
            return None
        waiting = tag
    tagged = Tagged.from_tokens(tokens, tags[1:])
    return tagged if words[-1:] == [_END] and waiting == OUTSIDE and tagged.mentions else None


def _as_word(tag: str) -> str:
    return tag.replace(" ", "_")
