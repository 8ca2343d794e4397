"""What a generator must do, and the checks that every generator's output passes through."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from l2a import plugins
from l2a.data.records import Row
from l2a.data.sampling import by_label
from l2a.errors import L2AError, listing
from l2a.options import Job
from l2a.randomness import seeded

BUILT_IN = {
    "mlm": "l2a.generators.mlm:MaskedLMGenerator",
    "lm": "l2a.generators.lm:LanguageModelGenerator",
    "crossover": "l2a.generators.crossover:CrossoverGenerator",
    "retrieval": "l2a.generators.retrieval:RetrievalGenerator",
}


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

    @property
    def texts(self) -> list[str]:
        return [row.text for row in self.rows]

    def draw_peers(self, row: Row, count: int) -> list[Row]:
        """Up to `count` other rows with this row's label."""
        alike = (self.peers or by_label(self.rows))[row.label]
        drawn = self.rng.choice(len(alike), min(count + 1, len(alike)), replace=False)
        return [alike[index] for index in drawn if alike[index].text != row.text][:count]


@dataclass(frozen=True)
class Variant:
    """A text with the further rows that it was made of. A plain string stands for one with none."""

    text: str
    others: tuple[Row, ...] = ()

    def parents(self, row: Row) -> tuple[Row, ...]:
        """All its parents. The first gives the label: `row`, unless the text is another's own."""
        return tuple(sorted((row, *self.others), key=lambda parent: parent.text != self.text))


class Generator(Protocol):
    """The full form. A plain function from texts to a list of variants for each also serves."""

    def generate(self, request: Request) -> Sequence[Sequence[str | Variant]]:
        """Return up to `request.per_row` variants for each row."""


class CheckedGenerator:
    """A named generator of either form, seeded and held to the contract."""

    def __init__(self, name: str, generator: Generator | Callable[[list[str]], Any]) -> None:
        if not (hasattr(generator, "generate") or callable(generator)):
            raise L2AError(f"The generator {name!r} must be a function or have a generate method.")
        self.name = name
        self.generator = generator
        #: Whether it follows `Request.strength`.
        self.graded = bool(getattr(generator, "graded", False))
        #: The time that a variant takes, in teacher calls. A clock would make a seed unrepeatable.
        self.cost = float(getattr(generator, "cost", 0))

    def generate(self, request: Request) -> list[list[Variant]]:
        """Return each row's variants, without blanks, repeats or copies of the row."""
        with seeded(request.rng), plugins.blamed(f"The generator {self.name!r}"):
            if hasattr(self.generator, "generate"):
                output = self.generator.generate(request)
            else:
                output = self.generator(request.texts)
        if not isinstance(output, list | tuple) or len(output) != len(request.rows):
            raise L2AError(
                f"The generator {self.name!r} must return one list of variants for each of its"
                f" {len(request.rows)} texts, but returned {output!r:.80}."
            )
        return [self._clean(*pair, request) for pair in zip(request.rows, output, strict=True)]

    def _clean(self, row: Row, given: Any, request: Request) -> list[Variant]:
        if not isinstance(given, list | tuple) or not all(
            isinstance(one, str | Variant) for one in given
        ):
            raise L2AError(
                f"The generator {self.name!r} must return a list of strings for each text, but"
                f" returned {given!r:.80} for row {row.id}."
            )
        variants = (one if isinstance(one, Variant) else Variant(str(one)) for one in given)
        new = list({v.text: v for v in variants if v.text.strip() and v.text != row.text}.values())
        if len(new) <= request.per_row:
            return new
        return [new[i] for i in sorted(request.rng.permutation(len(new))[: request.per_row])]


def create_generators(job: Job) -> list[CheckedGenerator]:
    """Build the job's generators."""
    settings = job.config.generation
    known = [*BUILT_IN, *settings.generators, "real", "train", "unlabeled", "source"]
    if unknown := [name for name in settings.weights if name not in known]:
        raise L2AError(f"generation.weights names {listing(unknown)}, which is no generator here.")
    return [
        CheckedGenerator(name, plugins.create("generator", job.plugin(name), BUILT_IN, job.config))
        for name in dict.fromkeys(settings.generators)
    ]
