"""Reading and scoring one label for each text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from l2a.data.labels import CLASSES
from l2a.tasks.answers import Answers, Logits, softmax
from l2a.tasks.overlap import overlap_scores


class ClassAnswers(Answers):
    form = CLASSES
    metric_names = ("accuracy", "macro_f1")
    columns = ("prediction", "confidence")

    def decode(self, logits: Any) -> list[str]:
        return [self.labels[index] for index in logits.argmax(-1).tolist()]

    def verdicts(self, logits: Logits, threshold: float) -> list[str | None]:
        answers = zip(self.decode(logits), self._confidences(logits), strict=True)
        return [None if confidence < threshold else label for label, confidence in answers]

    def fields(self, texts: Sequence[str], logits: Logits, threshold: float) -> list[list[Any]]:
        answers = zip(self.verdicts(logits, threshold), self._confidences(logits), strict=True)
        return [[label, round(confidence, 4)] for label, confidence in answers]

    def probabilities(self, logits: Logits) -> Logits:
        return softmax(logits)

    def metrics(self, predicted: Sequence[str], labels: Sequence[str]) -> dict[str, float]:
        scores = overlap_scores(self.found(predicted), self.found(labels))
        return {"accuracy": scores["recall"], "macro_f1": scores["macro_f1"]}

    def difference(self, logits: Logits, reference: Logits) -> NDArray[np.float32]:
        moved: NDArray[np.float32] = np.abs(softmax(logits) - softmax(reference)).sum(axis=1) / 2
        return moved

    def _confidences(self, logits: Logits) -> list[float]:
        return list(softmax(logits).max(axis=-1).tolist())
