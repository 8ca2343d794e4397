"""What no edit may touch: the user's words and patterns, and negations."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Self

import regex

from l2a.config import GenerationSettings
from l2a.errors import L2AError
from l2a.generators.spans import Bounds, whole_phrases

_NEGATIONS = frozenset(
    "no not never none nor neither nothing nobody nowhere cannot without hardly barely"
    " mustnt neednt hadnt keines niemand personne ninguno ningunos nenhuma ninguém nessun nessuna"
    " nulla ничего никто нельзя"
    " scarcely dont doesnt didnt cant wont isnt arent wasnt werent couldnt wouldnt shouldnt"
    " havent hasnt aint ne pas jamais rien aucun aucune sans nicht nichts nie niemals kein"
    " keine keinen keinem keiner ohne nunca jamás nada nadie ni ningún ninguna tampoco sin"
    " não nem nenhum sem non mai niente nessuno senza niet niets nooit geen zonder не нет ни"
    " никогда без".split()
)
_SPACELESS_NEGATION = regex.compile(
    "[不没沒无無勿莫]|非(?!常)|未(?![来來])|(?<![特分区區差])[别別]|な[いく]|なかっ|ません"
)
_WORD = re.compile(r"\w+(?:['’]t\b)?")
_CONTRACTED = ("n't", "n’t")


def is_negation(word: str) -> bool:
    """Whether adding or removing this word may turn the meaning round."""
    if word.lower() in _NEGATIONS:
        return True
    return not word.isascii() and bool(_SPACELESS_NEGATION.search(word))


def count_negations(text: str) -> int:
    """The negations in a text, with those in contractions."""
    words = _WORD.findall(text.lower())
    spaced = sum(word in _NEGATIONS or word.endswith(_CONTRACTED) for word in words)
    return spaced if text.isascii() else spaced + len(_SPACELESS_NEGATION.findall(text))


@dataclass(frozen=True)
class Guard:
    """Tells a generator where it may edit, and whether a finished variant is allowed."""

    patterns: tuple[regex.Pattern[str], ...] = ()
    negations: bool = True
    #: By text, the places that its label depends on.
    fixed: Mapping[str, Sequence[Bounds]] = field(default_factory=dict)

    @classmethod
    def of(cls, settings: GenerationSettings) -> Self:
        phrases = [phrase.strip() for phrase in settings.protect if phrase.strip()]
        patterns = [whole_phrases(phrases)] if phrases else []
        for pattern in settings.protect_patterns:
            try:
                patterns.append(regex.compile(pattern))
            except regex.error as error:
                raise L2AError(
                    f"The pattern {pattern!r} to protect is not valid: {error}."
                ) from None
        return cls(tuple(patterns), settings.protect_negations)

    def free[Place: Bounds](self, text: str, places: Sequence[Place]) -> list[Place]:
        """The places that overlap nothing protected, and hold no protected negation."""
        if self.negations:
            places = [place for place in places if self.admits(text[place[0] : place[1]])]
        if not (self.patterns or self.fixed):
            return list(places)
        taken = [m.span() for one in self.patterns for m in one.finditer(text) if m[0]]
        taken = sorted([*taken, *self.fixed.get(text, ())])
        starts, reach = [start for start, _ in taken], [0, *accumulate((e for _, e in taken), max)]
        return [place for place in places if reach[bisect_right(starts, place[1] - 1)] <= place[0]]

    def admits(self, new: str) -> bool:
        """Whether an edit may bring in, or take out, this word or phrase."""
        return not (self.negations and (is_negation if new.isalpha() else count_negations)(new))

    def kept(self, original: str, variant: str) -> bool:
        """Whether the variant has all the original's protected parts, and as many negations."""
        for pattern in self.patterns:
            before, after = (
                Counter(m[0] for m in pattern.finditer(t) if m[0]) for t in (original, variant)
            )
            if before - after:
                return False
        return not self.negations or count_negations(original) == count_negations(variant)
