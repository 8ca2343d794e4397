"""The main job: labelled rows in, a compact student out."""

import math
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from l2a.config import Config
from l2a.data.corpus import Corpus, split_corpus
from l2a.data.tables import Data
from l2a.environment.assembly import Assembly, Materials
from l2a.fitting import read_fitted
from l2a.models.network import MeanPooled
from l2a.models.student import Student
from l2a.options import Job, Options, StrPath, make_job
from l2a.progress import Stopwatch, say, shown
from l2a.reporting.account import Account
from l2a.reporting.curves import Curves
from l2a.reporting.provenance import write_config
from l2a.reporting.recorder import Recorder
from l2a.reporting.results import write_results
from l2a.reporting.scores import Scoreboard
from l2a.resuming import run_folder
from l2a.resuming.checkpoints import Checkpoints
from l2a.resuming.digests import command_digest, stage_digests
from l2a.selection.protocol import CheckedSelector, create_selector
from l2a.stages import Stages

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

    Nothing is written without `out`, and nothing is printed without `progress`. A run that was
    stopped goes on from the checkpoints in `out`.
    """
    job, stopwatch = make_job(train, **options), Stopwatch()
    folder, command = None if out is None else Path(out).expanduser(), command_digest(job)
    if folder:
        run_folder.check_free(folder, job, command)
    with shown(progress), ExitStack() as held:
        with stopwatch.stage("loading"):
            job, corpus = read_fitted(job)
            selector, assembly = _prepare(job, corpus, stopwatch)
        recorder, checkpoints = Recorder(), Checkpoints.none()
        if folder:
            held.enter_context(run_folder.claimed(folder, command))
            write_config(job.config, folder)
            recorder = Recorder(held.enter_context(closing(Curves(folder / "tensorboard"))))
            keys = stage_digests(job, assembly.corpus, restorable=selector.built_in)
            checkpoints = Checkpoints(folder / run_folder.CHECKPOINTS, keys)
        stages = Stages(job, assembly, selector, recorder, checkpoints)
        account = _train(assembly, selector, stages, recorder, stopwatch)
        if folder:
            metrics = write_results(folder, account, stopwatch, checkpoints.resumed)
        else:
            metrics = account.metrics(stopwatch, [])
    return Result(account.student, metrics, job.config, folder)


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
    assembly: Assembly,
    selector: CheckedSelector,
    stages: Stages,
    recorder: Recorder,
    stopwatch: Stopwatch,
) -> Account:
    config, corpus, task = assembly.config, assembly.corpus, assembly.task
    board, delivered = Scoreboard(corpus, task), "student"

    with stopwatch.stage("teacher"):
        stages.teacher()
    with stopwatch.stage("baseline"):
        # With no rows to score it on, training it would tell nothing.
        baseline = stages.baseline(corpus.labelled if board.evaluated_on else [])
    with stopwatch.stage("student"):
        episode = assembly.episode(selector.rewarded_steps(config))
        stages.play(episode, "student", "Selecting and distilling")
        student = episode.student()
    with stopwatch.stage("scoring"):
        teacher = episode.teacher.network
        stages.score(board, teacher=teacher, baseline=baseline, student=student.network)

    # The held-out rows have given their estimate, so the delivered model may now learn them.
    with stopwatch.stage("final"):
        if board.distillation_hurt() and not isinstance(baseline, MeanPooled):
            baseline = stages.baseline(corpus.labelled + corpus.held_out, "fallback")
            student, delivered = Student(baseline, task, corpus.columns), "baseline"
        elif corpus.held_out:
            episode.extend(corpus.held_out, math.ceil(_FINAL_SHARE * config.student.steps))
            stages.play(episode, "final", "Adding the held-out rows")
            student = episode.student()

    account = Account(student, delivered, episode, selector, board, recorder)
    student.network.divide_logits(account.temperature or 1)
    student.provenance = account.for_card()
    return account
