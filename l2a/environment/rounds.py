"""One round of an episode: what is offered, and what came of it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from l2a.distillation.batch import Batch
from l2a.environment.pool import Candidate
from l2a.errors import L2AError
from l2a.models.network import Outputs

Values = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass
class Proposal:
    """The candidates awaiting a decision, as the teacher and the current student see them."""

    candidates: list[Candidate]
    batch: Batch
    teacher: Outputs
    student: Outputs
    #: Each feature's raw values, by name.
    features: dict[str, Values] = field(default_factory=dict)
    #: What keeping each candidate pays, and dropping it costs, once the reward has been asked.
    worth: Values | None = None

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


@dataclass(frozen=True)
class Outcome:
    """The decisions of a round, with the updates and rewards that followed."""

    round: int
    #: The number of steps that the student had taken when the round ended.
    step: int
    candidates: list[Candidate]
    teacher_labels: list[str]
    kept: Mask
    losses: list[dict[str, float]]
    #: Each decision's own reward, or None once rewards have stopped.
    rewards: Values | None
    #: The change across the round's updates, which all its decisions share.
    change: float = 0.0
