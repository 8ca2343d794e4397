"""What a training method is given, and the points at which it may act."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from torch import Tensor

from l2a.config import Config, Recipe
from l2a.data.records import Row
from l2a.data.sampling import at_most
from l2a.distillation.batch import Batch
from l2a.models.interventions import Shift
from l2a.models.network import Network, Outputs
from l2a.tasks.task import Task

if TYPE_CHECKING:
    from l2a.distillation.learner import Learner

#: One variant of each text, or the text itself if there is none.
Vary = Callable[[Sequence[str], np.random.Generator], list[str]]


@dataclass(frozen=True)
class Setup:
    """What a run has for its methods. The labelled rows serve only for the classes' shares."""

    config: Config
    task: Task
    labelled: Sequence[Row]
    unlabeled: Sequence[Row] = ()
    source: Sequence[Row] = ()
    #: Builds a generator by name. By default it is one that changes nothing.
    generator: Callable[[str], Vary] = lambda _name: lambda texts, _rng: list(texts)

    def class_shares(self) -> Tensor:
        return self.task.targets([row.label for row in self.labelled]).mean(dim=0)


@dataclass(frozen=True)
class Step:
    """One update, after the pass over its batch."""

    learner: Learner
    batch: Batch
    outputs: Outputs
    #: From 0 to 1 of the schedule.
    progress: float
    rng: np.random.Generator
    #: If a method `probes`, a zero offset to the batch's word embeddings, for its gradient.
    probe: Shift | None = None

    def labelled(self) -> tuple[list[str], Tensor]:
        """The texts that have a label, and their targets."""
        marked = zip(self.batch.texts, self.batch.labelled.tolist(), strict=True)
        return [text for text, has in marked if has], self.batch.targets[self.batch.labelled]

    def unlabeled(self, rows: Sequence[Row], ratio: float = 1.0) -> list[str]:
        """`ratio` times the batch's size of these rows, or with none, the batch's own texts."""
        count = max(1, round(ratio * len(self.batch.texts)))
        return [row.text for row in at_most(rows, count, self.rng)] or self.batch.texts


class Method:
    """Does nothing at each point. A method overrides those that it needs."""

    #: Whether it reads `Step.probe`.
    probes = False

    def __init__(self, setup: Setup, network: Network, recipe: Recipe) -> None:
        self.setup, self.network, self.task = setup, network, setup.task
        #: All that training changes in it, which is saved and restored with the weights.
        self.state: dict[str, Any] = {}

    def label_weights(self, step: Step) -> Tensor | None:
        """A factor for each row's label loss."""
        return None

    def loss(self, step: Step) -> Tensor | None:
        """A further, weighted loss."""
        return None

    def second_loss(self, step: Step) -> Tensor | None:
        """A loss that needs the gradient of the others."""
        return None

    def head_rows(
        self, network: Network, embeddings: Tensor, targets: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The embeddings and targets that the finished network's head is fitted to."""
        return embeddings, targets
