"""Rewards. One has `worth`, `measure` or both; a plain function stands for `worth`.

`worth(proposal, episode)` gives what keeping each candidate pays, and dropping it costs.
`measure(episode)` gives a score, whose change across a round's updates is paid.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import torch
from scipy.stats import rankdata
from torch import Tensor

from l2a import plugins
from l2a.config import Config
from l2a.data.sampling import at_most
from l2a.distillation.batch import Anchors, Batch
from l2a.environment.rounds import Proposal, Values
from l2a.errors import L2AError, listing
from l2a.models.interventions import swapped
from l2a.options import Job
from l2a.tasks.task import Task

if TYPE_CHECKING:
    from l2a.environment.episode import Episode

BUILT_IN = {
    "sample": "l2a.environment.rewards:SampleReward",
    "metric": "l2a.environment.rewards:MetricReward",
    "shuffled": "l2a.environment.rewards:shuffled_reward",
}
_NUDGE = 0.002
_MOST_ROWS = 64


class SampleReward:
    """How much keeping a sample lowers the validation loss, against dropping it.

    To first order that is the dot product of its gradient with the validation gradient, which is
    how fast its own loss rises when the weights are nudged along the validation gradient.
    """

    def worth(self, proposal: Proposal, episode: Episode) -> Values:
        """Centred ranks from -1 to 1, as the gains themselves span orders of magnitude."""
        ranks = _centred_ranks(self.gains(proposal, episode).cpu().numpy())
        # One step cannot show that real texts cover the target domain, and variants do not.
        bonus = episode.config.selection.real_bonus * proposal.features["real_target"]
        # A wrong label's gradient is large and its sign noisy, so the teacher's doubt puts it last.
        return _centred_ranks(ranks + bonus + 2 * proposal.features["teacher_backs_inherited"])

    def gains(self, proposal: Proposal, episode: Episode) -> Tensor:
        learner, batch = episode.learner, proposal.batch
        weights = [*learner.network.body_weights, *learner.network.head.parameters()]
        gradient = _validation_gradient(episode, weights)
        anchors = anchors_of(episode)
        with torch.no_grad():
            before = learner.objective(proposal.student, batch, anchors)["total"]
            with swapped(weights, _nudged(weights, gradient)):
                after = learner.objective(learner.outputs(batch.texts, exact=True), batch, anchors)
        gains: Tensor = (after["total"] - before) / _NUDGE
        return gains


def shuffled_reward(proposal: Proposal, episode: Episode) -> Values:
    """A control: the ranks that the sample reward pays, dealt out at random."""
    return _centred_ranks(episode.rng("shuffled").permutation(len(proposal.candidates)))


class MetricReward:
    """The paper's reward: the measured change in a validation metric."""

    def __init__(self, metric: Any = None) -> None:
        """`loss`, a metric of the task, by default its main, or f(labels, predictions)."""
        self.metric = metric

    @classmethod
    def from_config(cls, config: Config) -> Self:
        name = config.selection.metric
        return cls(plugins.resolve("metric", name, {}) if name and ":" in name else name)

    def check(self, task: Task) -> None:
        """Refuse a metric that cannot score this task's labels."""
        known = [*task.metric_names, "loss"]
        if callable(self.metric):
            with plugins.blamed(f"The metric {plugins.name_of(self.metric)!r}"):
                names = task.names or task.labels
                labels = [task.form.value(task.form.label_for(name)) for name in names]
                float(self.metric(labels, labels))
        elif self.metric and self.metric not in known:
            raise L2AError(
                f"Unknown metric {self.metric!r}. Choose from {listing(known)}, or give"
                " module:function."
            )

    def measure(self, episode: Episode) -> float:
        task = episode.task
        if callable(self.metric):
            predicted = task.decode(episode.validation_logits())
            labels = [str(row.label) for row in episode.validation]
            return float(
                self.metric(*([*map(task.form.value, one)] for one in (labels, predicted)))
            )
        score = episode.validation_scores()[self.metric or task.main_metric]
        return -score if self.metric in ("loss", *task.errors) else score


class CheckedReward:
    """A named reward of any form, held to the contract."""

    def __init__(self, name: str, reward: Any) -> None:
        self._title = f"The reward {name!r}"
        self._measure = getattr(reward, "measure", None)
        self._worth = getattr(reward, "worth", reward if callable(reward) else None)
        self.per_sample = self._worth is not None
        if not (self._worth or self._measure):
            raise L2AError(f"{self._title} must be a function, or have a worth or measure method.")

    def worth(self, proposal: Proposal, episode: Episode) -> Values:
        with plugins.blamed(self._title):
            zeros = [0] * len(proposal.candidates)
            return proposal.one_each(
                self._worth(proposal, episode) if self._worth else zeros, self._title
            )

    def measure(self, episode: Episode) -> float:
        with plugins.blamed(self._title):
            score = float(self._measure(episode)) if self._measure else 0.0
        if not math.isfinite(score):
            raise L2AError(f"{self._title} must measure a finite number, but gave {score}.")
        return score


def create_reward(job: Job, task: Task) -> CheckedReward:
    name = job.config.selection.reward
    reward = plugins.create("reward", job.plugin(name), BUILT_IN, job.config)
    if isinstance(reward, MetricReward):
        reward.check(task)
    return CheckedReward(name, reward)


def anchors_of(episode: Episode) -> Anchors:
    """The labelled rows against which this round's candidates are scored."""
    network = episode.learner.network
    rows = at_most(episode.rows, _MOST_ROWS // 2, episode.rng("anchors"))
    batch = Batch.of_rows(rows, episode.task, network.device.torch)
    return Anchors(network.infer(batch.texts).embeddings, batch.targets)


def _centred_ranks(values: Any) -> Values:
    ranks: Values = rankdata(values)
    return (2 * ranks - len(ranks) - 1) / len(ranks)


def _validation_gradient(episode: Episode, weights: Sequence[Tensor]) -> Sequence[Tensor]:
    network = episode.learner.network
    rows = at_most(episode.validation, _MOST_ROWS, episode.rng("validation"))
    batch = Batch.of_rows(rows, episode.task, network.device.torch)
    with torch.enable_grad():
        loss = episode.task.label_loss(network(batch.texts).logits, batch.targets).mean()
        return torch.autograd.grad(loss, weights, materialize_grads=True)


def _nudged(weights: Sequence[Tensor], direction: Sequence[Tensor]) -> list[Tensor]:
    scale = _NUDGE / torch.nn.utils.get_total_norm(direction).clamp(min=1e-12)
    return [torch.addcmul(w.data, step, scale) for w, step in zip(weights, direction, strict=True)]
