"""What a generator is asked, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from l2a.data.records import Row
from l2a.data.sampling import by_label
from l2a.generators.guard import Guard


@dataclass(frozen=True)
class Request:
    """Rows to vary. With `keep_label`, variants inherit their row's label and no teacher checks."""

    rows: Sequence[Row]
    per_row: int
    rng: np.random.Generator
    keep_label: bool = False
    #: No model will read past this many tokens, so edits there are wasted.
    most_tokens: int | None = None
    #: The band of a generator's edit rates to use, where 0 is its lowest and 1 its highest.
    strength: tuple[float, float] = (0, 1)
    #: By label, the rows that may be blended with `rows`. By default they are `rows` themselves.
    peers: Mapping[str | None, Sequence[Row]] | None = None
    #: The unlabelled and source rows.
    corpus: Sequence[Row] = ()
    #: The rows that a generator may learn from. None of them serves the reward.
    examples: Sequence[Row] = ()
    #: What the settings protect. Generators read `guard`.
    protected: Guard = field(default_factory=Guard)

    @cached_property
    def guard(self) -> Guard:
        """What no edit may touch. That includes negations only where labels are inherited."""
        return replace(self.protected, negations=self.protected.negations and self.keep_label)

    def band(self, rates: tuple[float, float]) -> tuple[float, float]:
        """The part of a generator's edit rates that `strength` asks for."""
        lowest, highest = np.interp(self.strength, (0, 1), rates)
        return float(lowest), float(highest)

    @property
    def texts(self) -> list[str]:
        return [row.text for row in self.rows]

    def draw_peers(self, row: Row, count: int) -> list[Row]:
        """Up to `count` other rows of this row's class, or if it has none, any others."""
        alike = (self.peers or by_label(self.rows))[row.group]
        drawn = self.rng.choice(len(alike), min(count + 1, len(alike)), replace=False).tolist()
        return [alike[index] for index in drawn if alike[index].text != row.text][:count]


@dataclass(frozen=True, slots=True)
class Variant:
    """A text with the further rows that it was made of. A plain string stands for one with none."""

    text: str
    others: tuple[Row, ...] = ()
    #: The label that it was made for, if it does not inherit one.
    label: str | None = None

    def parents(self, row: Row) -> tuple[Row, ...]:
        """All its parents. The first gives the label: `row`, unless the text is another's own."""
        if not self.others:
            return (row,)
        return tuple(sorted((row, *self.others), key=lambda parent: parent.text != self.text))


class Generator(Protocol):
    """The full form. A plain function from texts to a list of variants for each also serves."""

    def generate(self, request: Request) -> Sequence[Sequence[str | Variant]]:
        """Return up to `request.per_row` variants for each row."""
