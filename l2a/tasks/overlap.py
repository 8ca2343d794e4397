"""F1 where each row has a set of things to find: labels, or entities."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence, Set
from statistics import fmean
from typing import Any

import numpy as np

#: Each thing starts with its name.
Found = Sequence[Set[tuple[Hashable, ...]]]


def overlap_scores(predicted: Found, wanted: Found) -> dict[str, float]:
    """Micro `f1`, `precision` and `recall`, and `macro_f1` over the names on either side."""
    both = [ours & theirs for ours, theirs in zip(predicted, wanted, strict=True)]
    right, given, asked = (
        Counter(thing[0] for row in rows for thing in row) for rows in (both, predicted, wanted)
    )
    named = given + asked
    return {
        "f1": 2 * right.total() / max(1, named.total()),
        "precision": right.total() / max(1, given.total()),
        "recall": right.total() / max(1, asked.total()),
        "macro_f1": fmean([2 * right[name] / count for name, count in named.items()] or [0]),
    }


def f1_scorer(predicted: Found, wanted: Found) -> Callable[[Any], float]:
    pairs = zip(predicted, wanted, strict=True)
    right, named = np.array([(len(a & b), len(a) + len(b)) for a, b in pairs]).T
    return lambda rows: float(2 * right[rows].sum() / max(1, named[rows].sum()))
