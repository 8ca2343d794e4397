"""A linear prediction of the reward, which can go on learning from what it has stored."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from l2a.environment.rounds import Values

_PENALTY = 30.0


class Regression:
    """Ridge regression on named features. `sums` is X'[X y], and so all that it needs to keep."""

    def __init__(self, features: Sequence[str]) -> None:
        self.features = list(features)
        self.sums = np.zeros((len(features) + 1, len(features) + 2))

    def add(self, observations: NDArray[Any], rewards: Values) -> None:
        inputs = _with_constant(observations)
        self.sums += inputs.T @ np.column_stack([inputs, rewards])

    def predict(self, observations: NDArray[Any]) -> Values:
        gram = self.sums[:, :-1] + _PENALTY * np.eye(len(self.sums))
        weights = np.linalg.lstsq(gram, self.sums[:, -1])[0]
        rewards: Values = _with_constant(observations) @ weights
        return rewards

    def weighing_at_most(self, samples: int) -> Values:
        """The sums, scaled down so that new evidence can outweigh them."""
        scaled: Values = self.sums * (samples / max(round(self.sums[0, 0]), samples))
        return scaled


def _with_constant(observations: NDArray[Any]) -> Values:
    return np.column_stack([np.ones(len(observations)), observations])
