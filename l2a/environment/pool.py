"""The candidates of an episode, drawn from the supplies a chunk at a time as they are needed."""

import copy
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from l2a.config import Config
from l2a.data.corpus import Corpus
from l2a.data.records import folded
from l2a.data.splits import text_keys
from l2a.environment.candidates import REAL, Candidate, Kind
from l2a.environment.mixing import Yields
from l2a.environment.supply import Supply
from l2a.progress import Stopwatch
from l2a.randomness import generator_for

_CHUNK = 512

#: From the names of the open supplies, such as ("mlm", "source"), to their shares of a chunk.
Mixer = Callable[[Sequence[tuple[str, str]]], Sequence[float]]


class Pool:
    """No text in it repeats another, or a labelled row."""

    def __init__(
        self, corpus: Corpus, supplies: Mapping[Kind, Supply], config: Config, stopwatch: Stopwatch
    ) -> None:
        self.mixer: Mixer = self._by_yield
        self._settings, self._seed, self._stopwatch = config.generation, config.seed, stopwatch
        self._supplies = {kind: supply for kind, supply in supplies.items() if self._wants(kind)}
        self._labelled = text_keys(corpus.labelled + corpus.held_out + corpus.judges)
        self._labels = sorted({str(row.label) for row in corpus.labelled})
        self.reset()

    def reset(self) -> None:
        self.chunks: list[list[Candidate]] = []
        self.yields = Yields(self._settings.uniform_share)
        #: How many candidates were drawn from each supply.
        self.drawn = Counter[Kind]()
        self._open, self._seen = list(self._supplies), set(self._labelled)
        self._draws: list[tuple[Kind, int]] = []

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

    def state_dict(self) -> dict[str, Any]:
        names = "chunks", "drawn", "_open", "_seen", "_draws"
        state = {name: copy.copy(getattr(self, name)) for name in names}
        return state | {"yields": copy.deepcopy(self.yields)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # Copied again, so that the caller's state can be loaded twice.
        vars(self).update(self.state_dict())

    def _wants(self, kind: Kind) -> bool:
        if kind.generator == REAL:
            return kind.group in self._settings.real
        return kind.generator in self._settings.generators and kind.group in self._settings.parents

    def _mix(self, size: int) -> list[Candidate]:
        chunk, rng = list[Candidate](), generator_for(self._seed, f"pool {len(self.chunks)}")
        # After a loaded state, new generators get to where the old ones stood by the same calls.
        for kind, stop in self._draws if self._open and size else ():
            self._supplies[kind].between(stop, stop)
        while self._open and len(chunk) < size:
            shares = self._shares()
            counts = rng.multinomial(size - len(chunk), list(shares.values()))
            for kind, count in zip(shares, counts.tolist(), strict=True):
                drawn = self._supplies[kind].between(self.drawn[kind], self.drawn[kind] + count)
                self._draws.append((kind, self.drawn[kind] + count))
                self.drawn[kind] += len(drawn)
                chunk += [self._noisy(one) for one in drawn if self._is_new(one.text)]
                if len(drawn) < count:
                    self._open.remove(kind)
        return chunk

    def _shares(self) -> dict[Kind, float]:
        """The mixer shares a chunk among the supplies, and their yields among each one's bands."""
        bands, shares = self._bands(), dict[Kind, float]()
        for kinds, share in zip(bands.values(), self.mixer(list(bands)), strict=True):
            within = self.yields.shares([[k] for k in kinds], [1] * len(kinds), [0] * len(kinds))
            shares |= dict(zip(kinds, share * within, strict=True))
        return shares

    def _bands(self) -> dict[tuple[str, str], list[Kind]]:
        bands = defaultdict(list)
        for kind in self._open:
            bands[kind.generator, kind.group].append(kind)
        return bands

    def _by_yield(self, names: Sequence[tuple[str, str]]) -> list[float]:
        bands, weight = self._bands(), self._settings.weights.get
        options = [bands[name] for name in names]
        weights = [weight(generator, 1) * weight(group, 1) for generator, group in names]
        costs = [self._supplies[kinds[0]].cost for kinds in options]
        return list(self.yields.shares(options, weights, costs))

    def _is_new(self, text: str) -> bool:
        count = len(self._seen)
        self._seen.add(folded(text))
        return len(self._seen) > count

    def _noisy(self, candidate: Candidate) -> Candidate:
        if not (self._settings.label_noise and candidate.label and candidate.parents[0].classed):
            return candidate
        rng = generator_for(self._seed, candidate.text)
        if rng.random() >= self._settings.label_noise:
            return candidate
        wrong = [label for label in self._labels if label != candidate.label]
        return replace(candidate, label=wrong[rng.integers(len(wrong))])
