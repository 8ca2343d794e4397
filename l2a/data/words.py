"""The words that carry tags. They follow from the text alone, so every model sees the same ones."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

import regex

#: A start and an end in a text, as a plain tuple, which is fast to make.
Bounds = tuple[int, int]

# No space need mark an entity's edge in these scripts, so each character is a word.
_BY_CHARACTER = (
    r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
)
_JOINING = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_BY_CHARACTER}]]"
_WORD = regex.compile(
    rf"{_JOINING}++(?:\p{{Cf}}++{_JOINING}++)*+|[^\s\p{{Cc}}\p{{Cf}}]\p{{M}}*+", regex.V1
)
_JOINT = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})|[_\-./]+")
_ASCII_WORD = re.compile(r"[A-Za-z0-9]+|[!-~]")
_CHARACTER = regex.compile(rf"[[{_BY_CHARACTER}]--\p{{M}}]\p{{M}}*+", regex.V1)
_UNSPACED = regex.compile(rf"[[{_BY_CHARACTER}\u3001-\u303f\uff01-\uff65]--\p{{Hangul}}]", regex.V1)


def word_bounds(text: str) -> list[Bounds]:
    """Each run of letters and digits, and each other visible character."""
    if text.isascii():
        return [match.span() for match in _ASCII_WORD.finditer(text)]
    return [match.span() for match in _WORD.finditer(text)]


def name_as_words(name: str) -> str:
    """A label's name, such as `card_arrival` or `PlayMusic`, as text that a model can read."""
    return _JOINT.sub(" ", name).lower()


def spaced(text: str) -> str:
    """The same words, so far apart that no tokenizer reads two characters as one token."""
    return text if text.isascii() else _CHARACTER.sub(r" \g<0> ", text)


def would_merge(left: str, right: str) -> bool:
    """Whether the last word of one text and the first of the next need a space between them."""
    left, right = left[-8:], right[:8]
    return len(word_bounds(left + right)) < len(word_bounds(left)) + len(word_bounds(right))


def join_tokens(tokens: Sequence[str], edges: Collection[int] = ()) -> tuple[str, list[Bounds]]:
    """A text with each token's place in it. A word ends before each token in `edges`.

    Tokens are joined by spaces, except in scripts that are written without them.
    """
    text = " ".join(tokens)
    gaps = [" "] * len(tokens)
    if not text.isascii() and _UNSPACED.search(text):
        by_character = all(len(token) <= 1 for token in tokens)
        for index, (left, right) in enumerate(pairwise(tokens)):
            if by_character or _UNSPACED.search(left[-1:] + right[:1]):
                recent = "".join(tokens[max(0, index - 7) : index + 1])
                merges = index + 1 in edges and would_merge(
                    recent, "".join(tokens[index + 1 : index + 9])
                )
                gaps[index] = " " * merges
        text = "".join(token + gap for token, gap in zip(tokens, gaps, strict=True))[:-1]
    places, position = [], 0
    for token, gap in zip(tokens, gaps, strict=True):
        places.append((position, position + len(token)))
        position += len(token) + len(gap)
    return text, places
