"""A network with its objective and optimiser."""

import copy
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from l2a.config import Recipe
from l2a.distillation.batch import Batch
from l2a.distillation.methods.protocol import Method, Step
from l2a.distillation.objective import Objective
from l2a.errors import diverged
from l2a.models.interventions import Shift
from l2a.models.network import Around, Network, Outputs
from l2a.randomness import seeded

_REFERENCE_WIDTH = 384
_WARM_UP = 0.1


class Learner:
    """Takes the updates of every model that l2a trains."""

    def __init__(
        self,
        network: Network,
        objective: Objective,
        recipe: Recipe,
        methods: Mapping[str, Method] | None = None,
        name: str = "student",
    ) -> None:
        self._name = name
        self.network, self.objective, self.methods = network, objective, dict(methods or {})
        # Attention maps come after dropout, which would turn their loss into noise.
        self._dropout = recipe.dropout and not objective.needs_attentions
        body = network.body_weights
        head = [*network.head.parameters(), *objective.parameters()]
        # Adam's best rate falls with the width, so one setting serves models of any size.
        rate = recipe.learning_rate * _REFERENCE_WIDTH / max(network.model.config.hidden_size, 64)
        self._peaks = (rate, recipe.head_learning_rate)
        self._optimiser = torch.optim.AdamW([{"params": body}, {"params": head}], fused=True)
        self.weights = body + head

    def outputs(
        self, texts: Sequence[str], *, exact: bool = False, around: Around = nullcontext
    ) -> Outputs:
        """The network's outputs, with all that the objective needs."""
        needs = {
            "states": self.objective.needs_states,
            "attentions": self.objective.needs_attentions,
        }
        outputs: Outputs = self.network(texts, exact=exact, around=around, **needs)
        return outputs

    def update(self, batch: Batch, progress: float, rng: np.random.Generator) -> dict[str, float]:
        """Take one step, at `progress` from 0 to 1 of the schedule, and return the mean losses."""
        scale = min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
        for group, peak in zip(self._optimiser.param_groups, self._peaks, strict=True):
            group["lr"] = peak * scale
        if self._dropout:
            self.network.train()
        with seeded(rng), torch.enable_grad():
            means = self._backward(batch, progress, rng)
        if self.network.training:
            self.network.eval()
        size = torch.nn.utils.clip_grad_norm_(self.weights, 1.0)
        numbers = torch.stack([*means.values(), size]).tolist()
        if not np.isfinite(numbers).all():
            raise diverged(self._name)
        self._optimiser.step()
        self._optimiser.zero_grad()
        return dict(zip(means, numbers, strict=False))

    def terms(self, outputs: Outputs, step: Step) -> dict[str, Tensor]:
        """The objective's terms for a pass over the step's batch, as the methods weigh its rows."""
        step, weights = replace(step, outputs=outputs), step.batch.weights
        for method in self.methods.values():
            if (factors := method.label_weights(step)) is not None:
                weights = weights * factors
        terms: dict[str, Tensor] = self.objective(outputs, replace(step.batch, weights=weights))
        return terms

    def _backward(
        self, batch: Batch, progress: float, rng: np.random.Generator
    ) -> dict[str, Tensor]:
        """Gather the gradient of the objective and the methods, and return each one's loss."""
        methods = self.methods.items()
        probe = Shift(self.network) if any(method.probes for _, method in methods) else None
        outputs = self.outputs(batch.texts, around=probe.around if probe else nullcontext)
        step = Step(self, batch, outputs, progress, rng, probe)
        means = {name: term.mean() for name, term in self.terms(outputs, step).items()}
        for name, method in methods:
            if (loss := method.loss(step)) is not None:
                means |= {name: loss, "total": means["total"] + loss}
        means["total"].backward()
        for name, method in methods:
            if (loss := method.second_loss(step)) is not None:
                loss.backward()
                means[name] = loss
        return means

    def state_dict(self) -> dict[str, Any]:
        """A copy of all that training changes."""
        weights = [parameter.detach().clone() for parameter in self.weights]
        methods = [method.state for method in self.methods.values()]
        rest = {"optimiser": self._optimiser.state_dict(), "methods": methods}
        return {"weights": weights, **copy.deepcopy(rest)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for parameter, weight in zip(self.weights, state["weights"], strict=True):
            parameter.data.copy_(weight)
        self._optimiser.load_state_dict(copy.deepcopy(state["optimiser"]))
        for method, saved in zip(self.methods.values(), state["methods"], strict=True):
            method.state = copy.deepcopy(saved)
