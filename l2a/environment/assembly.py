"""From a job to a ready episode. All that can be refused is checked before the teacher trains."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import torch

from l2a import progress
from l2a.config import Config
from l2a.data.corpus import Corpus, split_corpus
from l2a.distillation.batch import Batch
from l2a.distillation.heads import start_head
from l2a.distillation.label_names import with_names
from l2a.distillation.learner import Learner
from l2a.distillation.methods import create_methods
from l2a.distillation.objective import distillation_objective
from l2a.distillation.supervised import train_on_labels
from l2a.environment import features, rewards
from l2a.environment.candidates import Kind
from l2a.environment.episode import Episode
from l2a.environment.long_texts import sized_for
from l2a.environment.method_setup import method_setup
from l2a.environment.pool import Pool
from l2a.environment.stream import CandidateStream
from l2a.environment.supply import Supply, make_supplies
from l2a.fitting import read_fitted
from l2a.generators.checked import create_generators
from l2a.models.encoders import load_encoder, load_student, shape_for
from l2a.models.grouping import chunks
from l2a.models.storage import is_classifier
from l2a.models.teacher import Teacher, load_tuned
from l2a.options import Job
from l2a.progress import Stopwatch
from l2a.randomness import generator_for
from l2a.tasks import task_class
from l2a.tasks.task import Task

_PROJECTION_SAMPLES = 384
_TOKEN_PROJECTION_SAMPLES = 48


@dataclass
class Materials:
    """What a student learns from. The models are either live, or stand behind a recorded pool."""

    corpus: Corpus
    task: Task
    teacher: Teacher
    supplies: Mapping[Kind, Supply]
    stopwatch: Stopwatch

    @classmethod
    def live(cls, job: Job, corpus: Corpus, stopwatch: Stopwatch) -> Self:
        """Load the generators and the teacher, which `train_teacher` then trains."""
        supplies = make_supplies(corpus, create_generators(job, columns=corpus.columns), job.config)
        return cls.with_teacher(job, corpus, supplies, stopwatch)

    @classmethod
    def with_teacher(
        cls, job: Job, corpus: Corpus, supplies: Mapping[Kind, Supply], stopwatch: Stopwatch
    ) -> Self:
        """Load the teacher, and check that its methods can serve."""
        config, task = job.config, task_of(corpus)
        if teacher_is_tuned(config):
            network = load_tuned(config, task)
        else:
            if config.teacher.crf:
                task.chain()
            shape = shape_for(task, config.teacher)
            network = load_encoder(config.teacher.model, len(task.labels), config, shape=shape)
            create_methods(method_setup(job, corpus, task), network, config.teacher)
        return cls(corpus, task, Teacher(network, stopwatch), supplies, stopwatch)

    def train_teacher(self, job: Job) -> list[dict[str, float]]:
        """Train the teacher unless it came tuned, and return each step's losses."""
        network, rows, task = self.teacher.network, self.corpus.labelled, self.task
        if teacher_is_tuned(config := job.config):
            task.adopt_head(network.head, lambda texts: network.infer(texts).logits, rows)
            return []
        rng = generator_for(config.seed, "teacher")
        source = [row for row in self.corpus.source if row.label]
        recipe = sized_for(self.corpus, config).teacher
        setup, crf = method_setup(job, self.corpus, task), task.chain() if recipe.crf else None
        return train_on_labels("teacher", network, setup, recipe, rows, rng, source, crf)

    def restore_teacher(self, job: Job, weights: Mapping[str, torch.Tensor]) -> None:
        """Take the weights that `train_teacher` ended with."""
        network = self.teacher.network
        if job.config.teacher.crf:
            network.crf = self.task.chain().to(network.device.torch)
        network.load_state_dict(weights)


class Assembly:
    """The untrained parts of an episode: plug-ins, the student and the first candidates."""

    def __init__(self, job: Job, materials: Materials) -> None:
        config = self.config = sized_for(materials.corpus, job.config)
        self.materials, self.corpus, self.task = materials, materials.corpus, materials.task
        self.reward = rewards.create_reward(job, self.task)
        self.features = features.create_features(config)
        student = load_student(config, self.task, self.corpus.own_texts)
        objective = distillation_objective(config.losses, self.task, student, materials.teacher)
        setup = method_setup(job, self.corpus, self.task)
        methods = create_methods(setup, student, config.student)
        self.learner = Learner(student, objective, config.student, methods)
        # The baseline has the same encoder, and trains only after the teacher.
        create_methods(setup, student, config.baseline)
        self.stream = CandidateStream(
            Pool(self.corpus, materials.supplies, config, materials.stopwatch)
        )
        self.stream.reset(config.seed, self.corpus.validation)
        with progress.bar("Generating the first candidates"):
            self._first = self.stream.take(
                _TOKEN_PROJECTION_SAMPLES if objective.needs_states else _PROJECTION_SAMPLES
            )

    def episode(self, rewarded_steps: int) -> Episode:
        """Start the student's head and projections from the trained teacher."""
        rows = self.corpus.train if rewarded_steps else self.corpus.labelled
        network = self.learner.network
        start_head(network, self.task, with_names(network, self.task, rows, self.config.student))
        batch = Batch.taught([], [c.text for c in self._first], self.task, self.materials.teacher)
        with torch.no_grad():
            self.learner.objective.start(self.learner.outputs(batch.texts), batch)
        return Episode(
            self.config,
            self.corpus,
            self.task,
            self.materials.teacher,
            self.learner,
            self.stream,
            self.reward,
            self.features,
            rewarded_steps,
        )

    def notices(self) -> list[str]:
        """What the user should know about the models and the rows together."""
        network, corpus, notices = self.learner.network, self.corpus, []
        for kind, rows, window in (
            ("labelled", corpus.labelled + corpus.held_out, network.max_length),
            ("test", corpus.test, network.window),
        ):
            parts = chunks([row.text for row in rows], len)
            if cut := sum(network.count_cut(part, window) for part in parts):
                why = "the student's limit" if window == network.window else "data.max_length"
                notices.append(
                    f"{cut} of {len(rows)} {kind} texts are cut to {window} tokens ({why})."
                )
        if self.corpus.held_out and teacher_is_tuned(self.config):
            notices.append(
                "The teacher came tuned. If it was tuned on these rows, the estimates for it and"
                " for the student are too high: give --test rows that it has not seen."
            )
        return notices


def task_of(corpus: Corpus) -> Task:
    """Held-out rows count, as the final student learns them, and they may name a further label."""
    labels, columns = [str(row.label) for row in corpus.labelled + corpus.held_out], corpus.columns
    return task_class(columns.form.task).for_labels(labels, paired=bool(columns.pair))


def open_episode(job: Job) -> Episode:
    """An episode for an outside agent: rewarded to the end, with no rows held out."""
    job, corpus = read_fitted(job)
    config = job.config
    corpus = split_corpus(corpus, config, estimate=False, validate=True)
    assembly = Assembly(job, Materials.live(job, corpus, Stopwatch()))
    assembly.materials.train_teacher(job)
    return assembly.episode(config.student.steps)


def teacher_is_tuned(config: Config) -> bool:
    return not config.teacher.retrain and is_classifier(config.teacher.model)
