"""Scoring a run's models on rows that none of them learnt from."""

from collections.abc import Sequence
from typing import Any

from scipy.stats import binomtest

from l2a.data.corpus import Corpus
from l2a.models.network import Network
from l2a.tasks.protocol import Task

_CLEAR = 0.05


class Scoreboard:
    """Scores on the test rows, or else on the held-out rows, or else not at all."""

    def __init__(self, corpus: Corpus, task: Task) -> None:
        self._task, self._rows = task, corpus.test or corpus.held_out
        self.evaluated_on = "test" if corpus.test else "held_out" if corpus.held_out else None
        self.entries: dict[str, dict[str, Any]] = {}
        self._right: dict[str, Sequence[bool]] = {}

    def add(self, name: str, network: Network, *, exact: bool = True) -> None:
        """Score a model. `exact` runs it as its saved form does, which is slower."""
        entry: dict[str, Any] = {"parameters": network.size, "evaluated_on": self.evaluated_on}
        self.entries[name] = entry
        if not self._rows:
            return
        texts, labels = [row.text for row in self._rows], [str(row.label) for row in self._rows]
        logits = network.final_logits(texts) if exact else network.infer(texts).logits
        predicted = self._task.decode(logits)
        right = self._right[name] = self._task.row_scores(predicted, labels).tolist()
        interval = binomtest(sum(right), len(right)).proportion_ci(method="wilson")
        entry |= self._task.metrics(predicted, labels)
        entry |= {"interval": [float(interval.low), float(interval.high)], "rows": len(right)}

    def distillation_hurt(self) -> bool | None:
        """Whether the baseline clearly wins on held-out rows. Test rows never choose a model."""
        if self.evaluated_on != "held_out":
            return None
        pairs = zip(self._right["baseline"], self._right["student"], strict=True)
        won = [baseline for baseline, student in pairs if baseline != student]
        return bool(won and binomtest(sum(won), len(won), alternative="greater").pvalue < _CLEAR)
