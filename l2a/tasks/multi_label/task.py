"""Learning any number of labels for each text."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from l2a.tasks.multi_label.answers import SetAnswers
from l2a.tasks.overlap import f1_scorer
from l2a.tasks.ridge import fit_ridge
from l2a.tasks.task import Task, softened_kl

_PENALTIES = (0.1, 0.3, 1.0)
# The logit of a typical absent label.
_ABSENT = -6.0


class MultiLabel(SetAnswers, Task):
    """Targets are a probability for each label."""

    problem_type = "multi_label_classification"

    def targets(self, labels: Sequence[str | None]) -> Tensor:
        targets = torch.zeros(len(labels), len(self.labels))
        for row, label in zip(targets, labels, strict=True):
            names = self.form.names(label) if label else ()
            row[[self._index[name] for name in names if name in self._index]] = 1
        return targets

    def soften(self, logits: Tensor, temperature: float = 1.0) -> Tensor:
        return (logits / temperature).sigmoid()

    def label_loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(1)

    def divergence(self, logits: Tensor, teacher: Tensor, temperature: float = 1.0) -> Tensor:
        ours, theirs = (functional.pad(one[..., None], (1, 0)) for one in (logits, teacher))
        return softened_kl(ours, theirs, temperature).sum(dim=1)

    def certainty(self, logits: Tensor) -> Tensor:
        """That of the most doubtful label."""
        return (logits.abs().amin(dim=1) / 2).tanh()

    def agreement(self, logits: Tensor, targets: Tensor) -> Tensor:
        ours, theirs = logits.sigmoid() >= 0.5, targets >= 0.5
        return 1 - (ours ^ theirs).sum(dim=1) / (ours | theirs).sum(dim=1).clamp(min=1)

    def fit_head(self, head: nn.Linear, inputs: Tensor, targets: Tensor, evenness: float) -> None:
        """With few rows a label, hardly a true probability reaches 0.5.

        So the logits are 0 at the cut that gives unseen rows the best micro F1.
        """
        fit = fit_ridge(inputs, targets, _PENALTIES)
        scores, order = fit.left_out.flatten().sort(descending=True)
        right = (targets.cpu().flatten()[order] >= 0.5).cumsum(dim=0)
        best = int((right / (torch.arange(1, len(right) + 1) + right[-1])).argmax())
        cut, rest = scores[best : best + 2].mean(), scores[best:]
        slope = _ABSENT / (rest.median() - cut).clamp(max=-1e-2)
        head.load_state_dict({"weight": slope * fit.weight, "bias": slope * (fit.bias - cut)})

    def scorer(self, predicted: Sequence[str], labels: Sequence[str]) -> Callable[[Any], float]:
        return f1_scorer(self.found(predicted), self.found(labels))
