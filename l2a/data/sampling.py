"""Drawing labelled rows for a training step."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from l2a.data.records import Row

_SKEW = 3
# With more, a batch of rows as they come would hold few like pairs.
_FEW_CLASSES = 16


def by_label(rows: Sequence[Row]) -> dict[str | None, list[Row]]:
    """The rows of each class, in their order. Those without one are under None."""
    classes: dict[str | None, list[Row]] = defaultdict(list)
    for row in rows:
        classes[row.group].append(row)
    return dict(classes)


def sampling_for(rows: Sequence[Row], sampling: str) -> str:
    """Settle `auto`. Drawing a rare class's few rows again and again only has them memorised."""
    if sampling != "auto":
        return sampling
    sizes = [len(alike) for alike in by_label(rows).values()]
    return "natural" if len(sizes) <= _FEW_CLASSES and max(sizes) >= _SKEW * min(sizes) else "over"


class RowSampler:
    """Draws classes evenly and several rows of each, so that a batch holds like pairs.

    `under` first cuts each class to the size of the smallest. `natural` ignores the classes.
    """

    def __init__(self, rows: Sequence[Row], sampling: str = "over") -> None:
        self._classes = [list(rows)] if sampling == "natural" else list(by_label(rows).values())
        if sampling == "under":
            least, rng = min(map(len, self._classes)), np.random.default_rng(0)
            self._classes = [at_most(alike, least, rng) for alike in self._classes]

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


def shuffled[T](items: Sequence[T], rng: np.random.Generator) -> list[T]:
    return [items[index] for index in rng.permutation(len(items)).tolist()]


def at_most(rows: Sequence[Row], count: int, rng: np.random.Generator) -> list[Row]:
    """All the rows, or a random `count` of them."""
    if len(rows) <= count:
        return list(rows)
    return [rows[index] for index in rng.choice(len(rows), count, replace=False).tolist()]
