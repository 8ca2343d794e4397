"""The config of `l2a train-selector`: which tasks to play, and how to learn from them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from l2a.config import Algorithm
from l2a.data.corpus import Corpus, split_corpus
from l2a.data.sampling import at_most, by_label, shuffled
from l2a.data.splits import set_aside, text_keys, without
from l2a.environment.features import FOR_POLICIES, STUDENT_SIDE
from l2a.errors import L2AError
from l2a.fitting import read_fitted
from l2a.options import Job, StrPath, make_job, read_settings, validated
from l2a.randomness import generator_for
from l2a.settings.section import Section


class TaskPlan(Section):
    name: str | None = None
    """Its name in curves and tables. By default, the name of its training file."""
    train: str
    """A labelled file, from which the rows below are drawn unless they have their own."""
    validation: str | None = None
    """Labelled rows that serve the reward, and train no model."""
    unlabeled: str | None = None
    """Texts from the same domain."""
    source: str | None = None
    """Rows from another domain."""
    classes: int | None = Field(default=None, ge=2)
    """Keep only this many classes, drawn at random."""
    per_class: PositiveInt | None = None
    """Labelled rows to draw of each class. Empty takes all that validation leaves."""
    validation_rows: PositiveInt = 500
    """The most rows that serve the reward."""
    unlabeled_rows: NonNegativeInt | None = None
    """The most unlabelled texts. If set, spare training rows lose their labels and join them."""
    source_rows: PositiveInt | None = None
    """The most source rows."""
    splits: PositiveInt = 1
    """How often to draw the rows. Each split has its own teacher and pool."""
    held_out: bool = False
    """Only score the policy on this task, and never train it there."""
    settings: dict[str, Any] = Field(default={})
    """Settings of a run for this task alone, such as its generators."""


class Plan(Section):
    tasks: list[TaskPlan] = Field(min_length=1)
    """The tasks. Every split that is not held out plays one episode after another."""
    algorithm: Algorithm = "ppo"
    """`ppo`, `a2c`, `dqn`, or `reinforce`, whose default reward is the paper's."""
    rounds: PositiveInt = 300
    """Rounds of decisions in each split."""
    checkpoints: PositiveInt = 3
    """How often the policy is saved, and scored on the held-out tasks."""
    workers: PositiveInt = 1
    """Processes among which the splits are shared."""
    features: list[str] = Field(default=list(FOR_POLICIES), min_length=1)
    """What the policy observes, besides `selection.features`."""
    gate_features: list[str] = Field(default=list(STUDENT_SIDE))
    """What the gate reads, out of these, which need no teacher. Empty leaves the gate out."""
    data: str = "."
    """The folder in which the tasks' files lie."""
    pools: str | None = None
    """A folder of recorded pools to reuse and add to. By default, `pools` in the output."""
    settings: dict[str, Any] = Field(default={})
    """Settings of a run for all tasks. `seed` and `ppo` also steer the learning."""

    @model_validator(mode="after")
    def _trains_somewhere(self) -> Self:
        if all(task.held_out for task in self.tasks):
            raise ValueError("every task is held out, so none is left to train on")
        return self

    def job(self, *layers: Mapping[str, Any]) -> Job:
        paper = {"selection.reward": "metric"} if self.algorithm == "reinforce" else {}
        return make_job(None, paper, self.settings, *layers)


@dataclass(frozen=True)
class Split:
    """One draw of a task's rows."""

    name: str
    job: Job
    corpus: Corpus
    held_out: bool


def read_plan(config: Mapping[str, Any] | StrPath, changes: Mapping[str, Any]) -> Plan:
    """`changes` holds the plan's own keys, and dotted settings that win in every task."""
    content = dict(read_settings(config))
    own = {key: value for key, value in changes.items() if key in Plan.model_fields}
    plan = validated(Plan, content | own)
    settings = {key: value for key, value in changes.items() if key not in own}

    def overridden(part: Plan | TaskPlan) -> dict[str, Any]:
        kept = {key: value for key, value in part.settings.items() if key not in settings}
        return {"settings": kept | settings}

    tasks = [task.model_copy(update=overridden(task)) for task in plan.tasks]
    return plan.model_copy(update={"tasks": tasks, **overridden(plan)})


def draw_splits(plan: Plan) -> Iterator[Split]:
    """Read every task's files, and draw its splits."""
    names: set[str] = set()
    for task in plan.tasks:
        files = task.model_dump(include={"train", "validation", "unlabeled", "source"})
        folder = Path(plan.data).expanduser()
        paths = {f"data.{k}": folder / Path(v).expanduser() for k, v in files.items() if v}
        job = plan.job(task.settings, paths)
        job, corpus = read_fitted(job)
        for number in range(task.splits):
            name = (task.name or Path(task.train).stem) + f" {number + 1}" * (task.splits > 1)
            name = f"{name} #{len(names) + 1}" if name in names else name
            names.add(name)
            split = replace(job, config=job.config.changed({"seed": job.config.seed + number}))
            yield Split(name, split, _draw(corpus, task, split), task.held_out)


def _draw(corpus: Corpus, task: TaskPlan, job: Job) -> Corpus:
    rng = generator_for(job.config.seed, "split")
    classes = by_label(shuffled(without(corpus.train, text_keys(corpus.validation)), rng))
    labels = shuffled(sorted(classes, key=str), rng)[: task.classes]
    train = [row for label in labels for row in classes[label][: task.per_class]]
    spare = without([row for label in labels for row in classes[label]], text_keys(train))
    judges = [row for row in corpus.validation if row.group in labels]
    judges = at_most(judges or spare, task.validation_rows, rng)
    if not judges:
        train, judges = set_aside(
            train, job.config.data.validation_share, task.validation_rows, rng
        )
    if not judges or len({row.label for row in train}) < 2:
        raise L2AError(f"{task.train} has too few rows to spare some for the reward.")
    unlabeled = corpus.unlabeled
    if task.unlabeled_rows is not None:
        bare = [replace(r, label=None) for r in without(spare, text_keys(judges))]
        unlabeled = at_most(unlabeled + bare, task.unlabeled_rows, rng)
    source = [
        row if row.group in labels else replace(row, label=None)
        for row in at_most(corpus.source, task.source_rows or len(corpus.source), rng)
    ]
    drawn = Corpus(corpus.columns, train, judges=judges, unlabeled=unlabeled, source=source)
    return split_corpus(drawn, job.config, estimate=False, validate=False)
