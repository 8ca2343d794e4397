"""Easy data augmentation (Wei and Zou, 2019): four operations, alone or drawn at random."""

from collections.abc import Sequence
from random import Random
from typing import Self

from l2a.config import Config
from l2a.generators import spans
from l2a.generators.protocol import Request
from l2a.generators.rules import Draft, Edit, RuleGenerator, edit_count, one_of, some_of
from l2a.generators.spans import Bounds
from l2a.generators.synonyms import Synonyms, open_synonyms

Choices = list[tuple[Bounds, list[str]]]


class _Operation(RuleGenerator):
    def __init__(self, rate: float) -> None:
        self.rate = rate

    @classmethod
    def from_config(cls, config: Config) -> Self:
        return cls(config.eda.rate)


class Swap(_Operation):
    def edits(self, draft: Draft) -> list[Edit]:
        places = draft.places
        if not draft.text.isascii():
            # A word that needs spaces must not move to where there are none.
            spaceless = [p for p in places if spans.is_spaceless(draft.text[p[0] : p[1]])]
            places = max(spaceless, sorted(set(places) - set(spaceless)), key=len)
        return _swapping(draft.text, places, edit_count(self.rate, draft.length))


class Deletion(_Operation):
    def edits(self, draft: Draft) -> list[Edit]:
        return _deleting(draft.text, draft.places, self.rate, draft.length)


class SentenceSwap(_Operation):
    def edits(self, draft: Draft) -> list[Edit]:
        places = spans.sentences(draft.text)
        edits = _swapping(draft.text, places, edit_count(self.rate, len(places)))

        def unless_parted(random: Random) -> str:
            """A protected match may span two sentences."""
            variant = edits[0](random)
            return variant if draft.guard.kept(draft.text, variant) else draft.text

        return [unless_parted] if edits and draft.guard.patterns else edits


class SentenceDeletion(_Operation):
    def edits(self, draft: Draft) -> list[Edit]:
        places = spans.sentences(draft.text)
        return _deleting(draft.text, draft.guard.free(draft.text, places), self.rate, len(places))


class _WithSynonyms(RuleGenerator):
    def __init__(self, rate: float, synonyms: Synonyms) -> None:
        self.rate, self.synonyms = rate, synonyms

    @classmethod
    def from_config(cls, config: Config) -> Self:
        return cls(config.eda.rate, open_synonyms(config))

    def learn_from(self, request: Request) -> None:
        self.synonyms.learn_from([*request.examples, *request.corpus])

    def look_up(self, drafts: Sequence[Draft]) -> None:
        self.synonyms.look_up(drafts)


class Replacement(_WithSynonyms):
    def edits(self, draft: Draft) -> list[Edit]:
        return _replacing(draft, self.synonyms.choices(draft), self.rate)


class Insertion(_WithSynonyms):
    def edits(self, draft: Draft) -> list[Edit]:
        return _inserting(draft, self.synonyms.choices(draft), self.rate)


class EDA(_WithSynonyms):
    def edits(self, draft: Draft) -> list[Edit]:
        choices, rate = self.synonyms.choices(draft), self.rate
        with_synonyms = _replacing(draft, choices, rate) + _inserting(draft, choices, rate)
        return with_synonyms + Swap(rate).edits(draft) + Deletion(rate).edits(draft)


def _swapping(text: str, places: list[Bounds], count: int) -> list[Edit]:
    def swap(random: Random) -> str:
        chosen, edits = some_of(places, 2 * count, random), list[tuple[Bounds, str]]()
        while len(chosen) > 1:
            one, other = chosen.pop(), chosen.pop()
            edits += (one, text[other[0] : other[1]]), (other, text[one[0] : one[1]])
        return spans.replace_spans(text, edits)

    return [swap] if len(places) > 1 else []


def _deleting(text: str, places: list[Bounds], chance: float, length: int) -> list[Edit]:
    def delete(random: Random) -> str:
        draw = random.random
        chosen = [place for place in places if draw() < chance] or [one_of(places, random)]
        if len(chosen) == length:
            chosen.remove(one_of(chosen, random))
        return spans.delete_spans(text, chosen)

    return [delete] if places and length > 1 else []


def _replacing(draft: Draft, choices: Choices, rate: float) -> list[Edit]:
    text, count = draft.text, edit_count(rate, draft.length)

    def replace(random: Random) -> str:
        edits = []
        for place, synonyms in some_of(choices, count, random):
            new = one_of(synonyms, random)
            edits.append((place, spans.match_case(new, text, place) if new.islower() else new))
        return spans.replace_spans(text, edits)

    return [replace] if choices else []


def _inserting(draft: Draft, choices: Choices, rate: float) -> list[Edit]:
    text, count = draft.text, edit_count(rate, draft.length)

    def insert(random: Random) -> str:
        edits = []
        for start, end in some_of(draft.places, count, random):
            gap = "" if spans.is_spaceless(text[start:end]) else " "
            edits.append(((start, start), one_of(one_of(choices, random)[1], random) + gap))
        return spans.replace_spans(text, edits)

    return [insert] if choices and draft.places else []
