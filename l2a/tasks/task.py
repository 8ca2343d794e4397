"""All that training may ask of a task."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from l2a.data.records import Row
from l2a.errors import L2AError
from l2a.tasks.answers import Answers

#: The chance under which a lead counts as clear.
CLEAR = 0.05
_RESAMPLES = 1000


class Task(Answers):
    """Targets are labels or softened logits in one form, with a row for each text."""

    #: What transformers calls it.
    problem_type: ClassVar[str | None]

    def __init__(self, labels: Sequence[str], *, paired: bool = False) -> None:
        super().__init__(labels)
        self.paired = paired
        self._index = {label: index for index, label in enumerate(self.labels)}

    @property
    def by_word(self) -> bool:
        """Whether the model answers for each word. Its head then learns by gradient alone."""
        return self.form.by_word

    @classmethod
    def for_labels(cls, labels: Sequence[str], *, paired: bool = False) -> Self:
        """The task that rows with these labels pose."""
        return cls(sorted({n for label in labels for n in cls.form.names(label)}), paired=paired)

    @abstractmethod
    def targets(self, labels: Sequence[str | None]) -> Tensor:
        """Labels as targets, with zeros where there is no label."""

    def targets_like(self, labels: Sequence[str | None], logits: Tensor) -> Tensor:
        """The same in the shape of these logits, and on their device."""
        return self.targets(labels).to(logits)

    @abstractmethod
    def soften(self, logits: Tensor, temperature: float = 1.0) -> Tensor:
        """Logits as targets."""

    @abstractmethod
    def label_loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Each row's loss against its target."""

    @abstractmethod
    def divergence(self, logits: Tensor, teacher: Tensor, temperature: float = 1.0) -> Tensor:
        """Each row's distance from the teacher's logits."""

    def similarity(self, targets: Tensor, others: Tensor) -> Tensor:
        """How alike every two targets are, from 0 to 1."""
        return functional.normalize(targets, dim=-1) @ functional.normalize(others, dim=-1).T

    @abstractmethod
    def certainty(self, logits: Tensor) -> Tensor:
        """Each row's certainty, from 0 to 1."""

    @abstractmethod
    def agreement(self, logits: Tensor, targets: Tensor) -> Tensor:
        """How far each row's prediction agrees with its target: 1 if it is the target's own."""

    def start_head(self, head: nn.Linear, inputs: Tensor, targets: Tensor) -> None:
        """Give a new head weights that are useful from the first step."""
        self.fit_head(head, inputs, targets, 0)

    def fit_head(self, head: nn.Linear, inputs: Tensor, targets: Tensor, evenness: float) -> None:
        """Fit the head to a finished body's outputs. At `evenness` 1, classes weigh the same."""
        raise NotImplementedError

    def adopt_head(
        self, head: nn.Linear, run: Callable[[list[str]], Tensor], rows: Sequence[Row]
    ) -> None:
        """Bring a tuned teacher's head into this task's units. `run` gives its logits."""

    def release_head(self, head: nn.Linear) -> None:
        """Bring a head from this task's units into the user's, in which every saved one is."""

    def take_units(self, labels: Callable[[], Sequence[str]]) -> None:
        """Measure a saved model's task by some labels, as `for_labels` does."""

    def standardise_head(self, head: nn.Linear) -> None:
        """Undo `release_head`."""

    def chain(self) -> Any:
        """A CRF over the outputs."""
        raise L2AError(f"teacher.crf is for entities, and the task is {self.name}.")

    def interval(self, predicted: Sequence[str], labels: Sequence[str]) -> list[float]:
        """The main metric's 95% interval."""
        return _middle(self._resampled(predicted, labels))

    def lead_interval(
        self, predicted: Sequence[str], other: Sequence[str], labels: Sequence[str]
    ) -> list[float]:
        """The same for the lead of the first predictions over the others, on the same rows."""
        return _middle(self._resampled(predicted, labels) - self._resampled(other, labels))

    def temperature(self, logits: Tensor, labels: Sequence[str]) -> float | None:
        """What to divide the logits by for true probabilities, if these unseen rows can tell."""
        return None

    def beats(self, predicted: Sequence[str], other: Sequence[str], labels: Sequence[str]) -> bool:
        """Whether the first predictions are clearly the better ones."""
        leads = self._resampled(predicted, labels) - self._resampled(other, labels)
        return bool(np.mean(leads <= 0) < CLEAR)

    def scorer(self, predicted: Sequence[str], labels: Sequence[str]) -> Callable[[Any], float]:
        """From positions of rows, which may repeat, to the main metric on those rows."""
        raise NotImplementedError

    def _resampled(self, predicted: Sequence[str], labels: Sequence[str]) -> Any:
        """A bootstrap that draws the same rows each time, so that two models' scores pair up."""
        score, rng, count = self.scorer(predicted, labels), np.random.default_rng(0), len(labels)
        return np.array([score(rng.integers(count, size=count)) for _ in range(_RESAMPLES)])


def _middle(scores: Any) -> list[float]:
    return [float(edge) for edge in np.quantile(scores, [CLEAR / 2, 1 - CLEAR / 2])]


def softened_kl(logits: Tensor, teacher: Tensor, temperature: float) -> Tensor:
    """The divergence over the last dimension."""
    ours, theirs = ((one / temperature).log_softmax(dim=-1) for one in (logits, teacher))
    # The square keeps the gradient's size the same at any temperature.
    return (theirs.exp() * (theirs - ours)).sum(dim=-1) * temperature**2


def margin(logits: Tensor) -> Tensor:
    """The gap between the two highest probabilities."""
    best = logits.softmax(dim=-1).topk(2, dim=-1).values
    return best[..., 0] - best[..., 1]


def backing(logits: Tensor, targets: Tensor) -> Tensor:
    """The target's probability of the predicted class, relative to its highest."""
    chosen = targets.gather(-1, logits.argmax(dim=-1, keepdim=True))[..., 0]
    return chosen / targets.amax(dim=-1).clamp(min=1e-9)
