"""All that the rest of l2a may ask of a task."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn


class Answers(Protocol):
    """The part of a task that an export needs, and which therefore imports no torch."""

    name: str
    labels: list[str]
    main_metric: str
    metric_names: tuple[str, ...]

    def decode(self, logits: Tensor | NDArray[np.float32]) -> list[str]:
        """Logits as labels."""

    def probabilities(self, logits: NDArray[np.float32]) -> NDArray[np.float32]:
        """Logits as a probability for each label."""

    def confidences(self, logits: NDArray[np.float32]) -> list[float]:
        """The probability of each decoded label."""

    def metrics(self, predicted: Sequence[str], labels: Sequence[str]) -> dict[str, float]:
        """Scores from 0 to 1, under `metric_names`."""

    def row_scores(self, predicted: Sequence[str], labels: Sequence[str]) -> NDArray[np.bool_]:
        """Whether each row is right, for intervals and paired tests."""


class Task(Answers, Protocol):
    """Targets are labels or softened logits in one form, with a row for each text."""

    problem_type: str

    def targets(self, labels: Sequence[str | None]) -> Tensor:
        """Labels as targets, with zeros where there is no label."""

    def soften(self, logits: Tensor, temperature: float = 1.0) -> Tensor:
        """Logits as targets."""

    def label_loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Each row's loss against its target."""

    def divergence(
        self, logits: Tensor, teacher_logits: Tensor, temperature: float = 1.0
    ) -> Tensor:
        """Each row's distance from the teacher."""

    def similarity(self, targets: Tensor, others: Tensor) -> Tensor:
        """How alike every two targets are, from 0 to 1."""

    def certainty(self, logits: Tensor) -> Tensor:
        """Each row's certainty, from 0 to 1."""

    def agreement(self, logits: Tensor, targets: Tensor) -> Tensor:
        """How far each row's prediction agrees with its target, from 0 to 1."""

    def start_head(self, head: nn.Linear, embeddings: Tensor, targets: Tensor) -> None:
        """Give a new head weights that are useful from the first step."""

    def fit_head(
        self, head: nn.Linear, embeddings: Tensor, targets: Tensor, evenness: float
    ) -> None:
        """Fit the head to finished embeddings. At `evenness` 1, all classes weigh the same."""
