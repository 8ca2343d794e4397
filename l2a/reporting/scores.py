"""Scoring a run's models on rows that none of them learnt from."""

import time
from typing import Any

from l2a.data.corpus import Corpus
from l2a.models import ragged
from l2a.models.grouping import chunks
from l2a.models.network import Network
from l2a.tasks.task import Task


class Scoreboard:
    """Scores on the test rows, or else on the held-out rows, or else not at all."""

    def __init__(self, corpus: Corpus, task: Task) -> None:
        self.task, self.rows = task, corpus.test or corpus.held_out
        self.evaluated_on = "test" if corpus.test else "held_out" if corpus.held_out else None
        self.labels = [str(row.label) for row in self.rows]
        #: For each model, its part of `metrics.json`.
        self.entries: dict[str, dict[str, Any]] = {}
        #: For each model, the rows' `predicted` labels and `losses`, `seconds` and `temperature`.
        self.details: dict[str, dict[str, Any]] = {}

    def add(self, name: str, network: Network, *, exact: bool = True) -> None:
        """Score a model. `exact` runs it as its saved form does, which is slower."""
        entry: dict[str, Any] = {"parameters": network.size, "evaluated_on": self.evaluated_on}
        self.entries[name] = entry
        if not self.rows:
            return
        task, labels, seconds = self.task, self.labels, 0.0
        predicted, losses, held_out = list[str](), list[float](), []
        for rows in chunks(self.rows, lambda row: len(row.text)):
            start, texts = time.perf_counter(), [row.text for row in rows]
            logits = network.final_logits(texts) if exact else network.infer(texts).logits
            predicted += task.decode(logits)
            seconds += time.perf_counter() - start
            targets = task.targets_like([row.label for row in rows], logits)
            losses += task.label_loss(logits, targets).tolist()
            held_out += [logits] * (self.evaluated_on == "held_out")
        entry |= task.metrics(predicted, labels)
        entry |= {"interval": task.interval(predicted, labels), "rows": len(labels)}
        self.details[name] = {
            "predicted": predicted,
            "losses": losses,
            "seconds": seconds,
            "temperature": task.temperature(ragged.join(held_out), labels) if held_out else None,
        }

    def gain(self) -> dict[str, Any] | None:
        """The student's lead over the baseline in the main metric, with its 95% interval."""
        if not self.rows:
            return None
        student, baseline = (
            self.entries[m][self.task.main_metric] for m in ("student", "baseline")
        )
        predicted = (self.details[model]["predicted"] for model in ("student", "baseline"))
        interval = self.task.lead_interval(next(predicted), next(predicted), self.labels)
        return {"value": student - baseline, "interval": interval}

    def distillation_hurt(self) -> bool | None:
        """Whether the baseline clearly wins on held-out rows. Test rows never choose a model."""
        if self.evaluated_on != "held_out":
            return None
        baseline, student = (self.details[model]["predicted"] for model in ("baseline", "student"))
        return self.task.beats(baseline, student, self.labels)
