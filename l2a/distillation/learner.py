"""A network with its objective and optimiser."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from l2a.config import Recipe
from l2a.distillation.batch import Batch
from l2a.distillation.objective import Objective
from l2a.errors import L2AError
from l2a.models.network import Network, Outputs
from l2a.randomness import seeded

_REFERENCE_WIDTH = 384
_HEAD_LEARNING_RATE = 1e-3
_WARM_UP = 0.1


class Learner:
    """Takes the updates of every model that l2a trains."""

    def __init__(self, network: Network, objective: Objective, recipe: Recipe) -> None:
        self.network, self.objective = network, objective
        # Attention maps come after dropout, which would turn their loss into noise.
        self._dropout = recipe.dropout and not objective.needs_attentions
        body = network.body_weights
        head = [*network.head.parameters(), *objective.parameters()]
        # Adam's best rate falls with the width, so one setting serves models of any size.
        rate = recipe.learning_rate * _REFERENCE_WIDTH / max(network.model.config.hidden_size, 64)
        self._peaks = (rate, _HEAD_LEARNING_RATE)
        self._optimiser = torch.optim.AdamW([{"params": body}, {"params": head}], fused=True)
        self._parameters = body + head

    def outputs(self, texts: Sequence[str], *, exact: bool = False) -> Outputs:
        """The network's outputs, with all that the objective needs."""
        needs = {
            "states": self.objective.needs_states,
            "attentions": self.objective.needs_attentions,
        }
        outputs: Outputs = self.network(texts, exact=exact, **needs)
        return outputs

    def update(self, batch: Batch, progress: float, rng: np.random.Generator) -> dict[str, float]:
        """Take one step, at `progress` from 0 to 1 of the schedule, and return the mean losses."""
        scale = min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
        for group, peak in zip(self._optimiser.param_groups, self._peaks, strict=True):
            group["lr"] = peak * scale
        self.network.train(self._dropout)
        with seeded(rng), torch.enable_grad():
            terms = self.objective(self.outputs(batch.texts), batch)
            means = torch.stack([term.mean() for term in terms.values()])
            means[-1].backward()
        self.network.eval()
        losses = dict(zip(terms, means.tolist(), strict=True))
        if not np.isfinite(losses["total"]):
            raise L2AError(
                "The loss is no longer finite. Lower the learning rate, or set precision=float32."
            )
        torch.nn.utils.clip_grad_norm_(self._parameters, 1.0)
        self._optimiser.step()
        self._optimiser.zero_grad()
        return losses

    def state_dict(self) -> dict[str, Any]:
        """A copy of all that training changes."""
        weights = [parameter.detach().clone() for parameter in self._parameters]
        return {"weights": weights, "optimiser": copy.deepcopy(self._optimiser.state_dict())}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for parameter, weight in zip(self._parameters, state["weights"], strict=True):
            parameter.data.copy_(weight)
        self._optimiser.load_state_dict(copy.deepcopy(state["optimiser"]))
