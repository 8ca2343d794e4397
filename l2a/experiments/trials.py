"""Students trained on a recorded pool, and scored along the way."""

import json
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from l2a.data.records import Row
from l2a.environment.assembly import Assembly
from l2a.environment.recording import Recording
from l2a.environment.rounds import Outcome
from l2a.files import write_text
from l2a.options import Job
from l2a.progress import bar, say
from l2a.resuming.digests import digest, rows_digest, selection_files
from l2a.selection.learning import SHIPPED
from l2a.selection.policy import WEIGHTS
from l2a.selection.protocol import create_selector
from l2a.sharing import Shared, processes

#: `steps`, `teacher_calls`, `offers`, `kept`, `seconds`, `student_seconds` and the task's metrics.
Point = dict[str, float]


def cached_trials(
    recording: Recording, jobs: Sequence[Job], rows: Sequence[Row], points: int, cache: Path
) -> list[list[Point]]:
    """The curve of each job. All processes share those that the cache lacks."""
    common = recording.folder.name, rows_digest(rows), points
    files = [cache / f"{digest(common, _described(job))}.json" for job in jobs]
    lacking = [pair for pair in dict(zip(files, jobs, strict=True)).items() if not _curve(pair[0])]
    run = Shared(partial(run_trial, recording, rows=rows, points=points))
    cache.mkdir(exist_ok=True)
    with bar("Training students", len(lacking)) as advance:
        for start in range(0, len(lacking), processes()):
            wave = dict(lacking[start : start + processes()])
            for file, curve in zip(wave, run.map(list(wave.values())), strict=True):
                write_text(file, json.dumps(curve))
            advance(len(wave))
    return [_curve(file) for file in files]


def _curve(file: Path) -> list[Point]:
    try:
        return list(json.loads(file.read_bytes())) if file.is_file() else []
    except ValueError, TypeError:
        say(f"{file} is damaged, so that student is trained again.")
        return []


def _described(job: Job) -> list[Any]:
    shipped = job.config.selection.selector in ("ppo", "reinforce")
    settings = job.config.model_dump(exclude={"data", "baseline"}), job.config.data.long_text
    return [settings, selection_files(job), shipped and (SHIPPED / WEIGHTS).read_bytes()]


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
        predicted = episode.network().labels([row.text for row in rows], episode.task)
        metrics = episode.task.metrics(predicted, [str(row.label) for row in rows])
        costs: Point = {"steps": outcome.step, "teacher_calls": episode.teacher.calls, **decisions}
        costs |= {"seconds": spent + recording.saved_seconds(episode), "student_seconds": spent}
        curve.extend([costs | metrics] * due)
        start = time.perf_counter() - spent

    episode.listeners.append(score)
    selector.play(episode)
    return curve
