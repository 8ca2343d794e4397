"""Stock PPO on the VecEnv view, saved for --selector. Run: python agents/ppo.py [CONFIG]"""

import sys

from stable_baselines3 import PPO

from l2a import demo
from l2a.environment.vec_view import SelectVecEnv
from l2a.selection.policy import Policy


def main(config: str | None = None) -> None:
    env = SelectVecEnv(demo.TRAIN, preset="quick", config=config)
    policy = Policy(env.feature_names, hidden=[32])
    agent = PPO(
        "MlpPolicy",
        env,
        gamma=0,
        n_steps=1,
        batch_size=env.num_envs,
        n_epochs=4,
        learning_rate=3e-3,
        policy_kwargs={"net_arch": policy.hidden},
        device="cpu",
        seed=0,
    )
    agent.learn(80 * env.num_envs)
    policy.network = agent.policy
    policy.save("runs/ppo-policy")
    print(env.episode.student().evaluate(demo.TEST))
    print("Use the policy with: --selector runs/ppo-policy")


if __name__ == "__main__":
    main(*sys.argv[1:])
