"""The environment with your own generator. Run: python envs/own_generator.py [CONFIG]

The same function serves on the command line: --generator envs/own_generator.py:drop_a_word
"""

import sys

import gymnasium

from l2a import demo


def drop_a_word(texts: list[str]) -> list[list[str]]:
    """For each text, every variant that lacks one of its words."""
    split = [text.split() for text in texts]
    return [[" ".join(words[:i] + words[i + 1 :]) for i in range(len(words))] for words in split]


def main(config: str | None = None) -> None:
    env = gymnasium.make(
        "l2a/Select-v0", train=demo.TRAIN, generator=drop_a_word, preset="quick", config=config
    )
    _, info = env.reset(seed=0)
    for _ in range(10):
        text = info["text"]
        _, reward, _, _, info = env.step(1)
        print(f"{reward:+.2f} for keeping: {text}")


if __name__ == "__main__":
    main(*sys.argv[1:])
