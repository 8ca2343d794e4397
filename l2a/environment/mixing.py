"""Shifting each round of generation towards the kinds of candidate that earn reward quickly."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from l2a.environment.candidates import Candidate, Kind

# A lead of this much in mean reward, which runs from -1 to 1, is worth a factor of e.
_TEMPERATURE = 0.15
# Each kind starts with this many rewards of 0, so that a lucky few do not move the mix.
_PRIOR_COUNT = 32


@dataclass
class Yields:
    """The rewards, paid or predicted, that each kind has earned in an episode."""

    _uniform_share: float
    _counts: Counter[Kind] = field(default_factory=Counter)
    _totals: dict[Kind, float] = field(default_factory=dict)

    def credit(self, candidates: Sequence[Candidate], rewards: Iterable[float]) -> None:
        for candidate, reward in zip(candidates, rewards, strict=True):
            self._counts[candidate.kind] += 1
            total = self._totals.get(candidate.kind, 0.0)
            self._totals[candidate.kind] = total + min(1, max(-1, float(reward)))

    def shares(
        self, options: Sequence[Sequence[Kind]], weights: Sequence[float], costs: Sequence[float]
    ) -> NDArray[np.float64]:
        """The share of each option, which is a set of kinds. With no rewards, it is its weight."""
        plain: NDArray[np.float64] = np.array(weights) / sum(weights)
        if not self._counts:
            return plain
        rewards = np.array([self._mean(kinds) for kinds in options])
        # Besides its making, every candidate costs about one teacher call.
        rates = plain * np.exp(rewards / _TEMPERATURE) / (1 + np.array(costs))
        earned: NDArray[np.float64] = rates / rates.sum()
        return self._uniform_share * plain + (1 - self._uniform_share) * earned

    def _mean(self, kinds: Sequence[Kind]) -> float:
        count = sum(self._counts[kind] for kind in kinds)
        return sum(self._totals.get(kind, 0.0) for kind in kinds) / (count + _PRIOR_COUNT)
