"""A stable-baselines3 `VecEnv` in which each candidate of a round has its own slot."""

from collections.abc import Sequence
from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from l2a.data.tables import Data
from l2a.environment.episode import Episode
from l2a.environment.features import observe
from l2a.environment.gym_view import Observation, as_episode, observation_space
from l2a.options import Options


class SelectVecEnv(VecEnv):
    """One step is one round. All slots share one student, so they end and restart together."""

    render_mode = None

    def __init__(
        self,
        train: Data | Episode,
        feature_names: Sequence[str] | None = None,
        **options: Unpack[Options],
    ) -> None:
        self.episode = as_episode(train, options)
        self.feature_names = list(feature_names or self.episode.features)
        self._next_seed = self.episode.config.seed
        slots = self.episode.config.selection.offered
        super().__init__(slots, observation_space(len(self.feature_names)), spaces.Discrete(2))

    def reset(self) -> Observation:
        seed = self._next_seed if self._seeds[0] is None else self._seeds[0]
        self._reset_seeds()
        self._next_seed = seed + 1
        self.episode.reset(seed)
        return self._observe()

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        outcome = self.episode.apply(self._actions)
        rewards = np.full(self.num_envs, outcome.change, np.float32)
        rewards += 0 if outcome.rewards is None else outcome.rewards
        done = self.episode.done
        infos: list[dict[str, Any]] = [{"text": c.text} for c in outcome.candidates]
        for info in infos if done else ():
            info["terminal_observation"] = np.zeros(len(self.feature_names), np.float32)
        return (
            self.reset() if done else self._observe(),
            rewards,
            np.full(self.num_envs, done),
            infos,
        )

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        result = getattr(self.episode, method_name)(*args, **kwargs)
        return [result for _ in self._get_indices(indices)]

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _observe(self) -> Observation:
        return observe(self.episode.propose().features, self.feature_names)
