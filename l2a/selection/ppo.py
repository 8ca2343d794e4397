"""The default selector: PPO from stable-baselines3, learning while the student trains."""

from pathlib import Path
from typing import Self

from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger

from l2a.config import Config
from l2a.environment import features
from l2a.environment.episode import Episode
from l2a.environment.rounds import Mask, Proposal
from l2a.environment.vec_view import SelectVecEnv
from l2a.errors import L2AError
from l2a.selection.policy import Policy

# A round's decisions share one measured change, which only other rounds can put into scale.
_ROUNDS_FOR_SHARED_REWARD = 4


class PPOSelector:
    """Learns while rewards are paid, and then samples from its frozen policy."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy

    @classmethod
    def from_config(cls, config: Config) -> Self:
        if not config.selection.rewarded_share:
            raise L2AError(
                "A new ppo selector cannot learn with selection.rewarded_share=0. Raise it, or"
                " pass a saved policy to --selector."
            )
        return cls(Policy(_feature_names(config), config.ppo.hidden))

    @classmethod
    def load(cls, folder: Path, config: Config) -> Self:
        return cls(Policy.load(folder, _feature_names(config)))

    def learn(self, episode: Episode) -> None:
        """Play the rewarded rounds, a rollout at a time."""
        env, settings = SelectVecEnv(episode, self.policy.features), episode.config.ppo
        rounds = 1 if episode.reward.per_sample else _ROUNDS_FOR_SHARED_REWARD
        agent = PPO(
            "MlpPolicy",
            env,
            learning_rate=settings.learning_rate,
            n_steps=rounds,
            batch_size=rounds * env.num_envs,
            n_epochs=settings.epochs,
            # A slot's next candidate has nothing to do with its last decision.
            gamma=0,
            ent_coef=settings.entropy,
            policy_kwargs={"net_arch": self.policy.hidden},
            device="cpu",
        )
        agent.set_logger(Logger(None, []))
        agent.policy.load_state_dict(self.policy.network.state_dict())
        self.policy.network = agent.policy
        while episode.rewarded:
            agent.learn(
                rounds * env.num_envs, lambda *_: episode.rewarded, reset_num_timesteps=False
            )

    def select(self, proposal: Proposal, episode: Episode) -> Mask:
        probabilities = self.policy.keep_probabilities(proposal)
        return episode.rng("ppo").random(len(probabilities)) < probabilities

    def save(self, folder: Path) -> None:
        self.policy.save(folder)


def _feature_names(config: Config) -> list[str]:
    return list(dict.fromkeys([*features.BUILT_IN, *config.selection.features]))
