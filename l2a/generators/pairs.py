"""Pairs of texts: any generator on either side, and new pairs from the sides of others."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from l2a.data.records import Row, paired, sides
from l2a.data.sampling import at_most
from l2a.data.words import word_bounds
from l2a.errors import L2AError
from l2a.generators import spans
from l2a.generators.protocol import Request, Variant

# The rest of the variants change one side alone, and so change how the two relate.
_MIRRORED = 0.7
_MOST_PARTNERS, _NEAREST = 5000, 12


class Sides:
    """Shows a generator of single texts each side of a pair as a row of its own."""

    def __init__(self, *, mirrors: bool) -> None:
        #: Only where each new word stands for an old one can the other side follow.
        self._mirrors = mirrors
        self._whole: dict[Row, Row] = {}
        self._split: dict[tuple[int, int], tuple[Any, list[Row]]] = {}

    def for_learning(self, request: Request) -> Request:
        both = (self._shared(request.examples, side) for side in (0, 1))
        return replace(self._request(request, 0), examples=[row for rows in both for row in rows])

    def generate(
        self, generate: Callable[[Request], list[list[Variant]]], request: Request
    ) -> list[list[Variant]]:
        made = zip(*(generate(self._request(request, side)) for side in (0, 1)), strict=True)
        return [
            self._joined(row, own, request) for row, own in zip(request.rows, made, strict=True)
        ]

    def _request(self, request: Request, side: int) -> Request:
        peers = request.peers and {k: self._shared(v, side) for k, v in request.peers.items()}
        corpus, examples = (self._shared(rows, side) for rows in (request.corpus, request.examples))
        rows = self._side(request.rows, side)
        return replace(request, rows=rows, peers=peers, corpus=corpus, examples=examples)

    def _side(self, rows: Sequence[Row], side: int) -> list[Row]:
        parts = [replace(row, text=sides(row.text)[side]) for row in rows]
        self._whole.update(zip(parts, rows, strict=True))
        return parts

    def _shared(self, rows: Sequence[Row], side: int) -> list[Row]:
        """These lists come with every request, and may be long."""
        if (key := (id(rows), side)) not in self._split:
            self._split[key] = rows, self._side(rows, side)
        return self._split[key][1]

    def _joined(self, row: Row, made: Sequence[list[Variant]], request: Request) -> list[Variant]:
        old, rng, found = sides(row.text), request.rng, []
        offered = [(side, variant) for side, own in enumerate(made) for variant in own]
        for index in rng.permutation(len(offered))[: request.per_row]:
            side, variant = offered[index]
            other = old[1 - side]
            # With no teacher to notice, the sides must not drift apart.
            if self._mirrors and (request.keep_label or rng.random() < _MIRRORED):
                other = mirrored(old[side], variant.text, other)
            text = paired(other, variant.text) if side else paired(variant.text, other)
            if request.guard.kept(old[1 - side], other):
                found.append(Variant(text, tuple(self._whole[one] for one in variant.others)))
        return found


def mirrored(text: str, variant: str, other: str) -> str:
    """The other text, with the words replaced that the variant replaced in the first."""
    before, after = _occurrences(text), word_bounds(variant)
    if len(before) != len(after):
        return other
    new = {key: variant[start:end] for key, (start, end) in zip(before, after, strict=True)}
    edits = [
        (place, spans.match_case(new[key], other, place))
        for key, place in _occurrences(other).items()
        if new.get(key, key[0]).lower() != key[0]
    ]
    return spans.replace_spans(other, edits)


def _occurrences(text: str) -> dict[tuple[str, int], spans.Bounds]:
    """Each word's place, by the word and how often it came before."""
    seen, found = Counter[str](), {}
    for start, end in word_bounds(text):
        found[word := text[start:end].lower(), seen[word]] = start, end
        seen[word] += 1
    return found


class Recombination:
    """A pair reversed, or one of its sides with a side of another that shares its rare words."""

    pairs = needs_pairs = writes_anew = True

    def learn_from(self, request: Request) -> None:
        rows = [*request.examples, *at_most(request.corpus, _MOST_PARTNERS, request.rng)]
        self._rows = {side: row for row in rows for side in sides(row.text)}
        self._with_word = defaultdict(list)
        for text in self._rows:
            for word in _distinct_words(text):
                self._with_word[word].append(text)

    def generate(self, request: Request) -> list[list[Variant]]:
        if request.keep_label:
            raise L2AError(
                "The pairs that 'recombine' makes inherit no label, so they need a teacher."
            )
        return [self._variants(row) for row in request.rows]

    def _variants(self, row: Row) -> list[Variant]:
        first, second = own = sides(row.text)
        found = [Variant(paired(second, first))]
        found += (Variant(paired(first, t), (self._rows[t],)) for t in self._near(first, own))
        found += (Variant(paired(t, second), (self._rows[t],)) for t in self._near(second, own))
        return found

    def _near(self, text: str, own: list[str]) -> list[str]:
        scores = defaultdict[str, float](float)
        for word in _distinct_words(text):
            for other in (others := self._with_word.get(word, []))[: _NEAREST**2]:
                scores[other] += len(others) ** -0.5
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        return [other for other in ranked if other not in own][: _NEAREST // 2]


def _distinct_words(text: str) -> list[str]:
    return [word for word, count in _occurrences(text) if not count and word.isalnum()]
