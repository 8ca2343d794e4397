"""The controls against which a learning selector is judged."""

import numpy as np

from l2a.environment.episode import Episode
from l2a.environment.rounds import Mask, Proposal


def keep_all(proposal: Proposal, episode: Episode) -> Mask:
    return np.ones(len(proposal.candidates), dtype=bool)


def keep_random(proposal: Proposal, episode: Episode) -> Mask:
    draws = episode.rng("random selector").random(len(proposal.candidates))
    return draws < episode.config.selection.random_keep_rate
