"""`l2a/Select-v0`: one step is one candidate."""

from collections.abc import Sequence
from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from l2a.data.tables import Data
from l2a.environment.assembly import open_episode
from l2a.environment.episode import Episode
from l2a.environment.features import LIMIT, known_features, observe
from l2a.environment.recording import Recording
from l2a.errors import L2AError
from l2a.options import Options, StrPath, make_job

Observation = NDArray[np.float32]


def observation_space(features: int) -> spaces.Space[Any]:
    return spaces.Box(-LIMIT, LIMIT, (features,), np.float32)


def as_episode(train: Data | Episode | None, pool: StrPath | None, options: Options) -> Episode:
    if pool is None:
        return train if isinstance(train, Episode) else open_episode(make_job(train, **options))
    if train is not None:
        raise L2AError("A recorded pool has its own rows. Leave out 'train'.")
    recording = Recording(pool)
    return recording.episode(recording.job(**options))


class SelectEnv(gymnasium.Env[Observation, np.int64]):
    """Keep (1) or drop (0) each candidate. The student trains when a round has been decided."""

    def __init__(
        self,
        train: Data | Episode | None = None,
        render_mode: None = None,
        feature_names: Sequence[str] | None = None,
        pool: StrPath | None = None,
        **options: Unpack[Options],
    ) -> None:
        self.episode = as_episode(train, pool, options)
        features = self.episode.features
        self.feature_names = known_features(feature_names or [*features], features)
        self.observation_space = observation_space(len(self.feature_names))
        self.action_space = spaces.Discrete(2)
        self._decisions: list[bool] = []

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        # The configured seed stands in for a first reset that gives none.
        unseeded = seed is None and self._np_random is None
        super().reset(seed=self.episode.config.seed if unseeded else seed)
        self.episode.reset(int(self.np_random.integers(2**32)))
        self._decisions = []
        return self._present()

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if action not in (0, 1):
            raise L2AError(f"The action must be 1 to keep or 0 to drop, found {action!r}.")
        worth = self.episode.worth()
        reward = float(worth[len(self._decisions)]) * (1 if action else -1)
        self._decisions.append(bool(action))
        if len(self._decisions) == len(worth):
            decisions, self._decisions = self._decisions, []
            reward += self.episode.apply(decisions).change
        if self.episode.done:
            return np.zeros(len(self.feature_names), np.float32), reward, True, False, {}
        observation, info = self._present()
        return observation, reward, False, False, info

    def _present(self) -> tuple[Observation, dict[str, Any]]:
        proposal, index = self.episode.propose(), len(self._decisions)
        if index == 0:
            self._observations = observe(proposal.features, self.feature_names)
        candidate = proposal.candidates[index]
        info = {"text": candidate.text, "generator": candidate.generator, "step": self.episode.step}
        return self._observations[index].copy(), info
