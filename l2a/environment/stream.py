"""The order in which an episode is offered the pool's candidates."""

from collections.abc import Callable, Iterable, Sequence
from itertools import compress
from typing import Any

from l2a.data.records import Row
from l2a.data.sampling import shuffled
from l2a.environment.candidates import Candidate
from l2a.environment.pool import Pool
from l2a.errors import L2AError
from l2a.randomness import generator_for

#: Says which candidates go on to the teacher. It sees the others again with the next ones.
Gate = Callable[[Sequence[Candidate]], Iterable[bool]]


def open_gate(candidates: Sequence[Candidate]) -> list[bool]:
    return [True] * len(candidates)


class CandidateStream:
    """Offers new candidates while the pool has any, and then all of them again, reshuffled."""

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.gate: Gate = open_gate
        self.reset(0, ())

    def reset(self, seed: int, withheld: Iterable[Row]) -> None:
        """Start again. Nothing made from the `withheld` rows is offered until `release`."""
        self.pool.reset()
        self._seed, self._refills = seed, 0
        self._withheld = frozenset(withheld)
        self._queue: list[Candidate] = []
        self._waiting: list[Candidate] = []
        self._blocked: list[Candidate] = []

    def release(self) -> None:
        if self._waiting:
            self._queue = self._shuffled(self._queue + self._admit(self._blocked + self._waiting))
        self._withheld, self._waiting = frozenset(), []

    def take(self, count: int) -> list[Candidate]:
        while len(self._queue) < count:
            self._queue += self._refill()
        taken, self._queue = self._queue[:count], self._queue[count:]
        return taken

    @property
    def next_up(self) -> Sequence[Candidate]:
        """Those that have passed the gate, and that `take` gives next."""
        return self._queue

    def state_dict(self) -> dict[str, Any]:
        return {
            "seed": self._seed,
            "refills": self._refills,
            "withheld": self._withheld,
            "queue": list(self._queue),
            "waiting": list(self._waiting),
            "blocked": list(self._blocked),
            "pool": self.pool.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.reset(state["seed"], state["withheld"])
        self.pool.load_state_dict(state["pool"])
        self._refills, self._queue = state["refills"], list(state["queue"])
        self._waiting, self._blocked = list(state["waiting"]), list(state["blocked"])

    def _refill(self) -> list[Candidate]:
        fresh = self.pool.chunk(self._refills)
        self._refills += 1
        self._waiting += [candidate for candidate in fresh if not self._is_free(candidate)]
        candidates = self._blocked + fresh if fresh else [c for p in self.pool.chunks for c in p]
        passed = self._admit(list(filter(self._is_free, candidates)))
        if not passed and not fresh:
            raise L2AError(
                "There are no candidates to select from: the generators made no new text from the"
                " training rows. Choose another --generator, or give --unlabeled text."
            )
        return self._shuffled(passed)

    def _admit(self, candidates: list[Candidate]) -> list[Candidate]:
        passes = list(self.gate(candidates)) if candidates else []
        self._blocked = [c for c, passed in zip(candidates, passes, strict=True) if not passed]
        return list(compress(candidates, passes))

    def _is_free(self, candidate: Candidate) -> bool:
        return self._withheld.isdisjoint(candidate.parents)

    def _shuffled(self, candidates: list[Candidate]) -> list[Candidate]:
        return shuffled(candidates, generator_for(self._seed, f"stream {self._refills}"))
