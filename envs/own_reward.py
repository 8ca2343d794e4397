"""The environment with your own reward. Run: python envs/own_reward.py [CONFIG]"""

import sys

import gymnasium

from l2a import demo
from l2a.environment.episode import Episode
from l2a.environment.rewards import SampleReward
from l2a.environment.rounds import Proposal, Values


class UsefulAndNovel:
    """The default reward, with a bonus for texts unlike those that were kept lately."""

    def worth(self, proposal: Proposal, episode: Episode) -> Values:
        novelty = proposal.features["novelty"]
        return SampleReward().worth(proposal, episode) + novelty - novelty.mean()


def main(config: str | None = None) -> None:
    env = gymnasium.make(
        "l2a/Select-v0", train=demo.TRAIN, reward=UsefulAndNovel(), preset="quick", config=config
    )
    env.reset(seed=0)
    divergence = env.get_wrapper_attr("feature_names").index("divergence")
    observation, total = env.step(1)[0], 0.0
    for _ in range(100):
        observation, reward, *_ = env.step(int(observation[divergence] > 0))
        total += float(reward)
    print(f"Keeping what the student gets most wrong earned {total:+.1f} in 100 decisions.")


if __name__ == "__main__":
    main(*sys.argv[1:])
