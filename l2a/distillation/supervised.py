"""Training on labels alone: the teacher's recipe, and the baseline's."""

from collections.abc import Sequence

import numpy as np

from l2a import progress
from l2a.config import Recipe
from l2a.data.records import Row
from l2a.data.sampling import RowSampler
from l2a.distillation.batch import Batch
from l2a.distillation.learner import Learner
from l2a.distillation.objective import supervised_objective
from l2a.models.heads import fit_head, start_head
from l2a.models.network import Network
from l2a.tasks.protocol import Task


def train_on_labels(
    name: str,
    network: Network,
    task: Task,
    recipe: Recipe,
    rows: Sequence[Row],
    rng: np.random.Generator,
    source: Sequence[Row] = (),
) -> list[dict[str, float]]:
    """Train the network in place, and return each step's losses.

    Labelled `source` rows fill half of each batch. The head is fitted to `rows` alone.
    """
    learner = Learner(network, supervised_objective(task), recipe)
    samplers = [RowSampler(part) for part in (rows, source) if part]
    history = []
    with progress.bar(f"Training the {name}", recipe.steps) as advance:
        start_head(network, task, rows)
        for step in range(recipe.steps):
            share = max(2, recipe.batch_size // len(samplers))
            drawn = [row for sampler in samplers for row in sampler.draw(share, rng)]
            batch = Batch.of_rows(drawn, task, network.device.torch)
            history.append(learner.update(batch, (step + 0.5) / recipe.steps, rng))
            advance(1)
        fit_head(network, task, rows)
    return history
