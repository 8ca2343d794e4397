"""Reading and scoring a number for each text."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from l2a.errors import L2AError
from l2a.tasks.answers import Answers, Logits, as_array
from l2a.tasks.overlap import Confusions
from l2a.tasks.regression.labels import Scores

# Two copies of a model agree on a text if they differ by less than this share of all scores' range.
_ALIKE = 0.05
_BANDS = 5


class ScoreAnswers(Answers):
    form = Scores()
    metric_names = ("spearman", "pearson", "mse")
    errors = ("mse",)
    #: The scores that an output of 0 stands for, and a step of 1. A saved model needs neither.
    centre, spread = 0.0, 1.0

    @property
    def names(self) -> list[str]:
        return []

    def decode(self, logits: Any) -> list[str]:
        scores = as_array(logits)[:, 0] * self.spread + self.centre
        return list(map(str, scores.astype(np.float32)))

    def verdicts(self, logits: Logits, threshold: float) -> list[str]:
        raise L2AError("A score has no probability to hold against a threshold. Leave it out.")

    def metrics(self, predicted: Sequence[str], labels: Sequence[str]) -> dict[str, float]:
        ours, theirs = np.array(predicted, float), np.array(labels, float)
        return {
            "spearman": spearman(ours, theirs),
            "pearson": _pearson(ours, theirs),
            "mse": float(np.square(ours - theirs).mean()),
        }

    def shown(self, score: float) -> str:
        return f"{score:.3f}" if 0.01 <= abs(score) < 1000 else f"{score:.3g}"

    def confusions(self, predicted: Sequence[str], labels: Sequence[str]) -> Confusions:
        """Between equal bands of the labels' range."""
        ours, theirs = np.array(predicted, float), np.array(labels, float)
        edges = np.histogram_bin_edges(theirs, _BANDS)
        digits = 3 + max(0, math.ceil(math.log10(np.abs(edges).max() / np.ptp(edges))))
        digits = max(digits, len(f"{np.abs(edges).max():.0f}"))
        names = [f"{low:.{digits}g} to {high:.{digits}g}" for low, high in pairwise(edges)]
        bands = zip(np.digitize(theirs, edges[1:-1]), np.digitize(ours, edges[1:-1]), strict=True)
        return names, Counter((names[right], names[given]) for right, given in bands)

    def difference(self, logits: Logits, reference: Logits) -> NDArray[np.float32]:
        spread = max(float(np.ptp(reference)), 1e-30)
        moved: NDArray[np.float32] = np.abs(logits - reference)[:, 0] / spread
        return moved

    def alike(self, logits: Logits, reference: Logits) -> NDArray[np.bool_]:
        return self.difference(logits, reference) < _ALIKE


def spearman(ours: NDArray[Any], theirs: NDArray[Any]) -> float:
    from scipy.stats import rankdata

    return _pearson(rankdata(ours), rankdata(theirs))


def _pearson(ours: NDArray[Any], theirs: NDArray[Any]) -> float:
    """0 where either side is constant, as JSON has no NaN."""
    return float(np.corrcoef(ours, theirs)[0, 1]) if np.ptp(ours) and np.ptp(theirs) else 0.0
