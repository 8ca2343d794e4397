"""A candidate, and the kinds that candidates come in."""

from dataclasses import dataclass
from typing import NamedTuple

from l2a.data.records import Row

#: Stands for the generator of an unlabelled or source text that is offered as it is.
REAL = "real"


class Kind(NamedTuple):
    """One generator on one group of parents, within one band of its edit rates."""

    generator: str
    group: str
    band: int = 0


@dataclass(frozen=True, slots=True)
class Candidate:
    """A text that the student might learn from, and the rows that it was made of."""

    text: str
    kind: Kind
    parents: tuple[Row, ...]
    #: What it inherits or was made for, if that is known. `generation.label_noise` may change it.
    label: str | None

    @property
    def generator(self) -> str:
        return self.kind.generator

    @property
    def real(self) -> bool:
        return self.text == self.parents[0].text

    @property
    def from_source(self) -> bool:
        return self.parents[0].origin == "source"
