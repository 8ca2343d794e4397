"""Decisions a second on a recorded pool, for a random agent that is rewarded throughout.

python benchmarks/decisions.py POOL
"""

import sys
import time

import gymnasium
import numpy as np

from l2a.environment.vec_view import SelectVecEnv

ROUNDS = 40


def main(pool: str) -> None:
    for reward in ("sample", "metric", "shuffled"):
        env = gymnasium.make("l2a/Select-v0", pool=pool, reward=reward)
        slots = SelectVecEnv(env.get_wrapper_attr("episode"))
        actions = np.random.default_rng(0).integers(2, size=(ROUNDS, slots.num_envs))
        for name, view, steps in (("Gymnasium", env, actions.ravel()), ("VecEnv", slots, actions)):
            view.reset()
            start = time.perf_counter()
            for action in steps:
                view.step(action)
            print(f"{reward:9}{name:10}{actions.size / (time.perf_counter() - start):6.0f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
