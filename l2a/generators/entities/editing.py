"""Editing a tagged text by character spans, so that its entities move along."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from l2a.data.records import Row
from l2a.data.words import Bounds, would_merge
from l2a.errors import L2AError
from l2a.generators import spans
from l2a.generators.protocol import Request, Variant
from l2a.tasks.entities.tagged import Mention, Tagged

Edits = list[tuple[Bounds, str]]


class Segments:
    """A text as its entities and the stretches around them, which have the even numbers."""

    def __init__(self, tagged: Tagged) -> None:
        self.tagged = tagged
        inner = (edge for mention in tagged.mentions for edge in mention[1:])
        self._edges = [0, *inner, len(tagged.text)]

    def number_of(self, place: Bounds) -> int | None:
        """The segment that holds all of a place."""
        number = bisect_right(self._edges, place[0]) - 1
        return number if place[1] <= self._edges[number + 1] else None

    def is_entity(self, place: Bounds) -> bool:
        return bool((self.number_of(place) or 0) % 2)

    def is_context(self, place: Bounds) -> bool:
        return (number := self.number_of(place)) is not None and not number % 2

    def edited(self, edits: Iterable[tuple[Bounds, str]]) -> Tagged:
        """Each edit lies within one segment. A space is added where two words would become one."""
        within: dict[int, Edits] = defaultdict(list)
        for (start, end), new in edits:
            offset = self._edges[number := bisect_right(self._edges, start) - 1]
            within[number].append(((start - offset, end - offset), new))
        text, mentions, changed = "", [], False
        for number in range(len(self._edges) - 1):
            part = self.tagged.text[self._edges[number] : self._edges[number + 1]]
            if number in within:
                part, changed = spans.replace_spans(part, within[number]), True
            if changed and text[-1:].strip() and part[:1].strip() and would_merge(text, part):
                text += " "
            if number % 2:
                kind = self.tagged.mentions[number // 2].type
                mentions.append(Mention(kind, len(text), len(text) + len(part)))
            text += part
        return Tagged(text, tuple(mentions))


def as_variant(tagged: Tagged) -> Variant:
    return Variant(tagged.text, label=tagged.label)


def tagged_examples(request: Request, name: str) -> list[Row]:
    """The rows to learn from, of which some must hold an entity."""
    rows = [row for row in request.examples if row.label]
    if not any("B-" in str(row.label) for row in rows):
        raise L2AError(f"The generator {name!r} learns from entities, and no row has one.")
    return rows


@lru_cache(1 << 14)
def scripts_of(text: str) -> frozenset[str]:
    """The writing systems of a text's letters."""
    return frozenset(spans.script_of(letter) for letter in set(text) if letter.isalpha())
