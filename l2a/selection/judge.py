"""A teacher and a frozen selector that pass on new texts, with no student in training."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

from l2a.config import Config
from l2a.data.corpus import Corpus
from l2a.data.records import Row, label_key
from l2a.data.sampling import at_most
from l2a.distillation.learner import Learner
from l2a.distillation.objective import Objective
from l2a.environment import features, rewards
from l2a.environment.assembly import Materials, teacher_is_tuned
from l2a.environment.candidates import Candidate, Kind
from l2a.environment.episode import Episode
from l2a.environment.pool import Pool
from l2a.environment.rounds import Proposal
from l2a.environment.stream import CandidateStream
from l2a.errors import L2AError
from l2a.models.device import Device
from l2a.models.encoders import load_encoder, shape_for
from l2a.models.network import Network
from l2a.models.storage import load_classifier
from l2a.models.teacher import Teacher, check_reads_pairs
from l2a.options import Job
from l2a.progress import Stopwatch, bar
from l2a.randomness import generator_for, seeded
from l2a.selection.protocol import create_selector
from l2a.tasks import create_task, task_of_model

_HEAD_ROWS = 512


class Judge:
    """With `trained`, the job names a run's models. Otherwise its student only gets a head."""

    def __init__(self, job: Job, corpus: Corpus, *, trained: bool) -> None:
        config, self._selector = job.config, create_selector(job)
        materials = _materials(job, corpus, whole=trained)
        task, corpus = materials.task, materials.corpus
        if trained:
            student = _saved(config.student.model, config, use_safetensors=True)[0]
            task.standardise_head(student.head)
        else:
            shape = shape_for(task, config.student)
            student = load_encoder(config.student.model, len(task.labels), config, shape=shape)
            rows = at_most(corpus.train, _HEAD_ROWS, generator_for(config.seed, "head"))
            texts = [row.text for row in rows]
            materials.train_teacher(job)
            if not task.by_word:
                inputs = student.head_inputs(student.infer(texts).embeddings)
                task.start_head(
                    student.head, inputs, task.soften(materials.teacher.label(texts).logits)
                )
        self.form, self._spelling = task.form, {label_key(name): name for name in task.names}
        self._episode = Episode(
            config,
            corpus,
            task,
            materials.teacher,
            Learner(student, Objective({}), config.student),
            CandidateStream(Pool(corpus, {}, config, materials.stopwatch)),
            rewards.create_reward(job, task),
            features.create_features(config),
            rewarded_steps=0,
        )
        self._rng = generator_for(config.seed, "judge")

    def labels(
        self, offers: Sequence[tuple[str, str, tuple[Row, ...], str | None]]
    ) -> list[str | None]:
        """The teacher's label for each generator, text, parents and label, or None to drop it."""
        episode, labels = self._episode, list[str | None]([None] * len(offers))
        order, size = self._rng.permutation(len(offers)).tolist(), episode.config.selection.offered
        with bar("Selecting", len(offers)) as advance:
            for part in (order[start : start + size] for start in range(0, len(order), size)):
                proposal = Proposal([self._candidate(*offers[index]) for index in part], episode)
                with seeded(self._rng):
                    kept = self._selector.select(proposal, episode) > 0
                for index, keep, label in zip(
                    part, kept, episode.task.decode(proposal.teacher.logits), strict=True
                ):
                    labels[index] = label if keep else None
                episode.next_round(list(compress(proposal.candidates, kept)))
                advance(len(part))
        return labels

    def _candidate(
        self, generator: str, text: str, parents: tuple[Row, ...], label: str | None
    ) -> Candidate:
        spelling = (
            {n: self._spelling.get(label_key(n), "") for n in self.form.names(label)}
            if label
            else {}
        )
        label = self.form.respelt(label, spelling) if label and all(spelling.values()) else None
        return Candidate(text, Kind(generator, parents[0].origin), parents, label)


def _saved(name: str, config: Config, **options: bool) -> tuple[Network, list[str]]:
    device, length = Device.from_config(config), config.data.max_length
    return load_classifier(name, device, length, **options)


def _materials(job: Job, corpus: Corpus, *, whole: bool) -> Materials:
    """The teacher answers in the file's labels, or if `whole` or there are too few, in its own."""
    config, stopwatch = job.config, Stopwatch()
    labelled = [row for row in corpus.train if row.label]
    form, paired = corpus.columns.form, bool(corpus.columns.pair)
    found = {label_key(name): name for row in labelled for name in form.names(str(row.label))}
    if not whole and len({row.label for row in labelled}) > 1:
        return Materials.with_teacher(job, replace(corpus, train=labelled), {}, stopwatch)
    if not teacher_is_tuned(config):
        raise L2AError(
            f"The teacher {config.teacher.model} must be trained, which needs labelled rows of at"
            " least two classes. Give those, a tuned classifier, or --run."
        )
    options = {"use_safetensors": True} if whole else {}
    network, own = _saved(config.teacher.model, config, **options)
    check_reads_pairs(network, paired)
    kind = task_of_model(network.model.config)
    if labelled and kind != form.task:
        raise L2AError(f"The teacher was tuned for {kind}, and the file's task is {form.task}.")
    task = create_task(kind, [found.get(label_key(label), label) for label in own], paired=paired)
    spelt = {label_key(name): name for name in task.names}
    form.check_known("The file", [spelt.get(key, name) for key, name in found.items()], task.names)
    rows = at_most(corpus.train, _HEAD_ROWS, generator_for(config.seed, "units"))
    task.take_units(lambda: network.labels([row.text for row in rows], task))
    task.standardise_head(network.head)
    return Materials(corpus, task, Teacher(network, stopwatch), {}, stopwatch)
