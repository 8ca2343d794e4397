"""Losses on logits and pooled embeddings. Each gives one term a sample."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from l2a.distillation.batch import Anchors, Batch
from l2a.models.network import Outputs
from l2a.tasks.entities.crf import CRF
from l2a.tasks.task import Task


class Loss(nn.Module):
    """With `anchors`, a sample's term must not depend on the other samples of its batch."""

    needs_states = False
    needs_attentions = False

    def start(self, outputs: Outputs, batch: Batch) -> None:
        """Set the loss's own weights from a first look at the untrained network."""

    def forward(self, outputs: Outputs, batch: Batch, anchors: Anchors | None) -> Tensor:
        raise NotImplementedError


class LabelLoss(Loss):
    """The task's own loss, or a CRF's, averaged over the labelled rows."""

    def __init__(self, task: Task, crf: CRF | None = None) -> None:
        super().__init__()
        self.crf, self._loss = crf, (crf or task).label_loss

    def forward(self, outputs: Outputs, batch: Batch, anchors: Anchors | None) -> Tensor:
        weights = batch.labelled * len(batch.texts) / batch.labelled.sum().clamp(min=1)
        return self._loss(outputs.logits, batch.targets) * weights * batch.weights


class LogitLoss(Loss):
    """The divergence from the teacher's softened logits."""

    def __init__(self, task: Task, temperature: float) -> None:
        super().__init__()
        self.task, self.temperature = task, temperature

    def forward(self, outputs: Outputs, batch: Batch, anchors: Anchors | None) -> Tensor:
        assert batch.teacher
        return self.task.divergence(outputs.logits, batch.teacher.logits, self.temperature)


class PairwiseLoss(Loss):
    """Matches the cosine of every two embeddings to the similarity of their targets."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.task = task

    def forward(self, outputs: Outputs, batch: Batch, anchors: Anchors | None) -> Tensor:
        others = anchors or Anchors(outputs.embeddings, batch.targets)
        cosines = _unit(outputs.embeddings) @ _unit(others.embeddings).T
        alike = self.task.similarity(batch.targets, others.targets)
        counted = torch.ones_like(alike)
        if anchors is None:
            counted.fill_diagonal_(0)
        # Like and unlike pairs weigh the same, or with many classes the unlike would be all.
        weights = sum(_shares(kind * counted) for kind in (alike, 1 - alike)) / 2
        return ((cosines - alike).square() * weights).sum(dim=1)


class EmbeddingLoss(Loss):
    """The cosine distance from the teacher's pooled embedding, through a learnt projection."""

    def __init__(self, student_width: int, teacher_width: int) -> None:
        super().__init__()
        self.projection = nn.Parameter(torch.zeros(student_width, teacher_width))

    def start(self, outputs: Outputs, batch: Batch) -> None:
        assert batch.teacher
        fitted = ridge(_unit(outputs.embeddings), _unit(batch.teacher.embeddings))
        self.projection.data.copy_(fitted)

    def forward(self, outputs: Outputs, batch: Batch, anchors: Anchors | None) -> Tensor:
        assert batch.teacher
        projected = _unit(outputs.embeddings) @ self.projection
        return 1 - functional.cosine_similarity(projected, batch.teacher.embeddings)


def ridge(inputs: Tensor, targets: Tensor) -> Tensor:
    """A least-squares projection. A random one would wreck the network before it settled."""
    penalty = 0.1 * inputs.square().sum(dim=1).mean()
    gram = inputs.T @ inputs + penalty * torch.eye(inputs.shape[1], device=inputs.device)
    solution: Tensor = torch.linalg.solve(gram.cpu(), (inputs.T @ targets).cpu())
    return solution


def _unit(vectors: Tensor) -> Tensor:
    return functional.normalize(vectors, dim=-1)


def _shares(weights: Tensor) -> Tensor:
    return weights / weights.sum(dim=1, keepdim=True).clamp(min=1)
