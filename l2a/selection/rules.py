"""The fixed rules and references against which a learning selector is judged."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from l2a.environment.episode import Episode
from l2a.environment.features import FOR_POLICIES, observe
from l2a.environment.rounds import Mask, Proposal, Values
from l2a.selection.regression import Regression


def by_chance(probabilities: Any, proposal: Proposal, episode: Episode) -> Mask:
    """Keep each candidate with its own probability, which goes on record."""
    draws = episode.rng("selector's draws").random(len(proposal.candidates))
    proposal.keep_probabilities = np.broadcast_to(probabilities, draws.shape)
    kept: Mask = draws < probabilities
    return kept


def keep_best(scores: Values, proposal: Proposal, episode: Episode) -> Mask:
    """Keep the `rule_keep_rate` with the highest scores. Ties draw lots."""
    count = max(1, round(episode.config.selection.rule_keep_rate * len(scores)))
    last = np.sort(scores)[-count]
    above, tied = scores > last, scores == last
    return by_chance(above + tied * (count - above.sum()) / tied.sum(), proposal, episode)


class Rule:
    """Needs no reward, so the student learns all the labels from its first step."""

    rewarded_share = 0.0


class KeepAll(Rule):
    def select(self, proposal: Proposal, episode: Episode) -> Mask:
        return by_chance(1.0, proposal, episode)


class KeepRandom(Rule):
    def select(self, proposal: Proposal, episode: Episode) -> Mask:
        return by_chance(episode.config.selection.random_keep_rate, proposal, episode)


class KeepAgreeing(Rule):
    """Keeps what the teacher labels like its parent, and all that has no labelled parent."""

    def select(self, proposal: Proposal, episode: Episode) -> Mask:
        agrees = proposal.features["teacher_agrees_with_parent"] == 1
        return by_chance(agrees | [not c.label for c in proposal.candidates], proposal, episode)


@dataclass(frozen=True)
class KeepHighest(Rule):
    feature: str

    def select(self, proposal: Proposal, episode: Episode) -> Mask:
        return keep_best(proposal.features[self.feature], proposal, episode)


confidence = KeepHighest("teacher_certainty")
divergence = KeepHighest("divergence")
closeness = KeepHighest("closeness")
real_first = KeepHighest("real_target")


class KeepPredicted:
    """A reference: fits a linear regression to this run's rewards, and keeps by its prediction."""

    def __init__(self) -> None:
        self._regression = Regression(FOR_POLICIES)

    def select(self, proposal: Proposal, episode: Episode) -> Mask:
        observations = observe(proposal.features, FOR_POLICIES)
        kept = keep_best(self._regression.predict(observations), proposal, episode)
        if episode.rewarded:
            self._regression.add(observations, episode.worth())
        return kept

    def state(self, episode: Episode) -> Values:
        return self._regression.sums

    def restore(self, state: Values, episode: Episode) -> None:
        self._regression.sums = state


class KeepRewarded:
    """A reference: keeps by the reward itself while there is one, and at random after that."""

    rewarded_share = 0.9

    def select(self, proposal: Proposal, episode: Episode) -> Mask:
        worth = episode.worth() if episode.rewarded else np.zeros(len(proposal.candidates))
        return keep_best(worth, proposal, episode)
