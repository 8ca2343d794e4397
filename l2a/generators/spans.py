"""Editing a text by character spans, so that all outside an edit stays as it was."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import regex

from l2a.data.words import Bounds as Bounds

_SPACELESS = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
# These scripts have no spaces either, and a single character is no word in them.
_UNSEGMENTED = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_LETTER = rf"[[\p{{L}}\p{{M}}]--[{_SPACELESS}{_UNSEGMENTED}\ufe0f]]"

WORD = regex.compile(rf"(?=\p{{L}}){_LETTER}+", regex.V1)
SPACELESS_RUN = regex.compile(rf"[[{_SPACELESS}]&&\p{{L}}]+", regex.V1)
_OPENING = r"(?<=(?:^|\s)[(\"'“‘„«¿¡]{0,3})"
_CLOSING = r"(?=[)\"'”’».,;:!?…।،؟]*+(?:\s|$))"
# A word that stands alone, so not part of an address, number, abbreviation or contraction.
_FREE_WORD = regex.compile(rf"{_OPENING}{WORD.pattern}{_CLOSING}", regex.V1)
# The same for ASCII text, several times as fast.
_FREE_ASCII_WORD = re.compile(r"""(?<!\S)[("']{0,3}([A-Za-z]+)(?=[)"'.,;:!?]*+(?!\S))""", re.ASCII)
_ADDRESS = regex.compile(r"(?<![\w.+-])[\w.+-]++@[\w.-]*\w|(?:https?://|www\.)[^\s，。；！？]+")
_TOKEN = regex.compile(rf"[{_SPACELESS}]|[^\s{_SPACELESS}]+")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
# Loanwords, and kanji before a particle or a break. Others are stems, which need their endings.
_JAPANESE_WORD = regex.compile(
    r"\p{Katakana}[\p{Katakana}ー]*+|(?<!\p{Han})\p{Han}++(?=[はがをにでとのもへや]|\P{Hiragana}|$)"
)
_LITERAL = regex.compile(
    rf"{_ADDRESS.pattern}(?<![.,;:!?)])|\d++(?:[.,:/]\d++)*+"
    r"|[\p{So}\p{Cf}]|<[^<>\s]++>|\[\w++\]|\b(?:\p{Lu}\.){2,}|\b\p{L}*\p{Ll}\p{Lu}\p{L}*",
    regex.V1,
)
_ABBREVIATION = r"(?<!\b(?:\p{L}|Mrs?|Ms|Dr|Prof|St|vs|No))"
_BETWEEN_SENTENCES = regex.compile(
    rf"(?:{_ABBREVIATION}\.|[!?…؟।])[)\"'”’»]*+\K\s+|[。！？]++[」』”）]*+\K\s*|(?<!\s)[^\S\n]*+\n\s*"
)


class Span(NamedTuple):
    start: int
    end: int


def free_words(text: str) -> list[Bounds]:
    """The words between spaces that can be replaced on their own."""
    if text.isascii():
        return [match.span(1) for match in _FREE_ASCII_WORD.finditer(text)]
    return [match.span() for match in _FREE_WORD.finditer(text)]


def words(text: str) -> list[Bounds]:
    """The free words, with those of Chinese and the nouns of Japanese."""
    if text.isascii() or not (runs := spaceless_runs(text)):
        return free_words(text)
    from rjieba import cut

    found, japanese = free_words(text), is_japanese(text)
    for position, end in runs:
        if japanese:
            found += (match.span() for match in _JAPANESE_WORD.finditer(text, position, end))
            continue
        for word in cut(text[position:end]):
            start = text.index(word, position)
            found.append((start, position := start + len(word)))
    return sorted(found)


def sentences(text: str) -> list[Bounds]:
    """Each sentence or line, without the space around it."""
    edges = [len(text) - len(text.lstrip())]
    edges += [edge for gap in _BETWEEN_SENTENCES.finditer(text, edges[0]) for edge in gap.span()]
    edges.append(len(text.rstrip()))
    return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]


def literals(text: str) -> list[str]:
    """What a rewording must not change: addresses, numbers, emoji, tags and names like iPad."""
    return _LITERAL.findall(text)


def whole_phrases(phrases: Iterable[str]) -> regex.Pattern[str]:
    """Finds the phrases as whole words, in any case and with any spacing."""
    inner = rf"[\w--[{_SPACELESS}]]"
    edge, longest_first = rf"(?:(?!{inner})|(?<!{inner}))", sorted(phrases, key=len, reverse=True)
    either = "|".join(r"\s+".join(map(regex.escape, phrase.split())) for phrase in longest_first)
    return regex.compile(rf"{edge}(?:{either}){edge}", regex.V1 | regex.IGNORECASE)


def free_phrases(phrases: Iterable[str]) -> regex.Pattern[str]:
    """Finds the phrases in any case, where they stand alone as a free word does."""
    spaceless = rf"(?=[{_SPACELESS}])|(?<=[{_SPACELESS}])"
    pattern = rf"(?:{_OPENING}|{spaceless})\L<phrases>(?:{_CLOSING}|{spaceless})"
    return regex.compile(pattern, regex.V1 | regex.IGNORECASE, phrases=list(phrases))


def is_spaceless(word: str) -> bool:
    return not word.isascii() and bool(SPACELESS_RUN.match(word))


def word_starts(text: str) -> list[int]:
    """Where each word begins. In Chinese and Japanese, each character counts as one."""
    return [match.start() for match in _TOKEN.finditer(_without_addresses(text, "x"))]


def spaceless_runs(text: str) -> list[Span]:
    """The stretches of Chinese or Japanese outside addresses."""
    return [Span(*match.span()) for match in SPACELESS_RUN.finditer(_without_addresses(text, " "))]


def _without_addresses(text: str, filler: str) -> str:
    return _ADDRESS.sub(lambda match: filler * len(match[0]), text)


def replace_spans(text: str, edits: Iterable[tuple[Bounds, str]]) -> str:
    """Apply edits that do not overlap. An empty span is an insertion."""
    parts, position = list[str](), 0
    for (start, end), replacement in sorted(edits):
        parts += text[position:start], replacement
        position = end
    parts.append(text[position:])
    return "".join(parts)


def delete_spans(text: str, unwanted: Iterable[Bounds]) -> str:
    """Remove spans, and with each the space on one side. Line breaks between others stay."""
    for start, end in sorted(unwanted, reverse=True):
        if text[end : end + 1] == " " and not text[start - 1 : start].isalnum():
            end += 1
        elif text[start - 1 : start] == " " and not text[end : end + 1].isalnum():
            start -= 1
        elif start == 0:
            end = len(text) - len(text[end:].lstrip())
        text = text[:start] + text[end:]
    return text


def match_case(replacement: str, text: str, span: Bounds) -> str:
    """Capitalise a replacement like the word of `text` that it stands in for."""
    original = text[span[0] : span[1]]
    if len(original) > 1 and original.isupper():
        return replacement.upper()
    # English "I" has its capital anywhere in a sentence.
    mid_sentence_i = original == "I" and text[: span[0]].rstrip()[-1:] not in ".!?"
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


def edit_rate(original: str, variant: str) -> float:
    """The share of words that the two texts do not have in common."""
    before, after = Counter(_TOKEN.findall(original)), Counter(_TOKEN.findall(variant))
    return 1 - (before & after).total() / max(before.total(), after.total(), 1)


def is_japanese(text: str) -> bool:
    return bool(_KANA.search(text))
