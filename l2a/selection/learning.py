"""The default selector: a policy and its gate, which go on learning while the student trains."""

import math
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

from l2a.config import Algorithm, Config
from l2a.environment import features
from l2a.environment.episode import Episode
from l2a.environment.rounds import Mask, Proposal
from l2a.environment.vec_view import SelectVecEnv
from l2a.errors import L2AError
from l2a.selection.agents import AGENTS
from l2a.selection.gate import LearnedGate, gate_share
from l2a.selection.policy import Policy
from l2a.selection.rules import by_chance

SHIPPED = Path(str(files("l2a.selection") / "shipped"))


class PPOSelector:
    """Learns while rewards are paid, and then samples from its frozen policy."""

    algorithm: Algorithm = "ppo"
    rewarded_share = 0.1

    def __init__(self, policy: Policy) -> None:
        self.policy = policy

    @classmethod
    def from_config(cls, config: Config) -> Self:
        own = config.selection.features
        if config.selection.pretrained:
            return cls(Policy.load(SHIPPED, list(features.BUILT_IN)).widened(own))
        if config.selection.rewarded_share == 0:
            raise L2AError(
                f"A new {cls.algorithm} selector cannot learn with selection.rewarded_share=0."
                " Raise it, or leave selection.pretrained on."
            )
        names = list(dict.fromkeys([*features.FOR_POLICIES, *own]))
        return cls(Policy(names, config.ppo.hidden, features.STUDENT_SIDE))

    @classmethod
    def load(cls, folder: Path, config: Config) -> Self:
        return cls(Policy.load(folder, [*features.BUILT_IN, *config.selection.features]))

    def prepare(self, episode: Episode) -> None:
        """Put the policy's gate before the teacher, and let it learn from the rewards."""
        regression = self.policy.gate
        if regression and gate_share(episode) < 1:
            gate = episode.stream.gate = LearnedGate(episode, regression)
            episode.listeners.append(lambda outcome: regression.add(*gate.evidence(outcome)))

    def learn(self, episode: Episode) -> None:
        """Play the rewarded rounds, a rollout at a time."""
        env = SelectVecEnv(episode, self.policy.features)
        config, per_sample = episode.config, episode.reward.per_sample
        # A rollout teaches nothing unless it ends before the rewards do, whatever is kept.
        most_steps = math.ceil(config.selection.offered / config.student.samples)
        rounds = (episode.rewarded_steps - 1) // most_steps
        agent = AGENTS[self.algorithm](env, self.policy, config.ppo, per_sample, rounds)
        while episode.rewarded:
            agent.improve(lambda: episode.rewarded)

    def select(self, proposal: Proposal, episode: Episode) -> Mask:
        observations = features.observe(proposal.features, self.policy.features)
        return by_chance(self.policy.keep_probabilities(observations), proposal, episode)

    def state(self, episode: Episode) -> dict[str, Any]:
        gate = episode.stream.gate
        return {
            "weights": self.policy.network.state_dict(),
            "gate": gate.state() if isinstance(gate, LearnedGate) else None,
        }

    def restore(self, state: dict[str, Any], episode: Episode) -> None:
        if episode.step == 0:
            self.prepare(episode)
        self.policy.network.load_state_dict(state["weights"])
        if isinstance(gate := episode.stream.gate, LearnedGate):
            gate.restore(state["gate"])

    def save(self, folder: Path) -> None:
        self.policy.save(folder)


class ReinforceSelector(PPOSelector):
    algorithm = "reinforce"
