"""The record that every reader produces."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

Origin = Literal["train", "validation", "test", "unlabeled", "source"]
TEXT_NAMES = ("text", "sentence", "review", "utterance", "message", "content")
LABEL_NAMES = ("label", "labels", "category", "intent", "class", "sentiment")


@dataclass(frozen=True, slots=True)
class Row:
    """One text, its label if it has one, and its 0-based position in the input it came from."""

    text: str
    label: str | None = None
    origin: Origin = "train"
    index: int = 0
    #: A source row's label, where that is none of the target's.
    foreign_label: str | None = None

    @property
    def id(self) -> str:
        return f"{self.origin}:{self.index}"


def folded(text: str) -> str:
    """A key under which texts or headers that differ only in case or spacing are equal."""
    return " ".join(text.casefold().split())


def label_key(label: str) -> str:
    """A key under which labels are also equal with a full stop, as 1.0 for 1, or in full width."""
    return re.sub(r"(?<=\d)\.0$|\.$", "", folded(unicodedata.normalize("NFKC", label)))
