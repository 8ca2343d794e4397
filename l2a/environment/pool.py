"""The candidates of a run, made a chunk at a time and only when they are needed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

import numpy as np

from l2a.config import Config
from l2a.data.corpus import Corpus
from l2a.data.records import Row, folded
from l2a.data.splits import text_keys
from l2a.generators.protocol import CheckedGenerator, Request
from l2a.progress import Stopwatch
from l2a.randomness import generator_for

#: Stands for the generator of an unlabelled or source text that is offered as it is.
REAL = "real"
_CHUNK = 512
_PARENTS_A_CALL = 32
# A supply ends once this many parents in a row, or all it has twice over, gave nothing new.
_BARREN_PARENTS = 256


@dataclass(frozen=True, slots=True)
class Candidate:
    """A text that the student might learn from, and the rows that it was made of."""

    text: str
    generator: str
    parents: tuple[Row, ...]


#: From the names of the open supplies, such as ("mlm", "source"), to their shares of a chunk.
Mixer = Callable[[Sequence[tuple[str, str]]], Sequence[float]]


def uniform_mixer(supplies: Sequence[tuple[str, str]]) -> list[float]:
    return [1 / len(supplies)] * len(supplies)


class Pool:
    """Outlives episodes, so that each text is generated once and a seed can be replayed."""

    def __init__(
        self,
        corpus: Corpus,
        generators: Sequence[CheckedGenerator],
        config: Config,
        stopwatch: Stopwatch,
    ) -> None:
        self.mixer: Mixer = uniform_mixer
        self.chunks: list[list[Candidate]] = []
        self._settings, self._stopwatch = config.generation, stopwatch
        self._rng = generator_for(config.seed, "pool")
        self._window = config.data.max_length
        self._withheld = set(corpus.validation)
        self._seen = text_keys(corpus.labelled + corpus.held_out)
        self._supplies: dict[tuple[str, str], Iterator[Candidate]] = {}
        groups = {"train": corpus.labelled, "unlabeled": corpus.unlabeled, "source": corpus.source}
        for group, rows in groups.items():
            if rows and group != "train":
                self._supplies[REAL, group] = self._real(rows)
            for generator in generators if rows else ():
                self._supplies[generator.name, group] = self._generated(rows, generator)

    def chunk(self, index: int) -> list[Candidate]:
        """The chunk at this index, which is empty once the budget or the supplies are spent."""
        while len(self.chunks) <= index:
            room = self._settings.pool_size - sum(map(len, self.chunks))
            with self._stopwatch.stage("generation"):
                chunk = self._mix(min(room, _CHUNK))
            if not chunk:
                return []
            self.chunks.append(chunk)
        return self.chunks[index]

    def _mix(self, size: int) -> list[Candidate]:
        chunk: list[Candidate] = []
        while self._supplies and len(chunk) < size:
            names = list(self._supplies)
            counts = self._rng.multinomial(size - len(chunk), self.mixer(names))
            for name, count in zip(names, counts, strict=True):
                drawn = list(islice(self._supplies[name], count))
                chunk += drawn
                if len(drawn) < count:
                    del self._supplies[name]
        return chunk

    def _real(self, rows: Sequence[Row]) -> Iterator[Candidate]:
        shuffled = (rows[index] for index in self._rng.permutation(len(rows)))
        return (Candidate(row.text, REAL, (row,)) for row in shuffled if self._is_new(row.text))

    def _generated(self, rows: Sequence[Row], generator: CheckedGenerator) -> Iterator[Candidate]:
        barren = 0
        for parents in self._parent_batches(rows):
            request = Request(parents, self._settings.per_row, self._rng, most_tokens=self._window)
            new = [
                Candidate(text, generator.name, (parent,))
                for parent, texts in zip(parents, generator.generate(request), strict=True)
                for text in texts
                if self._is_new(text)
            ]
            yield from new
            barren = 0 if new else barren + len(parents)
            if barren >= min(2 * len(rows), _BARREN_PARENTS):
                return

    def _parent_batches(self, rows: Sequence[Row]) -> Iterator[list[Row]]:
        while True:
            order = self._rng.permutation(len(rows))
            for indices in np.array_split(order, -(-len(rows) // _PARENTS_A_CALL)):
                # A generator may blend the rows of one call, so validation rows get their own.
                withheld = self._withheld.__contains__
                batch = sorted((rows[index] for index in indices), key=withheld)
                yield from (list(part) for _, part in groupby(batch, withheld))

    def _is_new(self, text: str) -> bool:
        count = len(self._seen)
        self._seen.add(folded(text))
        return len(self._seen) > count
