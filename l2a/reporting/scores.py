"""Scoring a run's models on rows that none of them learnt from."""

from typing import Any

from l2a.data.corpus import Corpus
from l2a.models.network import Network
from l2a.tasks.task import Task


class Scoreboard:
    """Scores on the test rows, or else on the held-out rows, or else not at all."""

    def __init__(self, corpus: Corpus, task: Task) -> None:
        self._task, self._rows = task, corpus.test or corpus.held_out
        self.evaluated_on = "test" if corpus.test else "held_out" if corpus.held_out else None
        self.entries: dict[str, dict[str, Any]] = {}
        self._labels = [str(row.label) for row in self._rows]
        self._predicted: dict[str, list[str]] = {}

    def add(self, name: str, network: Network, *, exact: bool = True) -> None:
        """Score a model. `exact` runs it as its saved form does, which is slower."""
        entry: dict[str, Any] = {"parameters": network.size, "evaluated_on": self.evaluated_on}
        self.entries[name] = entry
        if not self._rows:
            return
        task, labels = self._task, self._labels
        predicted = network.labels([row.text for row in self._rows], task, exact=exact)
        self._predicted[name] = predicted
        entry |= task.metrics(predicted, labels)
        entry |= {"interval": task.interval(predicted, labels), "rows": len(labels)}

    def distillation_hurt(self) -> bool | None:
        """Whether the baseline clearly wins on held-out rows. Test rows never choose a model."""
        if self.evaluated_on != "held_out":
            return None
        return self._task.beats(
            self._predicted["baseline"], self._predicted["student"], self._labels
        )
