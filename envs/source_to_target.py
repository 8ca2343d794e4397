"""Rows from another domain as a source. Run: python envs/source_to_target.py [CONFIG]"""

import sys
from collections import Counter

from l2a import demo
from l2a.environment.vec_view import SelectVecEnv

# Tickets of a phone company. Labels that the shop also uses help to train the teacher.
SOURCE = [
    {"text": "Roaming cost me 80 euros for one weekend", "label": "billing"},
    {"text": "My direct debit was taken twice", "label": "billing"},
    {"text": "The new SIM card has not come in the post", "label": "delivery"},
    {"text": "I forgot the PIN for the customer portal", "label": "account"},
    {"text": "There is no signal anywhere in my street", "label": "coverage"},
    {"text": "Can I keep my number if I leave?"},
]


def main(config: str | None = None) -> None:
    env = SelectVecEnv(demo.TRAIN, source=SOURCE, preset="quick", config=config)
    env.reset()
    offered = Counter((c.generator, c.parents[0].origin) for c in env.episode.propose().candidates)
    for (generator, origin), count in offered.most_common():
        print(f"{count:3} {generator} candidates from {origin} rows")


if __name__ == "__main__":
    main(*sys.argv[1:])
