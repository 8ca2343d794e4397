"""Reading and scoring one label for each text, without torch."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray


class ClassAnswers:
    """See `Answers` for each method's meaning."""

    name = "classification"
    main_metric = "accuracy"
    metric_names: tuple[str, ...] = ("accuracy", "macro_f1")

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = list(labels)

    def decode(self, logits: Any) -> list[str]:
        return [self.labels[index] for index in logits.argmax(-1).tolist()]

    def probabilities(self, logits: NDArray[np.float32]) -> NDArray[np.float32]:
        odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
        shares: NDArray[np.float32] = odds / odds.sum(axis=-1, keepdims=True)
        return shares

    def confidences(self, logits: NDArray[np.float32]) -> list[float]:
        return list(self.probabilities(logits).max(axis=-1).tolist())

    def metrics(self, predicted: Sequence[str], labels: Sequence[str]) -> dict[str, float]:
        right = Counter(a for a, b in zip(predicted, labels, strict=True) if a == b)
        named = Counter(predicted) + Counter(labels)
        return {
            "accuracy": right.total() / len(labels),
            "macro_f1": fmean(2 * right[label] / count for label, count in named.items()),
        }

    def row_scores(self, predicted: Sequence[str], labels: Sequence[str]) -> NDArray[np.bool_]:
        return np.array([a == b for a, b in zip(predicted, labels, strict=True)])
