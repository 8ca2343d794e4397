"""A fixed rule as the selector. Run: python agents/own_rule.py [CONFIG]

The same function serves on the command line: --selector agents/own_rule.py:hardest_half
"""

import sys

import numpy as np

import l2a
from l2a import demo
from l2a.environment.episode import Episode
from l2a.environment.rounds import Mask, Proposal


def hardest_half(proposal: Proposal, episode: Episode) -> Mask:
    """Keep the candidates on which the student is furthest from the teacher."""
    divergence = proposal.features["divergence"]
    return divergence >= np.median(divergence)


def main(config: str | None = None) -> None:
    result = l2a.distill(
        demo.TRAIN,
        test=demo.TEST,
        selector=hardest_half,
        preset="quick",
        config=config,
        settings={"selection.rewarded_share": 0},
        progress=True,
    )
    print({model: result.metrics[model]["accuracy"] for model in ("baseline", "student")})


if __name__ == "__main__":
    main(*sys.argv[1:])
