"""Chinese characters replaced by others with the same sound and tone, as in typing errors."""

from collections import defaultdict
from functools import cache
from itertools import product
from random import Random
from typing import Self

from pypinyin import Style, lazy_pinyin

from l2a.config import Config
from l2a.generators import spans
from l2a.generators.rules import Draft, Edit, RuleGenerator, edit_count, one_of, some_of

# Each of these encodings starts with a block of the characters in common use.
_COMMON_BYTES = {
    "gb2312": (range(0xB0, 0xD8), range(0xA1, 0xFF)),
    "big5": (range(0xA4, 0xC7), [*range(0x40, 0x7F), *range(0xA1, 0xFF)]),
}


class Homophones(RuleGenerator):
    def __init__(self, rate: float) -> None:
        self.rate = rate

    @classmethod
    def from_config(cls, config: Config) -> Self:
        return cls(config.homophone.rate)

    def edits(self, draft: Draft) -> list[Edit]:
        words = [] if spans.is_japanese(draft.text) else zip(draft.places, draft.words, strict=True)
        chinese = [(start, word) for (start, _), word in words if spans.is_spaceless(word)]
        characters = "".join(word for _, word in chinese)
        if not characters:
            return []
        table = _by_sound(max(_COMMON_BYTES, key=lambda e: len(characters.encode(e, "ignore"))))
        choices = []
        for start, word in chinese:
            for at, sound in enumerate(_sounds(word), start):
                others = [c for c in table[sound] if c != draft.text[at] and draft.guard.admits(c)]
                choices += [((at, at + 1), others)] if others else []
        count = edit_count(self.rate, len(characters))

        def mistype(random: Random) -> str:
            chosen = some_of(choices, count, random)
            return spans.replace_spans(draft.text, [(at, one_of(c, random)) for at, c in chosen])

        return [mistype] if choices else []


def _sounds(word: str) -> list[str]:
    """One for each character. The word decides between the readings of a character."""
    return list(lazy_pinyin(word, Style.TONE3, errors=list))


@cache
def _by_sound(encoding: str) -> dict[str, list[str]]:
    table = defaultdict(list)
    for pair in product(*_COMMON_BYTES[encoding]):
        if spans.is_spaceless(character := bytes(pair).decode(encoding, "ignore")):
            table[_sounds(character)[0]].append(character)
    return table
