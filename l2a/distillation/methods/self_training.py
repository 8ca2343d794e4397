"""Learning from the model's own predictions on unlabelled texts."""

from dataclasses import replace

import numpy as np
from torch import Tensor

from l2a.config import Recipe
from l2a.data.records import Row
from l2a.data.sampling import RowSampler, at_most
from l2a.distillation.batch import Batch
from l2a.distillation.methods.protocol import Method, Setup, Step
from l2a.distillation.objective import supervised_objective
from l2a.errors import L2AError
from l2a.models.interventions import with_dropout
from l2a.models.network import Network
from l2a.progress import say


class SelfTraining(Method):
    """Labels the texts anew in each round, and learns the confident ones like labelled rows."""

    def __init__(self, setup: Setup, network: Network, recipe: Recipe) -> None:
        super().__init__(setup, network, recipe)
        if not setup.unlabeled:
            raise L2AError("The method self-training needs texts to label. Give --unlabeled text.")
        self._settings, self._objective = (
            setup.config.self_training,
            supervised_objective(self.task),
        )

    def loss(self, step: Step) -> Tensor | None:
        due = int(step.progress * (self._settings.rounds + 1))
        if due > self.state.get("round", 0):
            self.state |= {"round": due, "rows": self.confident(step.rng)}
            if not self.state["rows"]:
                say(f"Self-training round {due}: no text reaches self_training.threshold.")
        if not self.state.get("rows"):
            return None
        rows = RowSampler(self.state["rows"]).draw(len(step.batch.texts), step.rng)
        batch = Batch.of_rows(rows, self.task, self.network.device.torch)
        total: Tensor = self._objective(self.network(batch.texts), batch)["total"].mean()
        return self._settings.weight * total

    def confident(self, rng: np.random.Generator) -> list[Row]:
        rows, network = at_most(self.setup.unlabeled, self._settings.most_rows, rng), self.network
        logits = network.infer(
            [row.text for row in rows], around=with_dropout(network, False)
        ).logits
        sure = (self.task.soften(logits).amax(dim=1) >= self._settings.threshold).tolist()
        labelled = zip(rows, self.task.decode(logits), sure, strict=True)
        return [replace(row, label=label) for row, label, keep in labelled if keep]


class Entropy(Method):
    """Entropy minimisation (Grandvalet and Bengio, 2004)."""

    def loss(self, step: Step) -> Tensor:
        rows = self.setup.unlabeled
        logits = (self.network(step.unlabeled(rows)) if rows else step.outputs).logits
        entropy = self.task.label_loss(logits, self.task.soften(logits)).mean()
        return self.setup.config.entropy.weight * entropy
