"""From a job to a ready episode. All that can be refused is checked before the teacher trains."""

import torch

from l2a import plugins, progress
from l2a.data.corpus import Corpus, read_corpus, split_corpus
from l2a.distillation.batch import Batch
from l2a.distillation.learner import Learner
from l2a.distillation.objective import distillation_objective
from l2a.distillation.supervised import train_on_labels
from l2a.environment import features, rewards
from l2a.environment.episode import Episode
from l2a.environment.pool import Pool
from l2a.environment.stream import CandidateStream
from l2a.generators.protocol import create_generators
from l2a.models.encoders import load_encoder, load_student
from l2a.models.heads import start_head
from l2a.models.storage import is_classifier
from l2a.models.teacher import Teacher, load_tuned
from l2a.options import Job
from l2a.progress import Stopwatch
from l2a.randomness import generator_for
from l2a.tasks import create_task, infer_task

_PROJECTION_SAMPLES = 384
_TOKEN_PROJECTION_SAMPLES = 48


class Assembly:
    """The untrained parts of an episode: plug-ins, models and the first candidates."""

    def __init__(self, job: Job, corpus: Corpus, stopwatch: Stopwatch) -> None:
        config = self.config = job.config
        self.corpus = corpus
        labels = sorted({str(row.label) for row in corpus.labelled})
        self.task = create_task(config.task or str(infer_task(corpus.train)), labels)
        name = config.selection.reward
        reward = plugins.create("reward", job.plugin(name), rewards.BUILT_IN, config)
        if isinstance(reward, rewards.MetricReward):
            reward.check(self.task)
        self.reward = rewards.CheckedReward(name, reward)
        self.features = features.BUILT_IN | {
            name: plugins.create("feature", name, {}, config) for name in config.selection.features
        }
        self.teacher_is_tuned = not config.teacher.retrain and is_classifier(config.teacher.model)
        student = load_student(config, len(labels))
        self.stream = CandidateStream(Pool(corpus, create_generators(job), config, stopwatch))
        if self.teacher_is_tuned:
            self.teacher = Teacher(load_tuned(config, labels), stopwatch)
        else:
            self.teacher = Teacher(
                load_encoder(config.teacher.model, len(labels), config), stopwatch
            )
        objective = distillation_objective(config.losses, self.task, student, self.teacher)
        self.learner = Learner(student, objective, config.student)
        self._add_notices()
        tokenwise = objective.needs_states
        self.stream.reset(config.seed, corpus.validation)
        with progress.bar("Generating the first candidates"):
            self._first = self.stream.take(
                _TOKEN_PROJECTION_SAMPLES if tokenwise else _PROJECTION_SAMPLES
            )

    def train_teacher(self) -> list[dict[str, float]]:
        """Train the teacher unless it came tuned, and return each step's losses."""
        if self.teacher_is_tuned:
            return []
        rng = generator_for(self.config.seed, "teacher")
        source = [row for row in self.corpus.source if row.label]
        network, rows = self.teacher.network, self.corpus.labelled
        return train_on_labels(
            "teacher", network, self.task, self.config.teacher, rows, rng, source
        )

    def episode(self, rewarded_steps: int) -> Episode:
        """Start the student's head and projections from the trained teacher."""
        start_head(self.learner.network, self.task, self.corpus.train)
        batch = Batch.taught([], [c.text for c in self._first], self.task, self.teacher)
        with torch.no_grad():
            self.learner.objective.start(self.learner.outputs(batch.texts), batch)
        return Episode(
            self.config,
            self.corpus,
            self.task,
            self.teacher,
            self.learner,
            self.stream,
            self.reward,
            self.features,
            rewarded_steps,
        )

    def _add_notices(self) -> None:
        network, rows = self.learner.network, self.corpus.labelled
        encoded = network.tokenize([row.text for row in rows], max_length=network.max_length + 1)
        if cut := sum(len(ids) > network.max_length for ids in encoded["input_ids"]):
            self.corpus.notices.append(
                f"{cut} of {len(rows)} labelled texts are cut to {network.max_length} tokens in"
                " training (data.max_length)."
            )
        if self.teacher_is_tuned and self.corpus.held_out:
            self.corpus.notices.append(
                "The teacher came tuned. If it was tuned on these rows, the estimates for it and"
                " for the student are too high: give --test rows that it has not seen."
            )


def open_episode(job: Job) -> Episode:
    """An episode for an outside agent: rewarded to the end, with no rows held out."""
    config = job.config
    corpus = split_corpus(read_corpus(job.inputs, config), config, estimate=False, validate=True)
    assembly = Assembly(job, corpus, Stopwatch())
    assembly.train_teacher()
    return assembly.episode(config.student.steps)
