"""Setting a network's head from labelled rows."""

import copy
from collections.abc import Iterable, Sequence

from torch import Tensor

from l2a.config import Recipe
from l2a.data.records import Row
from l2a.distillation.methods.protocol import Method
from l2a.models.network import Network
from l2a.tasks.task import Task


def start_head(network: Network, task: Task, rows: Sequence[Row]) -> None:
    """Make the head live before the first step."""
    if not task.by_word:
        task.start_head(network.head, *_embed(network, task, rows))


def fit_head(
    network: Network,
    task: Task,
    rows: Sequence[Row],
    recipe: Recipe,
    methods: Iterable[Method],
) -> None:
    """Move the head `refit_share` of the way to one fitted to the rows' current embeddings."""
    if task.by_word or not recipe.refit_share:
        return
    fitted, examples = copy.deepcopy(network.head), _embed(network, task, rows)
    for method in methods:
        examples = method.head_rows(network, *examples)
    task.fit_head(fitted, *examples, recipe.class_weights)
    for old, new in zip(network.head.parameters(), fitted.parameters(), strict=True):
        old.data.lerp_(new.data, recipe.refit_share)


def _embed(network: Network, task: Task, rows: Sequence[Row]) -> tuple[Tensor, Tensor]:
    inputs = network.head_inputs(network.infer([row.text for row in rows]).embeddings)
    return inputs, task.targets([row.label for row in rows]).to(inputs)
