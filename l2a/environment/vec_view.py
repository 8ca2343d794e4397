"""A stable-baselines3 `VecEnv` in which each candidate of a round has its own slot."""

from collections.abc import Callable, Sequence
from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from l2a.data.tables import Data
from l2a.environment.episode import Episode
from l2a.environment.features import known_features, observe
from l2a.environment.gym_view import Observation, as_episode, observation_space
from l2a.options import Options, StrPath


class SlotVecEnv(VecEnv):
    """Slots that are no environments of their own, so what is asked of one is asked of all."""

    render_mode = None

    def __init__(self, slots: int, feature_names: Sequence[str]) -> None:
        self.feature_names = list(feature_names)
        #: Gives the agent's chance of keeping each observed candidate, for the record.
        self.keep_probabilities: Callable[[Observation], NDArray[Any]] | None = None
        super().__init__(slots, observation_space(len(feature_names)), spaces.Discrete(2))

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        result = getattr(getattr(self, "episode", self), method_name)(*args, **kwargs)
        return [result for _ in self._get_indices(indices)]

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _infos(self, dones: NDArray[np.bool_]) -> list[dict[str, Any]]:
        last = np.zeros(len(self.feature_names), np.float32)
        return [{"terminal_observation": last} if done else {} for done in dones]


class SelectVecEnv(SlotVecEnv):
    """One step is one round. All slots share one student, so they end and restart together."""

    def __init__(
        self,
        train: Data | Episode | None = None,
        feature_names: Sequence[str] | None = None,
        pool: StrPath | None = None,
        **options: Unpack[Options],
    ) -> None:
        self.episode = as_episode(train, pool, options)
        self._next_seed = self.episode.config.seed
        slots, features = self.episode.config.selection.offered, self.episode.features
        super().__init__(slots, known_features(feature_names or [*features], features))

    def reset(self) -> Observation:
        seed = self._next_seed if self._seeds[0] is None else self._seeds[0]
        self._reset_seeds()
        self._next_seed = seed + 1
        self.episode.reset(seed)
        return self._observe()

    def step_wait(self) -> VecEnvStepReturn:
        if self.keep_probabilities:
            self.episode.propose().keep_probabilities = self.keep_probabilities(self._observe())
        outcome = self.episode.apply(self._actions)
        dones = np.full(self.num_envs, self.episode.done)
        infos = self._infos(dones)
        for info, candidate in zip(infos, outcome.candidates, strict=True):
            info["text"] = candidate.text
        observations = self.reset() if self.episode.done else self._observe()
        return observations, outcome.paid.astype(np.float32), dones, infos

    def _observe(self) -> Observation:
        return observe(self.episode.propose().features, self.feature_names)
