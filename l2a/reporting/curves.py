"""TensorBoard curves and examples."""

import os
import textwrap
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard import summary

from l2a.data.records import sides
from l2a.environment.rounds import Outcome
from l2a.files import writing

_EXAMPLES = 6


class Curves:
    """`SummaryWriter` writes from a thread, where a full disk ends in a traceback or a hang."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / f"events.out.tfevents.{time.time():.0f}.{os.getpid()}"
        with writing(self._path):
            folder.mkdir(parents=True, exist_ok=True)
            self._writer = RecordWriter(self._path.open("ab"))
        self._write([{"file_version": "brain.Event:2"}])

    def add_losses(self, model: str, losses: Sequence[Mapping[str, float]], start: int = 0) -> None:
        for step, terms in enumerate(losses, start + 1):
            self.add_scalars({f"{model}_loss/{name}": v for name, v in terms.items()}, step)

    def add_scalars(self, scalars: Mapping[str, float], step: int) -> None:
        self._write({"step": step, "summary": summary.scalar(*pair)} for pair in scalars.items())

    def add_round(self, outcome: Outcome, validation: Mapping[str, float]) -> None:
        self.add_losses("student", outcome.losses, outcome.step - len(outcome.losses))
        scalars: dict[str, float] = {"selector/keep_rate": outcome.kept.mean()}
        scalars |= {} if outcome.rewards is None else {"selector/reward": outcome.paid.mean()}
        scalars |= {f"validation/{name}": score for name, score in validation.items()}
        self.add_scalars(scalars, outcome.step)

    def add_examples(self, outcome: Outcome) -> None:
        self._write(
            {"step": outcome.step, "summary": summary.text(tag, _examples(outcome, mask))}
            for tag, mask in (("examples/kept", outcome.kept), ("examples/dropped", ~outcome.kept))
        )

    def close(self) -> None:
        # Every write was flushed, so this can only fail as one of those already has.
        with suppress(OSError):
            self._writer.close()

    def _write(self, events: Iterable[dict[str, Any]]) -> None:
        with writing(self._path):
            for fields in events:
                self._writer.write(Event(wall_time=time.time(), **fields).SerializeToString())
            self._writer.flush()


def _examples(outcome: Outcome, mask: np.ndarray) -> str:
    lines = [
        f"{outcome.teacher_labels[i][:300]}: {' | '.join(sides(outcome.candidates[i].text))[:300]}"
        for i in np.flatnonzero(mask)[:_EXAMPLES]
    ]
    # TensorBoard renders Markdown, in which only an indented block stays plain text.
    return textwrap.indent("\n".join(" ".join(line.split()) for line in lines), "    ")
