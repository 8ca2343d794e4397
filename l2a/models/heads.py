"""Setting a network's head from labelled rows."""

import copy
from collections.abc import Sequence

from torch import Tensor

from l2a.data.records import Row
from l2a.models.network import Network
from l2a.tasks.protocol import Task


def start_head(network: Network, task: Task, rows: Sequence[Row]) -> None:
    """Make the head live before the first step."""
    task.start_head(network.head, *_embed(network, task, rows))


def fit_head(network: Network, task: Task, rows: Sequence[Row], share: float = 1.0) -> None:
    """Move the head this share of the way to one fitted to the rows' current embeddings."""
    fitted = copy.deepcopy(network.head)
    task.fit_head(fitted, *_embed(network, task, rows))
    for old, new in zip(network.head.parameters(), fitted.parameters(), strict=True):
        old.data.lerp_(new.data, share)


def _embed(network: Network, task: Task, rows: Sequence[Row]) -> tuple[Tensor, Tensor]:
    embeddings = network.infer([row.text for row in rows]).embeddings
    return embeddings, task.targets([row.label for row in rows]).to(embeddings)
