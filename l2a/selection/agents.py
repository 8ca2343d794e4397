"""The algorithms that improve a policy, each a rollout at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.logger import Logger
from torch import nn

from l2a.config import Algorithm, PPOSettings
from l2a.environment.gym_view import Observation
from l2a.environment.vec_view import SlotVecEnv
from l2a.selection.policy import Policy

# A round's decisions share one measured change, which only other rounds can put into scale.
_ROUNDS_FOR_SHARED_REWARD = 8
_EXPLORATION = 0.2
# Action values become logits by this factor, so that the saved policy is close to greedy.
_VALUES_TO_LOGITS = 30.0


class Agent(ABC):
    """Plays `env`, and leaves what it has learnt in `policy`."""

    def __init__(
        self,
        env: SlotVecEnv,
        policy: Policy,
        settings: PPOSettings,
        per_sample: bool,
        most_rounds: int = _ROUNDS_FOR_SHARED_REWARD,
    ) -> None:
        self.env, self.policy, self.settings = env, policy, settings
        self.rounds = 1 if per_sample else min(max(most_rounds, 2), _ROUNDS_FOR_SHARED_REWARD)
        env.keep_probabilities = self.keep_probabilities
        self._start()

    def keep_probabilities(self, observations: Observation) -> NDArray[Any]:
        return self.policy.keep_probabilities(observations)

    @abstractmethod
    def _start(self) -> None:
        """Set the algorithm up from the policy's weights."""

    @abstractmethod
    def improve(self, going: Callable[[], bool]) -> None:
        """Play one rollout and learn from it. Stop at once when `going` turns false."""


class _StableBaselinesAgent(Agent):
    def _build(self, algorithm: Any, **options: Any) -> None:
        self.model = algorithm(
            "MlpPolicy",
            self.env,
            learning_rate=self.settings.learning_rate,
            # A slot's next candidate has nothing to do with its last decision.
            gamma=0,
            policy_kwargs={"net_arch": self.policy.hidden, "activation_fn": nn.Tanh},
            device="cpu",
            **options,
        )
        self.model.set_logger(Logger(None, []))

    def _build_actor_critic(self, algorithm: Any, **options: Any) -> None:
        self._build(algorithm, n_steps=self.rounds, ent_coef=self.settings.entropy, **options)
        self.model.policy.load_state_dict(self.policy.network.state_dict())
        self.policy.network = self.model.policy

    def improve(self, going: Callable[[], bool]) -> None:
        decisions = self.rounds * self.env.num_envs
        self.model.learn(decisions, lambda *_: going(), reset_num_timesteps=False)


class PPOAgent(_StableBaselinesAgent):
    def _start(self) -> None:
        size = self.rounds * self.env.num_envs
        self._build_actor_critic(PPO, batch_size=size, n_epochs=self.settings.epochs)


class A2CAgent(_StableBaselinesAgent):
    def _start(self) -> None:
        self._build_actor_critic(A2C, normalize_advantage=True)


class DQNAgent(_StableBaselinesAgent):
    """Its Q-network has the shape of the policy's actor, and is saved as one."""

    def _start(self) -> None:
        self._build(
            DQN,
            buffer_size=64 * self.env.num_envs,
            learning_starts=0,
            batch_size=self.env.num_envs,
            train_freq=1,
            gradient_steps=self.settings.epochs,
            target_update_interval=self.env.num_envs,
            exploration_initial_eps=_EXPLORATION,
            exploration_final_eps=_EXPLORATION,
        )
        self.model.exploration_rate = _EXPLORATION
        self.env.action_space.seed(int(np.random.randint(2**31)))
        _copy(self._actor(), self.model.q_net, 1 / _VALUES_TO_LOGITS)

    def keep_probabilities(self, observations: Observation) -> NDArray[Any]:
        greedy = self.model.policy.predict(observations, deterministic=True)[0]
        chances: NDArray[Any] = np.where(greedy, 1 - _EXPLORATION / 2, _EXPLORATION / 2)
        return chances

    def improve(self, going: Callable[[], bool]) -> None:
        super().improve(going)
        _copy(self.model.q_net, self._actor(), _VALUES_TO_LOGITS)

    def _actor(self) -> nn.Module:
        network = self.policy.network
        return nn.Sequential(network.mlp_extractor.policy_net, network.action_net)


class ReinforceAgent(Agent):
    """The paper's algorithm: each decision is credited with the discounted rewards from then on."""

    def _start(self) -> None:
        weights = self.policy.network.parameters()
        self._optimiser = torch.optim.Adam(weights, self.settings.learning_rate)
        self._observations = self.env.reset()

    def improve(self, going: Callable[[], bool]) -> None:
        chosen, rewards, dones = list[torch.Tensor](), [], []
        while len(chosen) < self.rounds and going():
            distribution = self.policy.network.get_distribution(torch.as_tensor(self._observations))
            actions = distribution.sample()
            chosen.append(distribution.log_prob(actions))
            self._observations, paid, done, _ = self.env.step(actions.numpy())
            rewards.append(paid)
            dones.append(done)
        # The mean reward is the baseline.
        centred = np.stack(rewards) - np.mean(rewards)
        returns = torch.as_tensor(discounted(centred, np.stack(dones), self.settings.discount))
        self._optimiser.zero_grad()
        (-(torch.stack(chosen) * returns).mean() / (returns.std() + 1e-8)).backward()
        self._optimiser.step()


AGENTS: dict[Algorithm, type[Agent]] = {
    "ppo": PPOAgent,
    "a2c": A2CAgent,
    "dqn": DQNAgent,
    "reinforce": ReinforceAgent,
}


def discounted(rewards: NDArray[Any], dones: NDArray[np.bool_], discount: float) -> NDArray[Any]:
    """Rounds by slots: each reward plus the discounted ones after it in the same episode."""
    returns = rewards.copy()
    for index in reversed(range(len(rewards) - 1)):
        returns[index] += discount * ~dones[index] * returns[index + 1]
    return returns


def _copy(source: nn.Module, target: nn.Module, last_layer_scale: float) -> None:
    pairs = list(zip(source.parameters(), target.parameters(), strict=True))
    for index, (old, new) in enumerate(pairs):
        new.data.copy_(old.data * (last_layer_scale if index >= len(pairs) - 2 else 1))
