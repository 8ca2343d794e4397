"""The part of a task that reads a model's outputs. An export needs it, so it imports no torch."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from l2a.data.labels import LabelForm
from l2a.errors import L2AError
from l2a.tasks.overlap import Confusions, Found, confusions

#: A row for each text. A tagger's have a row for each word in that, and zeros after the last.
Logits = NDArray[np.float32]


class Answers(ABC):
    """`labels` names the model's outputs. Other labels here are strings, as rows hold them."""

    form: ClassVar[LabelForm]
    #: The first is the main one.
    metric_names: ClassVar[tuple[str, ...]]
    #: The metrics that are better when lower, and have the labels' unit.
    errors: ClassVar[tuple[str, ...]] = ()
    #: The columns that `fields` fills.
    columns: ClassVar[tuple[str, ...]] = ("prediction",)

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = list(labels)

    @property
    def name(self) -> str:
        return self.form.task

    @property
    def main_metric(self) -> str:
        return self.metric_names[0]

    @property
    def names(self) -> list[str]:
        """The classes or types that it can predict."""
        return self.labels

    @abstractmethod
    def decode(self, logits: Any) -> list[str]:
        """Logits, in numpy or torch, as labels."""

    @abstractmethod
    def verdicts(self, logits: Logits, threshold: float) -> Sequence[str | None]:
        """The same with what is less probable than the threshold left out. None abstains."""

    @abstractmethod
    def metrics(self, predicted: Sequence[str], labels: Sequence[str]) -> dict[str, float]:
        """The scores under `metric_names`."""

    @abstractmethod
    def difference(self, logits: Logits, reference: Logits) -> NDArray[np.float32]:
        """For each text, the share of its answer that differs between two copies of a model."""

    def answers(self, texts: Sequence[str], logits: Logits, threshold: float) -> list[Any]:
        """What `predict` returns for each text."""
        verdicts = self.verdicts(logits, threshold) if threshold else self.decode(logits)
        return [label and self.form.value(label) for label in verdicts]

    def fields(self, texts: Sequence[str], logits: Logits, threshold: float) -> list[list[Any]]:
        return [[answer] for answer in self.answers(texts, logits, threshold)]

    def shown(self, score: float) -> str:
        """A metric's value for a table."""
        return f"{score:.1%}"

    def probabilities(self, logits: Logits) -> Logits:
        """A probability for each text and label."""
        raise L2AError(f"A model for {self.name} gives no probability for each label of a text.")

    def found(self, labels: Sequence[str]) -> Found:
        """The things that each label names."""
        return [{(label,)} for label in labels]

    def confusions(self, predicted: Sequence[str], labels: Sequence[str]) -> Confusions:
        return confusions(self.found(predicted), self.found(labels))

    def alike(self, logits: Logits, reference: Logits) -> NDArray[Any]:
        """For each text, the share of two models' labels or entities that both give."""
        pairs = zip(*(self.found(self.decode(one)) for one in (logits, reference)), strict=True)
        return np.array([len(a & b) / len(a | b) if a | b else 1 for a, b in pairs])


def as_array(logits: Any) -> Logits:
    array: Logits = logits.detach().cpu().numpy() if hasattr(logits, "detach") else logits
    return array


def softmax(logits: Logits) -> Logits:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    shares: Logits = odds / odds.sum(axis=-1, keepdims=True)
    return shares
