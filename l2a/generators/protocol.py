"""What a generator must do, and the checks that every generator's output passes through."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from l2a import plugins
from l2a.data.records import Row
from l2a.errors import L2AError
from l2a.options import Job
from l2a.randomness import seeded

BUILT_IN = {"mlm": "l2a.generators.mlm:MaskedLMGenerator"}


@dataclass(frozen=True)
class Request:
    """Rows to vary. With `keep_label`, variants inherit their row's label and no teacher checks."""

    rows: Sequence[Row]
    per_row: int
    rng: np.random.Generator
    keep_label: bool = False
    #: No model will read past this many tokens, so edits there are wasted.
    most_tokens: int | None = None

    @property
    def texts(self) -> list[str]:
        return [row.text for row in self.rows]


class Generator(Protocol):
    """The full form. A plain function from texts to a list of variants for each also serves."""

    def generate(self, request: Request) -> Sequence[Sequence[str]]:
        """Return up to `request.per_row` variants for each row."""


class CheckedGenerator:
    """A named generator of either form, seeded and held to the contract."""

    def __init__(self, name: str, generator: Generator | Callable[[list[str]], Any]) -> None:
        if not (hasattr(generator, "generate") or callable(generator)):
            raise L2AError(f"The generator {name!r} must be a function or have a generate method.")
        self.name = name
        self.generator = generator

    def generate(self, request: Request) -> list[list[str]]:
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

    def _clean(self, row: Row, variants: Any, request: Request) -> list[str]:
        if not isinstance(variants, list | tuple) or not all(isinstance(v, str) for v in variants):
            raise L2AError(
                f"The generator {self.name!r} must return a list of strings for each text, but"
                f" returned {variants!r:.80} for row {row.id}."
            )
        new = [str(text) for text in dict.fromkeys(variants) if text.strip() and text != row.text]
        if len(new) <= request.per_row:
            return new
        return [new[i] for i in sorted(request.rng.permutation(len(new))[: request.per_row])]


def create_generators(job: Job) -> list[CheckedGenerator]:
    """Build the job's generators."""
    return [
        CheckedGenerator(name, plugins.create("generator", job.plugin(name), BUILT_IN, job.config))
        for name in dict.fromkeys(job.config.generation.generators)
    ]
