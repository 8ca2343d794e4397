"""One student's training, a round of decisions at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from torch import Tensor

from l2a.config import Config
from l2a.data.corpus import Corpus
from l2a.data.records import Row
from l2a.data.sampling import RowSampler, at_most, sampling_for
from l2a.distillation.batch import Batch
from l2a.distillation.heads import fit_head
from l2a.distillation.label_names import with_names
from l2a.distillation.learner import Learner
from l2a.environment.candidates import Candidate
from l2a.environment.features import Feature
from l2a.environment.rewards import CheckedReward
from l2a.environment.rounds import Outcome, Proposal, Values
from l2a.environment.stream import CandidateStream
from l2a.errors import L2AError
from l2a.models.folding import fold
from l2a.models.network import Network
from l2a.models.student import Student
from l2a.models.teacher import Teacher
from l2a.randomness import generator_for, seeded
from l2a.tasks.task import Task

_REFERENCE_TEXTS = 256
# Extra steps repeat this last part of the schedule, so that they adjust and do not retrain.
_EXTENSION_SCHEDULE = 0.3


@dataclass(frozen=True)
class Position:
    """Where an episode stands. Every random draw follows from the seed, round and step."""

    seed: int
    budget: int
    rows: tuple[Row, ...]
    round: int = 0
    step: int = 0
    queue: tuple[Candidate, ...] = ()
    recently_kept: tuple[str, ...] = ()


@dataclass
class Episode:
    """Owns the student, its optimiser, the budget and the random state.

    Validation rows serve the reward for the first `rewarded_steps`, and train the student after.
    """

    config: Config
    corpus: Corpus
    task: Task
    teacher: Teacher
    learner: Learner
    stream: CandidateStream
    reward: CheckedReward
    features: Mapping[str, Feature]
    rewarded_steps: int

    def __post_init__(self) -> None:
        #: Each is called with the outcome of every round.
        self.listeners: list[Callable[[Outcome], None]] = []
        targets = at_most(
            self.corpus.train, _REFERENCE_TEXTS, generator_for(self.config.seed, "targets")
        )
        self.target_texts: list[str] = [row.text for row in targets]
        self._initial = self.learner.state_dict()
        self._finished: Network | None = None
        self._at: Position
        self._proposal: Proposal | None
        self._validation_logits: Tensor | None
        self._begin(self.config.seed)

    @property
    def step(self) -> int:
        return self._at.step

    @property
    def done(self) -> bool:
        return self._at.step >= self._at.budget

    @property
    def steps_left(self) -> int:
        return self._at.budget - self._at.step

    @property
    def rewarded(self) -> bool:
        return self._at.step < self.rewarded_steps

    @property
    def rows(self) -> Sequence[Row]:
        """The labelled rows that train the student now."""
        return self._at.rows

    @property
    def validation(self) -> Sequence[Row]:
        """The rows that serve the reward."""
        return self.corpus.judges or self.corpus.validation

    @property
    def recently_kept(self) -> Sequence[str]:
        return self._at.recently_kept

    def rng(self, purpose: str) -> np.random.Generator:
        """Random numbers that depend only on the seed, the round and the purpose."""
        return generator_for(self._at.seed, f"{purpose} {self._at.round}")

    def reset(self, seed: int) -> None:
        """Go back to the untrained student. A finished one stays available from `student`."""
        if self.done:
            self._finished = self.learner.network.clone()
        self.learner.load_state_dict(self._initial)
        self._begin(seed)

    def propose(self) -> Proposal:
        """The candidates to decide on. They stay the same until `apply`."""
        if self.done:
            raise L2AError("The episode is over. Reset it to start another.")
        if self._proposal is None:
            candidates = self.stream.take(self.config.selection.offered)
            self.teacher.expect([c.text for c in (*candidates, *self.stream.next_up)])
            # The per-sample reward reuses the student's pass, and its differences need float32.
            exact = self.rewarded and self.reward.per_sample
            self._proposal = Proposal(candidates, self, exact=exact)
        return self._proposal

    def batch(self, rows: Sequence[Row], candidates: Sequence[Candidate]) -> Batch:
        """Labelled rows and candidates, with the targets that the student would learn."""
        inherited = [c.label for c in candidates] if self.config.student.inherit_labels else []
        return Batch.taught(rows, [c.text for c in candidates], self.task, self.teacher, inherited)

    def worth(self) -> Values:
        """What keeping each proposed candidate pays. Dropping it pays the negative."""
        proposal = self.propose()
        if proposal.worth is None:
            with seeded(self.rng("reward")):
                proposal.worth = self.reward.worth(proposal, self)
        return proposal.worth

    def apply(self, mask: Any) -> Outcome:
        """Train on the candidates that `mask` keeps, and pay the reward."""
        proposal = self.propose()
        kept = proposal.one_each(mask, "A selector") > 0
        rewarded = self.rewarded
        rewards = np.where(kept, 1, -1) * self.worth() if rewarded else None
        before = self.reward.measure(self) if rewarded else 0.0
        if rewarded and self.reward.per_sample:
            self.stream.pool.yields.credit(proposal.candidates, self.worth())
        labels = self.task.decode(proposal.teacher.logits)
        chances = proposal.keep_probabilities
        if chances is not None:
            chances = proposal.one_each(chances, "A selector's keep_probabilities")
        losses = self._train(chosen := tuple(compress(proposal.candidates, kept)))
        change = self.reward.measure(self) - before if rewarded else 0.0
        decisions = proposal.candidates, labels, kept, chances
        outcome = Outcome(
            self._at.round, self.step, *decisions, losses, rewards, change, proposal.read
        )
        self.next_round(chosen)
        if rewarded and not self.rewarded:
            self._release_validation()
        for listener in self.listeners:
            listener(outcome)
        return outcome

    def next_round(self, kept: Sequence[Candidate]) -> None:
        """End the round. `apply` does this once it has trained on what was kept."""
        recent = (*self._at.recently_kept, *(c.text for c in kept))[-_REFERENCE_TEXTS:]
        self._at = replace(self._at, round=self._at.round + 1, recently_kept=recent)
        self._proposal = None

    def extend(self, rows: Sequence[Row], steps: int) -> None:
        """Go on for more steps after the end, with more labelled rows."""
        self._at = replace(self._at, rows=(*self.rows, *rows), budget=self._at.budget + steps)

    def validation_logits(self) -> Tensor:
        """The current student's logits for the validation rows."""
        if self._validation_logits is None:
            texts = [row.text for row in self.validation]
            self._validation_logits = self.learner.network.infer(texts).logits
        return self._validation_logits

    def validation_scores(self) -> dict[str, float]:
        """The task's metrics and the `loss` on the validation rows."""
        logits, labels = self.validation_logits(), [str(row.label) for row in self.validation]
        loss = self.task.label_loss(logits, self.task.targets_like(labels, logits)).mean()
        return self.task.metrics(self.task.decode(logits), labels) | {"loss": float(loss)}

    def network(self) -> Network:
        """A copy of the last finished student, or else of the current one, with its head fitted."""
        network = (
            self.learner.network if self.done else self._finished or self.learner.network
        ).clone()
        rows = list(dict.fromkeys([*self.rows, *self.corpus.validation]))
        recipe, methods = self.config.student, self.learner.methods.values()
        fit_head(network, self.task, with_names(network, self.task, rows, recipe), recipe, methods)
        return network

    def student(self) -> Student:
        """That network in the form in which it is saved."""
        return Student(fold(self.network()), self.task, self.corpus.columns)

    def state_dict(self) -> dict[str, Any]:
        """A copy of all that is needed to go on from here."""
        stream = self.stream.state_dict()
        if self._proposal:
            stream["queue"] = self._proposal.candidates + stream["queue"]
        return {"position": self._at, "learner": self.learner.state_dict(), "stream": stream}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._begin(state["position"].seed)
        self._at = state["position"]
        self.learner.load_state_dict(state["learner"])
        self.stream.load_state_dict(state["stream"])

    def _begin(self, seed: int) -> None:
        self._at = Position(seed, self.config.student.steps, tuple(self.corpus.train))
        self._proposal = self._validation_logits = None
        self.stream.reset(seed, self.corpus.validation)
        if not self.rewarded:
            self._release_validation()

    def _release_validation(self) -> None:
        self._at = replace(self._at, rows=(*self.rows, *self.corpus.validation))
        self.stream.release()

    def _train(self, kept: tuple[Candidate, ...]) -> list[dict[str, float]]:
        """Take a step for each full batch of kept samples, and at least one step.

        Labelled rows fill a short batch, so every selector gets the same steps of the same size.
        """
        settings, at = self.config.student, self._at
        sampler = RowSampler(self.rows, sampling_for(self.corpus.labelled, settings.sampling))
        queue, losses = at.queue + kept, []
        left = (self.rewarded_steps if self.rewarded else at.budget) - at.step
        for step in range(at.step, at.step + min(left, max(1, len(queue) // settings.samples))):
            samples, queue = queue[: settings.samples], queue[settings.samples :]
            rng = generator_for(at.seed, f"update {step}")
            rows = sampler.draw(settings.batch_size + settings.samples - len(samples), rng)
            losses.append(self.learner.update(self.batch(rows, samples), self._schedule(step), rng))
        self._at = replace(at, step=at.step + len(losses), queue=queue)
        self._validation_logits = None
        return losses

    def _schedule(self, step: int) -> float:
        steps = self.config.student.steps
        if step < steps:
            return (step + 0.5) / steps
        left = (self._at.budget - step - 0.5) / (self._at.budget - steps)
        return 1 - _EXTENSION_SCHEDULE * left
