"""Editing a text by character spans, so that all outside an edit stays as it was."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import regex

_SPACELESS = r"\p{Han}\p{Hiragana}\p{Katakana}"
# These scripts have no spaces either, and a single character is no word in them.
_UNSEGMENTED = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_LETTER = rf"[[\p{{L}}\p{{M}}]--[{_SPACELESS}{_UNSEGMENTED}\ufe0f]]"

WORD = regex.compile(rf"(?=\p{{L}}){_LETTER}+", regex.V1)
SPACELESS_RUN = regex.compile(rf"[[{_SPACELESS}]&&\p{{L}}]+", regex.V1)
# A word that stands alone, so not part of an address, number, abbreviation or contraction.
_FREE_WORD = regex.compile(
    rf"(?<=(?:^|\s)[(\"'“‘„«¿¡]{{0,3}}){WORD.pattern}(?=[)\"'”’».,;:!?…।،؟]*+(?:\s|$))", regex.V1
)
_ADDRESS = regex.compile(r"(?:https?://|www\.)[^\s，。；！？]+")
_TOKEN = regex.compile(rf"[{_SPACELESS}]|[^\s{_SPACELESS}]+")
_NEGATIONS = frozenset(
    "no not never none nor neither nothing nobody nowhere cannot without hardly barely scarcely"
    " dont doesnt didnt cant wont isnt arent wasnt werent couldnt wouldnt shouldnt".split()
)
_SPACELESS_NEGATIONS = frozenset("不没沒无無非未别別勿莫")


class Span(NamedTuple):
    start: int
    end: int


def free_words(text: str) -> list[Span]:
    """The words that can be replaced on their own."""
    return [Span(*match.span()) for match in _FREE_WORD.finditer(text)]


def word_starts(text: str) -> list[int]:
    """Where each word begins. In Chinese and Japanese, each character counts as one."""
    return [match.start() for match in _TOKEN.finditer(text)]


def spaceless_runs(text: str) -> list[Span]:
    """The stretches of Chinese or Japanese outside web addresses."""
    blanked = _ADDRESS.sub(lambda match: " " * len(match[0]), text)
    return [Span(*match.span()) for match in SPACELESS_RUN.finditer(blanked)]


def replace_spans(text: str, edits: Iterable[tuple[Span, str]]) -> str:
    """Apply edits that do not overlap."""
    parts, position = [], 0
    for span, replacement in sorted(edits):
        parts += [text[position : span.start], replacement]
        position = span.end
    return "".join([*parts, text[position:]])


def match_case(replacement: str, text: str, span: Span) -> str:
    """Capitalise a replacement like the word of `text` that it stands in for."""
    original = text[span.start : span.end]
    if len(original) > 1 and original.isupper():
        return replacement.upper()
    # English "I" has its capital anywhere in a sentence.
    mid_sentence_i = original == "I" and text[: span.start].rstrip()[-1:] not in ".!?"
    if original[0].isupper() and not mid_sentence_i:
        return replacement[0].upper() + replacement[1:]
    return replacement.lower()


def plain_form(word: str) -> str:
    """A word without case and accents: a change in those alone is no new word."""
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def script_of(word: str) -> str:
    """The writing system of a word's first letter, such as LATIN or CJK."""
    return unicodedata.name(word[0], "UNKNOWN").split()[0]


def is_negation(word: str) -> bool:
    """Whether adding or removing this English or Chinese word may turn the meaning round."""
    return word.casefold() in _NEGATIONS or not _SPACELESS_NEGATIONS.isdisjoint(word)


def has_negation(text: str) -> bool:
    """Whether the text holds a negation, also as a contraction."""
    words = regex.findall(r"\w+", regex.sub("(?i)n['’]t", " not", text))
    return any(map(is_negation, words))


def edit_rate(original: str, variant: str) -> float:
    """The share of words that the two texts do not have in common."""
    before, after = Counter(_TOKEN.findall(original)), Counter(_TOKEN.findall(variant))
    return 1 - (before & after).total() / max(before.total(), after.total(), 1)
