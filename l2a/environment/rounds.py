"""One round of an episode: what is offered, and what came of it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray

from l2a import plugins
from l2a.distillation.batch import Batch
from l2a.environment.candidates import Candidate
from l2a.errors import L2AError, diverged
from l2a.models.network import Outputs

if TYPE_CHECKING:
    from l2a.environment.episode import Episode

Values = NDArray[np.float64]
Mask = NDArray[np.bool_]


class Proposal:
    """Candidates as the teacher and the current student see them.

    Each view is computed on first use, so that a selector pays only for what it reads.
    """

    def __init__(
        self, candidates: list[Candidate], episode: Episode, *, exact: bool = False
    ) -> None:
        self.candidates, self._episode, self._exact = candidates, episode, exact
        #: The features that have been asked for so far.
        self.read: dict[str, Values] = {}
        #: What keeping each candidate pays, and dropping it costs, once the reward has been asked.
        self.worth: Values | None = None
        #: A selector may set each candidate's chance of being kept, for the record.
        self.keep_probabilities: Any = None

    @cached_property
    def batch(self) -> Batch:
        return self._episode.batch([], self.candidates)

    @property
    def teacher(self) -> Outputs:
        assert self.batch.teacher
        return self.batch.teacher

    @cached_property
    def student(self) -> Outputs:
        texts = [candidate.text for candidate in self.candidates]
        with torch.no_grad():
            outputs = self._episode.learner.outputs(texts, exact=self._exact)
        # Otherwise the feature or the reward that reads them would take the blame.
        if not outputs.logits.isfinite().all():
            raise diverged("student")
        return outputs

    @property
    def features(self) -> Mapping[str, Values]:
        """Each feature's raw values, by name."""
        return _Features(self, self._episode, self.read)

    def one_each(self, values: Any, source: str) -> Values:
        """Check that a plug-in gave one finite number for each candidate."""
        values = values.detach().cpu().tolist() if isinstance(values, torch.Tensor) else values
        array: Values = np.asarray(values, dtype=np.float64)
        if array.shape != (len(self.candidates),) or not np.isfinite(array).all():
            raise L2AError(
                f"{source} must return one finite value for each of the {len(self.candidates)}"
                f" candidates, but returned {values!r:.80}."
            )
        return array


@dataclass(eq=False, repr=False)
class _Features(Mapping[str, Values]):
    proposal: Proposal
    episode: Episode
    computed: dict[str, Values]

    def __getitem__(self, name: str) -> Values:
        if name not in self.computed:
            feature = self.episode.features[name]
            with plugins.blamed(title := f"The feature {name!r}"):
                values = feature(self.proposal, self.episode)
                self.computed[name] = self.proposal.one_each(values, title)
        return self.computed[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.episode.features)

    def __len__(self) -> int:
        return len(self.episode.features)


@dataclass(frozen=True)
class Outcome:
    """The decisions of a round, with the updates and rewards that followed."""

    round: int
    #: The number of steps that the student had taken when the round ended.
    step: int
    candidates: list[Candidate]
    teacher_labels: list[str]
    kept: Mask
    #: Each candidate's chance of being kept, if the selector stated it.
    keep_probabilities: Values | None
    losses: list[dict[str, float]]
    #: Each decision's own reward, or None once rewards have stopped.
    rewards: Values | None
    #: The change across the round's updates, which all its decisions share.
    change: float = 0.0
    #: The features that were read in the round, by name.
    features: dict[str, Values] = field(default_factory=dict)

    @property
    def paid(self) -> Values:
        """All that each decision earned."""
        return self.change + (np.zeros(len(self.kept)) if self.rewards is None else self.rewards)
