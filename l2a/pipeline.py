"""The main job: labelled rows in, a compact student out."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from l2a.config import Config
from l2a.data.corpus import Corpus, split_corpus
from l2a.data.records import Row
from l2a.data.tables import Data
from l2a.distillation.supervised import train_on_labels
from l2a.environment.assembly import Assembly, Materials
from l2a.fitting import read_fitted
from l2a.models.encoders import load_small, shape_for
from l2a.models.folding import can_fold, fold
from l2a.models.manifest import FORMAT_VERSION
from l2a.models.network import MeanPooled, Network
from l2a.models.student import Student
from l2a.options import Job, Options, StrPath, make_job
from l2a.progress import Stopwatch, bar, say, shown
from l2a.randomness import generator_for
from l2a.reporting.recorder import Recorder, library_versions, recording
from l2a.reporting.run_folder import check_free
from l2a.reporting.scores import Scoreboard
from l2a.selection.protocol import CheckedSelector, create_selector

# The extra steps, as a share of the budget, in which the student learns the held-out rows.
_FINAL_SHARE = 0.15


@dataclass(frozen=True)
class Result:
    """The delivered student, the content of `metrics.json`, and the run folder if there is one."""

    student: Student
    metrics: dict[str, Any]
    config: Config
    folder: Path | None


def distill(
    train: Data | None = None,
    *,
    out: StrPath | None = None,
    progress: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Train a teacher on `train`, and distil it into a student on the candidates a selector keeps.

    Nothing is written without `out`, and nothing is printed without `progress`.
    """
    job, stopwatch = make_job(train, **options), Stopwatch()
    folder = None if out is None else Path(out).expanduser()
    if folder:
        check_free(folder)
    with shown(progress):
        with stopwatch.stage("loading"):
            job, corpus = read_fitted(job)
            selector, assembly = _prepare(job, corpus, stopwatch)
        with recording(folder, job.config) as recorder:
            student, metrics = _train(job, assembly, selector, recorder, stopwatch)
    return Result(student, metrics, job.config, folder)


def _prepare(job: Job, corpus: Corpus, stopwatch: Stopwatch) -> tuple[CheckedSelector, Assembly]:
    config = job.config
    selector = create_selector(job)
    validate = selector.rewarded_steps(config) > 0
    corpus = split_corpus(corpus, config, estimate=not corpus.test, validate=validate)
    assembly = Assembly(job, Materials.live(job, corpus, stopwatch))
    corpus.notices += assembly.notices()
    for notice in corpus.notices:
        say(notice)
    return selector, assembly


def _train(
    job: Job,
    assembly: Assembly,
    selector: CheckedSelector,
    recorder: Recorder,
    stopwatch: Stopwatch,
) -> tuple[Student, dict[str, Any]]:
    config, corpus, task = assembly.config, assembly.corpus, assembly.task
    steps, board, delivered = config.student.steps, Scoreboard(corpus, task), "student"

    with stopwatch.stage("teacher"):
        recorder.add_losses("teacher", assembly.materials.train_teacher(job))
    with stopwatch.stage("baseline"):
        # With no rows to score it on, training it would tell nothing.
        baseline = _train_baseline(
            assembly, corpus.labelled if board.evaluated_on else [], recorder
        )
    with stopwatch.stage("student"):
        episode = assembly.episode(selector.rewarded_steps(config))
        with recorder.following(episode, "Selecting and distilling", steps):
            selector.play(episode)
        student = episode.student()
    with stopwatch.stage("scoring"), bar("Scoring"):
        board.add("teacher", episode.teacher.network, exact=False)
        board.add("baseline", baseline)
        board.add("student", student.network)

    # The held-out rows have given their estimate, so the delivered model may now learn them.
    with stopwatch.stage("final"):
        if board.distillation_hurt() and not isinstance(baseline, MeanPooled):
            baseline = _train_baseline(assembly, corpus.labelled + corpus.held_out, Recorder())
            student, delivered = Student(baseline, task, corpus.columns), "baseline"
        elif corpus.held_out:
            episode.extend(corpus.held_out, extra := math.ceil(_FINAL_SHARE * steps))
            with recorder.following(episode, "Adding the held-out rows", extra):
                selector.play(episode)
            student = episode.student()
    with stopwatch.stage("saving"):
        recorder.save_models(student, episode, selector)

    metrics = {
        "format_version": FORMAT_VERSION,
        "task": task.name,
        "evaluated_on": board.evaluated_on,
        **board.entries,
        "distillation_hurt": board.distillation_hurt(),
        "delivered": delivered,
        "teacher_calls": episode.teacher.calls,
        **recorder.counts(),
        "test_overlap": corpus.test_overlap,
        "notices": corpus.notices,
        "seconds": {stage: round(seconds, 2) for stage, seconds in stopwatch.seconds.items()},
        "versions": library_versions(),
    }
    recorder.save_metrics(metrics)
    return student, metrics


def _train_baseline(assembly: Assembly, rows: list[Row], recorder: Recorder) -> Network:
    """The student's encoder, mean-pooled and trained on the labels alone."""
    config, task = assembly.config, assembly.task
    shape = shape_for(task, config.baseline)
    network = load_small(config, len(task.labels), assembly.corpus.own_texts, shape)
    if rows:
        rng = generator_for(config.seed, "baseline")
        losses = train_on_labels("baseline", network, assembly.setup, config.baseline, rows, rng)
        recorder.add_losses("baseline", losses)
    return fold(network) if can_fold(network) else network
