"""Learning a score for each text."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from l2a.data.records import Row
from l2a.tasks.regression.answers import ScoreAnswers, spearman
from l2a.tasks.ridge import fit_ridge
from l2a.tasks.task import Task

_PENALTIES = (0.1, 0.3, 1.0, 3.0)
# Scores agree fully within the first of these distances, and not at all past the second.
_NEAR, _FAR = 0.5, 1.5


class Regression(ScoreAnswers, Task):
    """Targets and logits are standardised, so that one recipe serves any scale."""

    problem_type = "regression"

    @classmethod
    def for_labels(cls, labels: Sequence[str], *, paired: bool = False) -> Self:
        task = cls(["score"], paired=paired)
        task.take_units(lambda: labels)
        return task

    def take_units(self, labels: Callable[[], Sequence[str]]) -> None:
        scores = np.array(labels(), float)
        self.centre, self.spread = float(scores.mean()), float(scores.std()) or 1.0

    def standardise_head(self, head: nn.Linear) -> None:
        _rescale(head, 1 / self.spread, -self.centre / self.spread)

    def targets(self, labels: Sequence[str | None]) -> Tensor:
        scores = [(float(one) - self.centre) / self.spread if one else 0.0 for one in labels]
        return torch.tensor(scores)[:, None]

    def soften(self, logits: Tensor, temperature: float = 1.0) -> Tensor:
        return logits

    def label_loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return (logits - targets)[:, 0].square()

    def divergence(self, logits: Tensor, teacher: Tensor, temperature: float = 1.0) -> Tensor:
        return self.label_loss(logits, teacher)

    def similarity(self, targets: Tensor, others: Tensor) -> Tensor:
        return (-(targets - others.T).square() / 2).exp()

    def certainty(self, logits: Tensor) -> Tensor:
        """A model that cannot tell answers with the mean."""
        return logits[:, 0].abs().tanh()

    def agreement(self, logits: Tensor, targets: Tensor) -> Tensor:
        return ((_FAR - (logits - targets)[:, 0].abs()) / (_FAR - _NEAR)).clamp(0, 1)

    def fit_head(self, head: nn.Linear, inputs: Tensor, targets: Tensor, evenness: float) -> None:
        fit = fit_ridge(inputs, targets, _PENALTIES)
        head.load_state_dict({"weight": fit.weight, "bias": fit.bias})

    def adopt_head(
        self, head: nn.Linear, run: Callable[[list[str]], Tensor], rows: Sequence[Row]
    ) -> None:
        """Its scale need not be the user's, so a line is fitted to the labelled rows."""
        outputs = run([row.text for row in rows]).cpu().double()
        targets = self.targets([row.label for row in rows])
        slope = float(fit_ridge((outputs - outputs.mean()), targets, [1e-6]).weight)
        _rescale(head, slope, float(targets.mean()) - slope * float(outputs.mean()))

    def release_head(self, head: nn.Linear) -> None:
        _rescale(head, self.spread, self.centre)

    def scorer(self, predicted: Sequence[str], labels: Sequence[str]) -> Callable[[Any], float]:
        ours, theirs = np.array(predicted, float), np.array(labels, float)
        return lambda rows: spearman(ours[rows], theirs[rows])


def _rescale(head: nn.Linear, factor: float, shift: float) -> None:
    head.weight.data.mul_(factor)
    head.bias.data.mul_(factor).add_(shift)
