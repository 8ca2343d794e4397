"""Collecting what happens in a run, for its curves, samples and report."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from l2a import progress
from l2a.environment.episode import Episode
from l2a.environment.rounds import Outcome
from l2a.reporting.curves import Curves

_ROUNDS_BETWEEN_CHECKS = 4


class Recorder:
    """Keeps the losses and the outcomes of the rounds, and passes them on to the curves."""

    def __init__(self, curves: Curves | None = None) -> None:
        self._curves = curves
        #: Each step's losses, for the teacher and the baseline.
        self.losses: dict[str, Sequence[Mapping[str, float]]] = {}
        self.outcomes: list[Outcome] = []
        #: The student's validation scores, by step.
        self.validation: dict[int, dict[str, float]] = {}

    def add_losses(self, model: str, losses: Sequence[Mapping[str, float]]) -> None:
        self.losses[model] = losses
        if self._curves:
            self._curves.add_losses(model, losses)

    @contextmanager
    def following(self, episode: Episode, description: str) -> Iterator[None]:
        """Record the episode's remaining rounds under a progress bar."""
        with progress.bar(description, episode.steps_left) as advance:

            def record(outcome: Outcome) -> None:
                # The curve ends with the rewards, since the validation rows then train the student.
                due = outcome.round % _ROUNDS_BETWEEN_CHECKS == 0 or not episode.rewarded
                if self._curves and due and outcome.rewards is not None:
                    self.validation[outcome.step] = episode.validation_scores()
                self._add(outcome)
                advance(len(outcome.losses))

            episode.listeners.append(record)
            yield
            episode.listeners.remove(record)

    def counts(self) -> dict[str, int]:
        kept = sum(int(outcome.kept.sum()) for outcome in self.outcomes)
        return {"kept": kept, "dropped": sum(len(o.kept) for o in self.outcomes) - kept}

    def state_dict(self) -> dict[str, Any]:
        return {"outcomes": self.outcomes, "validation": self.validation}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.validation = state["validation"]
        for outcome in state["outcomes"][len(self.outcomes) :]:
            self._add(outcome)

    def _add(self, outcome: Outcome) -> None:
        self.outcomes.append(outcome)
        if self._curves:
            self._curves.add_round(outcome, self.validation.get(outcome.step, {}))
            if outcome.round % _ROUNDS_BETWEEN_CHECKS == 0:
                self._curves.add_examples(outcome)
