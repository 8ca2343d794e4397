"""Drawing labelled rows for a training step."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from l2a.data.records import Row


class RowSampler:
    """Draws classes evenly and several rows of each, so that a batch holds like pairs."""

    def __init__(self, rows: Sequence[Row]) -> None:
        by_label: dict[str | None, list[Row]] = defaultdict(list)
        for row in rows:
            by_label[row.label].append(row)
        self._classes = list(by_label.values())

    def draw(self, count: int, rng: np.random.Generator) -> list[Row]:
        """Exactly `count` rows. A class repeats its rows only if it has too few."""
        per_class = 4 if count > 16 else 2
        chosen = rng.permutation(len(self._classes))[: max(2, count // per_class)]
        drawn = []
        for position, index in enumerate(chosen):
            rows, share = self._classes[index], len(range(position, count, len(chosen)))
            picks = rng.choice(len(rows), min(share, len(rows)), replace=False)
            drawn += [rows[pick] for pick in np.resize(picks, share)]
        return drawn


def at_most(rows: Sequence[Row], count: int, rng: np.random.Generator) -> list[Row]:
    """All the rows, or a random `count` of them."""
    if len(rows) <= count:
        return list(rows)
    return [rows[index] for index in rng.choice(len(rows), count, replace=False)]
