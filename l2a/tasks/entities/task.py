"""Learning a tag for each word."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from l2a.tasks.entities.answers import TagAnswers
from l2a.tasks.entities.crf import CRF, USUAL_WORDS
from l2a.tasks.entities.tagged import OUTSIDE, split_tags
from l2a.tasks.overlap import f1_scorer
from l2a.tasks.task import Task, backing, margin, softened_kl


class Entities(TagAnswers, Task):
    """Targets are probabilities over the tags for each word, and zeros after a text's last."""

    problem_type = None

    @classmethod
    def for_labels(cls, labels: Sequence[str], *, paired: bool = False) -> Self:
        types = sorted({name for label in labels for name in cls.form.names(label)})
        return cls([OUTSIDE, *(f"{part}-{name}" for name in types for part in "BI")])

    def targets(self, labels: Sequence[str | None]) -> Tensor:
        count = len(self.labels)
        rows = [[self._index.get(tag, self.outside) for tag in split_tags(one)] for one in labels]
        tags = pad_sequence([torch.tensor(row, dtype=torch.long) for row in rows], True, count)
        return torch.eye(count + 1, count)[tags]

    def targets_like(self, labels: Sequence[str | None], logits: Tensor) -> Tensor:
        targets = self.targets(labels).to(logits)
        return functional.pad(targets, (0, 0, 0, logits.shape[1] - targets.shape[1]))

    def soften(self, logits: Tensor, temperature: float = 1.0) -> Tensor:
        return (logits / temperature).softmax(dim=2) * logits.any(dim=2, keepdim=True)

    def label_loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return -(targets * logits.log_softmax(dim=2)).sum(dim=(1, 2)) / USUAL_WORDS

    def divergence(self, logits: Tensor, teacher: Tensor, temperature: float = 1.0) -> Tensor:
        return softened_kl(logits, teacher, temperature).sum(dim=1) / USUAL_WORDS

    def similarity(self, targets: Tensor, others: Tensor) -> Tensor:
        """By the tags that two texts use, wherever they stand."""
        return super().similarity(*(one.amax(dim=1) for one in (targets, others)))

    def certainty(self, logits: Tensor) -> Tensor:
        """That of the most doubtful word."""
        margins = torch.where(logits.any(dim=2), margin(logits), 1)
        return functional.pad(margins, (0, 1), value=1).amin(dim=1)

    def agreement(self, logits: Tensor, targets: Tensor) -> Tensor:
        """On the words that either side takes for part of an entity."""
        named = (logits.argmax(dim=2) != self.outside) | (targets.argmax(dim=2) != self.outside)
        named &= targets.any(dim=2)
        return 1 - ((1 - backing(logits, targets)) * named).sum(1) / named.sum(1).clamp(min=1)

    def chain(self) -> CRF:
        allowed = torch.from_numpy(self.allowed)
        return CRF(torch.cat([allowed, allowed[self.outside, None]]))

    def scorer(self, predicted: Sequence[str], labels: Sequence[str]) -> Callable[[Any], float]:
        return f1_scorer(self.found(predicted), self.found(labels))
