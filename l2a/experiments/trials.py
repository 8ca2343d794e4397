"""One student trained on a recorded pool, and scored along the way."""

import time
from collections.abc import Sequence

from l2a.data.records import Row
from l2a.environment.assembly import Assembly
from l2a.environment.recording import Recording
from l2a.environment.rounds import Outcome
from l2a.options import Job
from l2a.selection.protocol import create_selector

#: `steps`, `teacher_calls`, `offers`, `kept`, `seconds`, `student_seconds` and the task's metrics.
Point = dict[str, float]


def run_trial(recording: Recording, job: Job, rows: Sequence[Row], points: int = 1) -> list[Point]:
    """Score the student on `rows` at evenly spaced steps. Scoring itself is not timed."""
    selector, steps = create_selector(job), job.config.student.steps
    assembly = Assembly(job, recording.materials(job.config))
    start, decisions, curve = time.perf_counter(), {"offers": 0, "kept": 0}, list[Point]()
    episode = assembly.episode(selector.rewarded_steps(job.config))

    def score(outcome: Outcome) -> None:
        nonlocal start
        decisions["offers"] += len(outcome.kept)
        decisions["kept"] += int(outcome.kept.sum())
        if not (due := outcome.step * points // steps - len(curve)):
            return
        spent = time.perf_counter() - start
        logits = episode.network().infer([row.text for row in rows]).logits
        metrics = episode.task.metrics(episode.task.decode(logits), [str(r.label) for r in rows])
        costs: Point = {"steps": outcome.step, "teacher_calls": episode.teacher.calls, **decisions}
        costs |= {"seconds": spent + recording.saved_seconds(episode), "student_seconds": spent}
        curve.extend([costs | metrics] * due)
        start = time.perf_counter() - spent

    episode.listeners.append(score)
    selector.play(episode)
    return curve
