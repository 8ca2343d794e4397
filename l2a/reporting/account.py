"""A finished run, and what `metrics.json` and the model card say about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

from l2a.environment.episode import Episode
from l2a.models.manifest import FORMAT_VERSION
from l2a.models.student import Student
from l2a.progress import Stopwatch
from l2a.reporting.provenance import library_versions
from l2a.reporting.recorder import Recorder
from l2a.reporting.scores import Scoreboard
from l2a.selection.protocol import CheckedSelector


@dataclass(frozen=True)
class Account:
    student: Student
    #: Which model `student` is: `student` or `baseline`.
    delivered: str
    episode: Episode
    selector: CheckedSelector
    board: Scoreboard
    recorder: Recorder

    @property
    def temperature(self) -> float | None:
        """What calibrates the delivered model, if the held-out rows could tell."""
        return self.board.details.get(self.delivered, {}).get("temperature")

    def metrics(self, stopwatch: Stopwatch, resumed: Sequence[str]) -> dict[str, Any]:
        board, corpus = self.board, self.episode.corpus
        return {
            "format_version": FORMAT_VERSION,
            "task": self.student.task.name,
            "evaluated_on": board.evaluated_on,
            **board.entries,
            "gain": board.gain(),
            "distillation_hurt": board.distillation_hurt(),
            "delivered": self.delivered,
            "temperature": self.temperature,
            "teacher_calls": self.episode.teacher.calls,
            **self.recorder.counts(),
            "test_overlap": corpus.test_overlap,
            "notices": corpus.notices,
            "resumed": list(resumed),
            "seconds": {stage: round(seconds, 2) for stage, seconds in stopwatch.seconds.items()},
            "versions": library_versions(),
        }

    def for_card(self) -> dict[str, Any]:
        """A student is passed on, so this holds none of the user's texts or paths."""
        config, corpus = self.episode.config, self.episode.corpus
        kept = (c for one in self.recorder.outcomes for c in compress(one.candidates, one.kept))
        return {
            "encoder": public_name(config.student.model),
            "teacher": public_name(config.teacher.model),
            "language": config.language,
            "labelled_rows": len(corpus.labelled) + len(corpus.held_out),
            "unlabeled_rows": len({candidate.text for candidate in kept if candidate.real}),
            "delivered": self.delivered,
            "scores": self.board.entries,
            "test_overlap": max(corpus.test_overlap.values(), default=0),
            "temperature": self.temperature,
        }


def public_name(model: str) -> str:
    """A Hub name as it is, and of a folder only its own name."""
    path = Path(model).expanduser()
    return path.resolve().name if path.exists() else model
