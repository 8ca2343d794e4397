"""Each kind's candidates in a fixed order, made when first asked for and shared by all episodes."""

import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from l2a.config import Config, GenerationSettings
from l2a.data.corpus import Corpus
from l2a.data.records import Row, folded
from l2a.data.sampling import by_label, shuffled
from l2a.data.splits import text_keys
from l2a.environment.candidates import REAL, Candidate, Kind
from l2a.generators.checked import CheckedGenerator
from l2a.generators.guard import Guard
from l2a.generators.protocol import Request
from l2a.randomness import generator_for

_BANDS = 3
_PARENTS_A_CALL = 32
# A parent is spent once it gave nothing new this often, and a supply after so many in a row.
_BARREN_VISITS = 2
_BARREN_PARENTS = 256


class Supply:
    """A list that fills itself."""

    def __init__(self, candidates: Iterable[Candidate], cost: float = 0.0) -> None:
        #: The time that making one candidate takes, in teacher calls.
        self.cost = cost
        self.made: list[Candidate] = []
        self.seconds = 0.0
        self._rest = iter(candidates)

    def between(self, start: int, stop: int) -> list[Candidate]:
        before = time.perf_counter()
        self.made += islice(self._rest, max(0, stop - len(self.made)))
        self.seconds += time.perf_counter() - before
        return self.made[start:stop]


def make_supplies(
    corpus: Corpus, generators: Sequence[CheckedGenerator], config: Config
) -> dict[Kind, Supply]:
    """A supply for every kind that the corpus allows. The pool draws on those that it wants."""
    groups = {"train": corpus.labelled, "unlabeled": corpus.unlabeled, "source": corpus.source}
    searched, withheld = corpus.unlabeled + corpus.source, set(corpus.validation)
    supplies, protected = {}, Guard.of(config.generation)
    for group, rows in ((group, rows) for group, rows in groups.items() if rows):
        if group != "train":
            order = shuffled(rows, generator_for(config.seed, f"real {group}"))
            supplies[Kind(REAL, group)] = Supply(_as_they_are(Kind(REAL, group), order))
        # A generator may blend the rows that it is shown, so validation rows are shown apart.
        sides = {
            side: by_label([row for row in rows if (row in withheld) == side])
            for side in (False, True)
        }
        for generator in generators:
            bands = _BANDS if generator.graded else 1
            for band in range(bands):
                kind = Kind(generator.name, group, band)
                request = Request(
                    rows,
                    config.generation.per_row,
                    generator_for(config.seed, f"{generator.name} {group} {band}"),
                    keep_label=config.student.inherit_labels and group != "unlabeled",
                    most_tokens=config.data.max_length,
                    strength=(band / bands, (band + 1) / bands),
                    corpus=searched,
                    examples=corpus.train,
                    protected=protected,
                )
                made = _varied(kind, generator, request, sides, withheld, config)
                supplies[kind] = Supply(made, generator.cost)
    return supplies


def _as_they_are(kind: Kind, rows: Sequence[Row]) -> Iterator[Candidate]:
    return (Candidate(row.text, kind, (row,), row.label) for row in rows)


def _varied(
    kind: Kind,
    generator: CheckedGenerator,
    request: Request,
    sides: Mapping[bool, Mapping[str | None, Sequence[Row]]],
    withheld: set[Row],
    config: Config,
) -> Iterator[Candidate]:
    turns = _Turns(request.rows, config.generation, request.rng)
    seen = text_keys(request.rows) if kind.group == "train" else set()
    while parents := turns.take(_PARENTS_A_CALL):
        made = []
        for side, peers in sides.items():
            rows = [row for row in parents if (row in withheld) == side]
            outputs = generator.generate(replace(request, rows=rows, peers=peers)) if rows else []
            for row, variants in zip(rows, outputs, strict=True):
                new = {key: v for v in variants if (key := folded(v.text)) not in seen}
                seen.update(new)
                for variant in list(new.values())[: turns.give_back(row, len(new))]:
                    family = variant.parents(row)
                    label = generator.label_of(row, variant)
                    made.append(Candidate(variant.text, kind, family, label))
        yield from shuffled(made, request.rng)
    if kind.group == "train":
        generator.require_output()


class _Turns:
    """Classes take turns, and so do the rows of each, until they are spent or reach the cap."""

    def __init__(
        self, rows: Sequence[Row], settings: GenerationSettings, rng: np.random.Generator
    ) -> None:
        self._even, self._cap, rows = (
            settings.even_classes,
            settings.per_parent,
            shuffled(rows, rng),
        )
        classes = by_label(rows) if self._even else {None: rows}
        self._waiting = {label: deque(alike) for label, alike in classes.items()}
        self._labels = deque(self._waiting)
        self._given, self._barren_visits, self._barren_run = Counter[Row](), Counter[Row](), 0

    def take(self, count: int) -> list[Row]:
        rows, misses = list[Row](), 0
        while len(rows) < count and misses < len(self._labels):
            waiting = self._waiting[self._labels[0]]
            self._labels.rotate(-1)
            misses = 0 if waiting else misses + 1
            rows += [waiting.popleft()] if waiting else []
        return rows if self._barren_run < _BARREN_PARENTS else []

    def give_back(self, row: Row, offered: int) -> int:
        """Return how many of the row's new variants fit under the cap."""
        allowed = min(offered, self._cap - self._given[row])
        self._given[row] += allowed
        self._barren_visits[row] = 0 if offered else self._barren_visits[row] + 1
        self._barren_run = 0 if offered else self._barren_run + 1
        if self._given[row] < self._cap and self._barren_visits[row] < _BARREN_VISITS:
            self._waiting[row.group if self._even else None].append(row)
        return allowed
