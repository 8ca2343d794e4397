"""Learning one label for each text."""

import math
from collections.abc import Sequence

import torch
from scipy.optimize import minimize_scalar
from scipy.stats import binomtest, norm
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn import functional

from l2a.tasks.classification.answers import ClassAnswers
from l2a.tasks.task import CLEAR, Task, backing, margin, softened_kl

# Cosines lie between -1 and 1, too close together to serve as logits.
_COSINE_SCALE = 10.0
# For single texts, and for pairs.
_PENALTIES = (1 / 30, 1 / 10)
_LEAST_TO_CALIBRATE, _TEMPERATURE_SPREAD = 20, 0.5


class Classification(ClassAnswers, Task):
    """Targets are probabilities over the labels."""

    problem_type = "single_label_classification"

    def targets(self, labels: Sequence[str | None]) -> Tensor:
        count = len(self.labels)
        indices = torch.tensor([self._index[label] if label else count for label in labels])
        return functional.one_hot(indices, count + 1)[:, :count].float()

    def soften(self, logits: Tensor, temperature: float = 1.0) -> Tensor:
        return (logits / temperature).softmax(dim=-1)

    def label_loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(logits, targets, reduction="none")

    def divergence(self, logits: Tensor, teacher: Tensor, temperature: float = 1.0) -> Tensor:
        return softened_kl(logits, teacher, temperature)

    def certainty(self, logits: Tensor) -> Tensor:
        return margin(logits)

    def agreement(self, logits: Tensor, targets: Tensor) -> Tensor:
        return backing(logits, targets)

    def interval(self, predicted: Sequence[str], labels: Sequence[str]) -> list[float]:
        right = sum(a == b for a, b in zip(predicted, labels, strict=True))
        return list(map(float, binomtest(right, len(labels)).proportion_ci(method="wilson")))

    def lead_interval(
        self, predicted: Sequence[str], other: Sequence[str], labels: Sequence[str]
    ) -> list[float]:
        """Agresti and Min's, which unlike a bootstrap stays wide where few rows differ."""
        won, count = _wins(predicted, other, labels), len(labels) + 2
        lead = 2 * sum(won) - len(won)
        half = norm.isf(CLEAR / 2) * (len(won) + 1 - lead**2 / count) ** 0.5
        return [max(-1.0, float(lead - half) / count), min(1.0, float(lead + half) / count)]

    def temperature(self, logits: Tensor, labels: Sequence[str]) -> float | None:
        if len(labels) < _LEAST_TO_CALIBRATE:
            return None
        targets = self.targets(labels).double()
        values = logits.cpu().double()

        def cost(log: float) -> float:
            # Without the prior, a few rows that are all right would call for certainty.
            loss = self.label_loss(values / math.exp(log), targets).sum()
            return float(loss) + (log / _TEMPERATURE_SPREAD) ** 2 / 2

        return round(math.exp(minimize_scalar(cost, bounds=(-3, 3)).x), 3)

    def beats(self, predicted: Sequence[str], other: Sequence[str], labels: Sequence[str]) -> bool:
        won = _wins(predicted, other, labels)
        return bool(won and binomtest(sum(won), len(won), alternative="greater").pvalue < CLEAR)

    def start_head(self, head: nn.Linear, inputs: Tensor, targets: Tensor) -> None:
        if self.paired:
            # Most of a pair's features are the same in all classes, so their means lie close.
            self.fit_head(head, inputs, targets, 0)
            return
        means = functional.normalize(targets.T @ inputs, dim=-1)
        weight = means * _COSINE_SCALE / inputs.norm(dim=-1).mean()
        head.load_state_dict({"weight": weight, "bias": torch.zeros(len(weight))})

    def fit_head(self, head: nn.Linear, inputs: Tensor, targets: Tensor, evenness: float) -> None:
        weights = (targets @ targets.sum(dim=0)).cpu().numpy() ** -evenness
        size = float(inputs.norm(dim=-1).mean())
        fitted = LogisticRegression(alpha=_PENALTIES[self.paired], max_iter=500).fit(
            inputs.cpu().numpy() / size,
            targets.argmax(dim=-1).cpu().numpy(),
            weights / weights.mean(),
        )
        weight, bias = torch.tensor(fitted.coef_) / size, torch.tensor(fitted.intercept_)
        if len(weight) == 1:
            weight, bias = torch.cat([-weight, weight]) / 2, torch.cat([-bias, bias]) / 2
        # Tuning has set the rows apart, so weights barely move the boundary, and a rare class's
        # new texts fall short of it. Each favoured class adds errors, so many share the shift.
        sizes = targets.sum(dim=0).log().cpu()
        bias -= evenness * (sizes - sizes.mean()) / (len(sizes) - 1)
        head.load_state_dict({"weight": weight, "bias": bias})


def _wins(predicted: Sequence[str], other: Sequence[str], labels: Sequence[str]) -> list[bool]:
    """For each row that only one of two models gets right, whether that is the first."""
    rows = zip(predicted, other, labels, strict=True)
    return [a == label for a, b, label in rows if (a == label) != (b == label)]
