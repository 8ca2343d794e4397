"""Training on labels alone: the teacher's recipe, and the baseline's."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from l2a import progress
from l2a.config import LabelRecipe
from l2a.data.records import Row
from l2a.data.sampling import RowSampler, at_most, sampling_for
from l2a.distillation.batch import Batch
from l2a.distillation.heads import fit_head, start_head
from l2a.distillation.label_names import with_names
from l2a.distillation.learner import Learner
from l2a.distillation.losses import PairwiseLoss
from l2a.distillation.methods import create_methods
from l2a.distillation.methods.protocol import Setup
from l2a.distillation.objective import supervised_objective
from l2a.models.adapters import adapted
from l2a.models.network import Network
from l2a.randomness import seeded
from l2a.tasks.entities.crf import CRF
from l2a.tasks.task import Task

_RETREAT_ROWS = 192
_RETREAT_HALVINGS = 4


def train_on_labels(
    name: str,
    network: Network,
    setup: Setup,
    recipe: LabelRecipe,
    rows: Sequence[Row],
    rng: np.random.Generator,
    source: Sequence[Row] = (),
    crf: CRF | None = None,
) -> list[dict[str, float]]:
    """Train the network in place, and return each step's losses.

    Labelled `source` rows fill half of each batch. The head is fitted to `rows` alone.
    """
    task, methods = setup.task, create_methods(setup, network, recipe)
    rows = with_names(network, task, rows, recipe)
    sampling = sampling_for(setup.labelled, recipe.sampling)
    samplers = [RowSampler(part, sampling) for part in (rows, source) if part]
    share, history = max(2, recipe.batch_size // len(samplers)), []
    with progress.bar(f"Training the {name}", recipe.steps) as advance:
        with (
            seeded(rng.spawn(1)[0]),
            adapted(network.model, network.device, recipe.rank, recipe.frozen_share) as factor,
        ):
            recipe = recipe.model_copy(update={"learning_rate": factor * recipe.learning_rate})
            pretrained = [weight.detach().clone() for weight in network.body_weights]
            objective = supervised_objective(task, recipe.pairwise, crf).to(network.device.torch)
            learner = Learner(network, objective, recipe, methods, name)
            start_head(network, task, rows)
            for step in range(recipe.steps):
                drawn = [row for sampler in samplers for row in sampler.draw(share, rng)]
                batch = Batch.of_rows(drawn, task, network.device.torch)
                history.append(learner.update(batch, (step + 0.5) / recipe.steps, rng))
                advance(1)
            del learner
            fitted = at_most(rows, _RETREAT_ROWS, rng) + at_most(source, _RETREAT_ROWS, rng)
            _retreat(network, pretrained, task, fitted, recipe.tolerated_loss)
        fit_head(network, task, rows, recipe, methods.values())
    if crf:
        network.crf = crf
    return history


def _retreat(
    network: Network, pretrained: list[Tensor], task: Task, rows: list[Row], tolerated: float
) -> None:
    """Move back towards the pretrained weights for as long as the rows stay fitted.

    Easy labels are fitted early. Training on then collapses each class to a point, and a teacher
    like that has nothing to teach beyond the labels.
    """
    batch = Batch.of_rows(rows, task, network.device.torch)

    def fits() -> bool:
        return bool(PairwiseLoss(task)(network.infer(batch.texts), batch, None).mean() < tolerated)

    def move(now: float, then: float) -> float:
        for weight, start in zip(network.body_weights, pretrained, strict=True):
            weight.data.lerp_(start, 1 - then / now)
        return then

    if not tolerated or not fits():
        return
    too_little, enough, share = 0.0, 1.0, 1.0
    for _ in range(_RETREAT_HALVINGS):
        share = move(share, (too_little + enough) / 2)
        too_little, enough = (too_little, share) if fits() else (share, enough)
    move(share, enough)
