"""Reading and scoring a set of labels for each text."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from l2a.tasks.answers import Answers, Logits, as_array
from l2a.tasks.multi_label.labels import LabelSets, as_label
from l2a.tasks.overlap import Found, overlap_scores


class SetAnswers(Answers):
    """A label is given from a probability of 0.5, or from the threshold."""

    form = LabelSets()
    metric_names = ("micro_f1", "macro_f1")

    def decode(self, logits: Any) -> list[str]:
        return self._named(as_array(logits) >= 0)

    def verdicts(self, logits: Logits, threshold: float) -> list[str]:
        return self._named(self.probabilities(logits) >= threshold)

    def probabilities(self, logits: Logits) -> Logits:
        chances: Logits = np.exp(-np.logaddexp(0, -logits))
        return chances

    def metrics(self, predicted: Sequence[str], labels: Sequence[str]) -> dict[str, float]:
        scores = overlap_scores(self.found(predicted), self.found(labels))
        return {"micro_f1": scores["f1"], "macro_f1": scores["macro_f1"]}

    def found(self, labels: Sequence[str]) -> Found:
        return [{(name,) for name in self.form.names(label)} for label in labels]

    def difference(self, logits: Logits, reference: Logits) -> NDArray[np.float32]:
        """As a share of the text's probability, since the largest move grows with the labels."""
        ours, theirs = self.probabilities(logits), self.probabilities(reference)
        moved: Logits = np.abs(ours - theirs).sum(axis=1) / (ours + theirs).sum(axis=1).clip(min=1)
        return moved

    def _named(self, given: NDArray[np.bool_]) -> list[str]:
        return [as_label(compress(self.labels, row)) for row in given.tolist()]
