"""Distribution calibration (Yang et al., 2021): few rows borrow the spread of large classes.

The paper's square-root transform is left out, since embeddings have negative values.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from l2a.config import Recipe
from l2a.data.sampling import at_most
from l2a.distillation.methods.protocol import Method, Setup
from l2a.errors import L2AError
from l2a.models.network import Network
from l2a.randomness import generator_for
from l2a.settings.methods import CalibrationSettings

_MOST_SOURCE_ROWS, _LEAST_A_CLASS = 2000, 8


class Calibration(Method):
    """Acts only when the head is fitted."""

    def __init__(self, setup: Setup, network: Network, recipe: Recipe) -> None:
        super().__init__(setup, network, recipe)
        self._settings, classes = setup.config.calibration, defaultdict(list)
        for row in setup.source:
            classes[row.label or row.foreign_label].append(row)
        large = [rows for label, rows in classes.items() if label and len(rows) > 1]
        if len(large) < self._settings.neighbours:
            raise L2AError(
                f"The method calibration needs {self._settings.neighbours} classes with several"
                f" labelled rows each in --source, and found {len(large)}."
            )
        most, rng = max(_LEAST_A_CLASS, _MOST_SOURCE_ROWS // len(large)), self._rng()
        self._base = [[row.text for row in at_most(rows, most, rng)] for rows in large]

    def head_rows(
        self, network: Network, embeddings: Tensor, targets: Tensor
    ) -> tuple[Tensor, Tensor]:
        embedded = network.infer([text for texts in self._base for text in texts]).embeddings
        base, rng = embedded.split([len(texts) for texts in self._base]), self._rng()
        counts = (self._settings.samples / (targets @ targets.sum(dim=0))).ceil().long()
        pairs = zip(embeddings, counts.tolist(), strict=True)
        drawn = [draw_around(vector, base, count, self._settings, rng) for vector, count in pairs]
        return torch.cat([embeddings, *drawn]), torch.cat(
            [targets, targets.repeat_interleave(counts, 0)]
        )

    def _rng(self) -> np.random.Generator:
        return generator_for(self.setup.config.seed, "calibration")


def draw_around(
    vector: Tensor,
    base: Sequence[Tensor],
    count: int,
    settings: CalibrationSettings,
    rng: np.random.Generator,
) -> Tensor:
    """Draw from the Gaussian that the vector and its nearest base classes make."""

    def noise(columns: int) -> Tensor:
        return torch.from_numpy(rng.standard_normal((count, columns))).to(vector)

    means = torch.stack([rows.mean(dim=0) for rows in base])
    nearest = (means - vector).norm(dim=1).topk(settings.neighbours, largest=False).indices.tolist()
    # This matrix times itself is the mean covariance, which then need not be formed and factored.
    root = torch.cat(
        [(base[i] - means[i]) / math.sqrt(len(nearest) * (len(base[i]) - 1)) for i in nearest]
    )
    added = (settings.alpha * root.square().sum(dim=0).mean()).sqrt()
    centre = (means[nearest].sum(dim=0) + vector) / (len(nearest) + 1)
    return centre + noise(len(root)) @ root + added * noise(len(vector))
