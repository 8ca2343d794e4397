"""The record that every reader produces."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal

Origin = Literal["train", "validation", "test", "unlabeled", "source"]
TEXT_NAMES = ("text", "sentence", "review", "utterance", "message", "content")
LABEL_NAMES = ("label", "labels", "category", "intent", "class", "sentiment")
TOKEN_NAMES = ("tokens", "words")
PAIR_NAMES = (
    ("text", "text_pair"),
    ("premise", "hypothesis"),
    ("#1 string", "#2 string"),
    *(
        (stem + first, stem + second)
        for stem in ("sentence", "text", "question")
        for first, second in (("1", "2"), ("_1", "_2"), (" 1", " 2"), ("_a", "_b"))
    ),
)
#: These three are looked for only where no column has one of the names above.
FURTHER_TEXT_NAMES = ("tweet", "comment", "query", "document")
FURTHER_LABEL_NAMES = ("spans", "entities", "ner_tags", "tags", "score")
LAST_LABEL_NAMES = ("gold_label", "target", "topic", "quality")
ALL_TEXT_NAMES = {*TEXT_NAMES, *TOKEN_NAMES, *FURTHER_TEXT_NAMES, *chain(*PAIR_NAMES)}
ALL_LABEL_NAMES = {*LABEL_NAMES, *FURTHER_LABEL_NAMES, *LAST_LABEL_NAMES}
#: A pair is one text with this between its sides. Unicode keeps the character for internal use.
BETWEEN_SIDES = " \ufdd0 "
Record = dict[str, Any]


class Line(Record):
    """A record that knows on which line of its file it starts."""

    __slots__ = ("number",)

    def __init__(self, fields: Record, number: int) -> None:
        super().__init__(fields)
        self.number = number


@dataclass(frozen=True, slots=True)
class Row:
    """One text, its label if it has one, and its 0-based position in the input it came from."""

    text: str
    label: str | None = None
    origin: Origin = "train"
    index: int = 0
    #: A source row's label, where that is none of the target's.
    foreign_label: str | None = None
    #: Whether its label names a class, and not a score, several labels or tags.
    classed: bool = True

    @property
    def group(self) -> str | None:
        """Its class, if it has one."""
        return self.label if self.classed else None

    @property
    def id(self) -> str:
        return f"{self.origin}:{self.index}"


def paired(first: str, second: str) -> str:
    return first + BETWEEN_SIDES + second


def sides(text: str) -> list[str]:
    """The two texts of a pair, or else the one."""
    return text.split(BETWEEN_SIDES, 1)


def readable(text: str) -> str:
    """A pair with a line break between its sides."""
    return text.replace(BETWEEN_SIDES, "\n")


def folded(text: str) -> str:
    """A key under which texts or headers that differ only in case or spacing are equal."""
    return " ".join(text.casefold().split())


def is_usual_name(column: str) -> bool:
    key = folded(column[:200])
    return key in ALL_TEXT_NAMES or key in ALL_LABEL_NAMES


def label_key(label: str) -> str:
    """A key under which labels are also equal with a full stop, as 1.0 for 1, or in full width."""
    return re.sub(r"(?<=\d)\.0$|\.$", "", folded(unicodedata.normalize("NFKC", label)))
