"""A weighted sum of losses."""

from collections.abc import Callable, Mapping
from functools import cache

from torch import Tensor, nn

from l2a.config import LossSettings
from l2a.distillation.batch import Anchors, Batch
from l2a.distillation.losses import EmbeddingLoss, LabelLoss, LogitLoss, Loss, PairwiseLoss
from l2a.distillation.token_losses import AttentionLoss, HiddenLoss, TokenView
from l2a.models.network import Network, Outputs
from l2a.models.teacher import Teacher
from l2a.tasks.entities.crf import CRF
from l2a.tasks.task import Task


class Objective(nn.Module):
    """Named losses with their weights."""

    def __init__(self, parts: Mapping[str, tuple[float, Loss]]) -> None:
        super().__init__()
        self.parts = dict(parts)
        self.losses = nn.ModuleDict({name: loss for name, (_, loss) in parts.items()})
        self.needs_states = any(loss.needs_states for _, loss in parts.values())
        self.needs_attentions = any(loss.needs_attentions for _, loss in parts.values())

    def start(self, outputs: Outputs, batch: Batch) -> None:
        for _, loss in self.parts.values():
            loss.start(outputs, batch)

    def forward(
        self, outputs: Outputs, batch: Batch, anchors: Anchors | None = None
    ) -> dict[str, Tensor]:
        """Each loss's terms by sample, and their weighted sum as `total`."""
        terms = {name: loss(outputs, batch, anchors) for name, (_, loss) in self.parts.items()}
        total = sum(weight * terms[name] for name, (weight, _) in self.parts.items())
        return {**terms, "total": total}


def supervised_objective(task: Task, pairwise: float = 1.0, crf: CRF | None = None) -> Objective:
    """For labels alone. The pairwise loss does most with few classes, the label loss with many."""
    first = {"pairwise": (pairwise, PairwiseLoss(task))} if pairwise else {}
    return Objective({**first, "labels": (0.3, LabelLoss(task, crf))})


def distillation_objective(
    settings: LossSettings, task: Task, student: Network, teacher: Teacher
) -> Objective:
    """The losses that have a weight. One that cannot apply to these models is an error."""

    @cache
    def view() -> TokenView:
        return TokenView(student, teacher, settings.teacher_layers, settings.attention > 0)

    widths = student.width, teacher.width
    makers: dict[str, Callable[[], Loss]] = {
        "labels": lambda: LabelLoss(task),
        "logits": lambda: LogitLoss(task, settings.temperature),
        "pairwise": lambda: PairwiseLoss(task),
        "embedding": lambda: EmbeddingLoss(*widths),
        "hidden": lambda: HiddenLoss(view()),
        "attention": lambda: AttentionLoss(view()),
    }
    weights = {name: getattr(settings, name) for name in makers}
    parts = {name: (weights[name], make()) for name, make in makers.items() if weights[name]}
    return Objective(parts).to(student.device.torch)
