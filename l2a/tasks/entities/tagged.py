"""A text with its entities, and the way from there to tags and back.

A row's label is the IOB2 tags of its text's words, with tabs between them.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from l2a.data.words import Bounds, join_tokens, spaced, word_bounds

OUTSIDE, BETWEEN_TAGS = "O", "\t"
_UNTYPED = "entity"


class Mention(NamedTuple):
    """An entity's type, with its start and end in characters, tokens or words."""

    type: str
    start: int
    end: int


def mentions_in(tags: Sequence[str]) -> list[Mention]:
    """The entities that tags of any scheme mark. One that lacks its beginning still counts."""
    found, continues = list[Mention](), False
    for index, tag in enumerate(tags):
        part, kind = tag[0].upper(), tag[2:] or _UNTYPED
        if part != OUTSIDE:
            if continues and part in "IMEL" and found[-1].type == kind:
                found[-1] = Mention(kind, found[-1].start, index + 1)
            else:
                found.append(Mention(kind, index, index + 1))
        continues = part in "BIM"
    return found


def tags_for(units: Sequence[Bounds], mentions: Iterable[Mention]) -> list[str]:
    """A tag for each unit of a text. One that two mentions share belongs to the first."""
    starts, ends, taken = [start for start, _ in units], [end for _, end in units], 0
    tags = [OUTSIDE] * len(units)
    for kind, start, end in mentions:
        first, stop = max(taken, bisect_right(ends, start)), bisect_left(starts, end)
        if first < stop:
            tags[first:stop] = [f"B-{kind}", *[f"I-{kind}"] * (stop - first - 1)]
            taken = stop
    return tags


@dataclass(frozen=True)
class Tagged:
    """The mentions are in characters, in order, and do not overlap."""

    text: str
    mentions: tuple[Mention, ...] = ()

    @classmethod
    def of(cls, text: str, label: str | None) -> Self:
        """From a row's text and label."""
        return cls._over(text, word_bounds(text), mentions_in(split_tags(label)))

    @classmethod
    def from_tokens(cls, tokens: Sequence[str], tags: Sequence[str]) -> Self:
        found = mentions_in(tags)
        text, places = join_tokens(tokens, {edge for one in found for edge in one[1:]})
        return cls._over(text, places, found)

    @classmethod
    def _over(cls, text: str, units: Sequence[Bounds], found: Iterable[Mention]) -> Self:
        return cls(text, tuple(Mention(t, units[a][0], units[b - 1][1]) for t, a, b in found))

    @property
    def label(self) -> str:
        return BETWEEN_TAGS.join(tags_for(word_bounds(self.text), self.mentions))

    def surface(self, mention: Mention) -> str:
        return self.text[mention.start : mention.end]

    def tokens(self) -> list[Bounds]:
        """The text parted at spaces, at the edges of entities, and in Chinese at each character."""
        edges = {edge for mention in self.mentions for edge in mention[1:]}
        tokens, text = list[Bounds](), self.text
        for start, end in word_bounds(text):
            if tokens and start not in edges and tokens[-1][1] not in edges:
                seam = text[tokens[-1][1] - 1 : start + 1]
                if spaced(seam).split() == [seam]:
                    start = tokens.pop()[0]
            tokens.append((start, end))
        return tokens


def split_tags(label: str | None) -> list[str]:
    return label.split(BETWEEN_TAGS) if label else []
