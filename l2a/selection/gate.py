"""The first decision: which candidates are worth a teacher call."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from l2a.data.sampling import shuffled
from l2a.environment.candidates import Candidate
from l2a.environment.episode import Episode
from l2a.environment.features import observe
from l2a.environment.rounds import Outcome, Proposal, Values
from l2a.selection.regression import Regression

# The teacher sees about this many before the first step in any case.
_LEAST_ADMITTED = 256
_SHARE = 0.4
_ENOUGH_REAL = 0.1


def gate_share(episode: Episode) -> float:
    """Gating pays where it has real texts to prefer. Among variants alone it only costs variety."""
    generation = episode.config.generation
    real = len(episode.corpus.unlabeled) if "unlabeled" in generation.real else 0
    varied = real >= _ENOUGH_REAL * generation.pool_size
    return episode.config.selection.gate_share or (_SHARE if varied else 1)


class LearnedGate:
    """Admits the share of one episode's pool with the highest predicted reward.

    An admitted candidate stays so, since the teacher's cache makes offering it again free.
    """

    def __init__(self, episode: Episode, regression: Regression) -> None:
        self.regression, self._episode = regression, episode
        self._observed: dict[str, NDArray[np.float32]] = {}
        self._admitted: set[str] = set()

    def __call__(self, candidates: Sequence[Candidate]) -> list[bool]:
        share, chance = gate_share(self._episode), self._episode.config.selection.gate_chance
        if new := [c for c in candidates if c.text not in self._observed]:
            observations = observe(Proposal(new, self._episode).features, self.regression.features)
            self._observed.update(zip((c.text for c in new), observations, strict=True))
            self._episode.stream.pool.yields.credit(new, self.regression.predict(observations))
            allowed = max(round(share * len(self._observed)), _LEAST_ADMITTED)
            outside = [c.text for c in candidates if c.text not in self._admitted]
            self._admit(outside, allowed - len(self._admitted), chance)
        return [candidate.text in self._admitted for candidate in candidates]

    def evidence(self, outcome: Outcome) -> tuple[NDArray[Any], Values]:
        """What the gate saw of a round's candidates, and what keeping them was worth."""
        if outcome.rewards is None or not self._episode.reward.per_sample:
            return np.empty((0, len(self.regression.features))), np.empty(0)
        worth = np.where(outcome.kept, 1, -1) * outcome.rewards
        seen = [i for i, c in enumerate(outcome.candidates) if c.text in self._observed]
        observations = np.array([self._observed[outcome.candidates[i].text] for i in seen])
        return observations.reshape(-1, len(self.regression.features)), worth[seen]

    def state(self) -> tuple[Any, ...]:
        observations = np.array(list(self._observed.values()))
        return self.regression.sums, list(self._observed), observations, sorted(self._admitted)

    def restore(self, state: tuple[Any, ...]) -> None:
        self.regression.sums, texts, observations, admitted = state
        self._observed, self._admitted = dict(zip(texts, observations, strict=True)), set(admitted)

    def _admit(self, texts: list[str], count: int, chance: float) -> None:
        texts = shuffled(texts, self._episode.rng(f"gate {len(self._observed)}"))
        rewards = self.regression.predict(np.stack([self._observed[text] for text in texts]))
        rewards[: round(chance * count)] = np.inf
        self._admitted.update(texts[i] for i in np.argsort(-rewards, kind="stable")[:count])
