"""Stock DQN on the Gymnasium view. Run: python agents/dqn.py [CONFIG]"""

import sys

import gymnasium
from stable_baselines3 import DQN

from l2a import demo


def main(config: str | None = None) -> None:
    env = gymnasium.make("l2a/Select-v0", train=demo.TRAIN, preset="quick", config=config)
    agent = DQN("MlpPolicy", env, gamma=0, learning_rate=1e-3, buffer_size=2000, seed=0)
    episode = env.get_wrapper_attr("episode")
    # A round takes at least one step, so this many decisions finish an episode.
    agent.learn(episode.config.student.steps * episode.config.selection.offered)
    print(episode.student().evaluate(demo.TEST))


if __name__ == "__main__":
    main(*sys.argv[1:])
