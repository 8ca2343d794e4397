"""What a loss is computed on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from l2a.data.records import Row
from l2a.models.network import Outputs
from l2a.models.teacher import Teacher
from l2a.tasks.task import Task


@dataclass(frozen=True)
class Batch:
    """Texts with their targets: a label where `labelled`, and else the teacher's opinion."""

    texts: list[str]
    targets: Tensor
    labelled: Tensor
    teacher: Outputs | None = None
    #: A factor for each row's label loss.
    weights: Tensor | float = 1.0

    @classmethod
    def of_rows(cls, rows: Sequence[Row], task: Task, device: torch.device) -> Self:
        """Labelled rows, with no teacher."""
        targets = task.targets([row.label for row in rows]).to(device)
        return cls(
            [row.text for row in rows], targets, targets.new_ones(len(rows), dtype=torch.bool)
        )

    @classmethod
    def taught(
        cls,
        rows: Sequence[Row],
        samples: Sequence[str],
        task: Task,
        teacher: Teacher,
        inherited: Sequence[str | None] = (),
    ) -> Self:
        """Labelled rows followed by samples, which the teacher labels unless they inherit one."""
        texts = [*(row.text for row in rows), *samples]
        labels = [*(row.label for row in rows), *(inherited or [None] * len(samples))]
        outputs = teacher.label(texts)
        softened = task.soften(outputs.logits)
        labelled = torch.tensor([label is not None for label in labels], device=softened.device)
        by_row = labelled.view(-1, *[1] * (softened.dim() - 1))
        targets = torch.where(by_row, task.targets_like(labels, softened), softened)
        return cls(texts, targets, labelled, outputs)


@dataclass(frozen=True)
class Anchors:
    """Detached embeddings of labelled rows, so that a pairwise loss can judge one sample alone."""

    embeddings: Tensor
    targets: Tensor
