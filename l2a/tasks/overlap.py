"""F1 and confusions where each row has a set of things to find: labels, or entities."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence, Set
from statistics import fmean
from typing import Any

import numpy as np

#: Each thing starts with its name.
Found = Sequence[Set[tuple[Hashable, ...]]]
#: The names in order, and how often each right one (first) was given as each (second).
Confusions = tuple[list[str], Counter[tuple[str, str]]]
_NOTHING = "(nothing)"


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


def confusions(predicted: Found, wanted: Found) -> Confusions:
    """A missed thing was taken for a wrongly given one if they are the only two at their place."""
    counts = Counter[tuple[str, str]]()
    for ours, theirs in zip(predicted, wanted, strict=True):
        counts.update((str(thing[0]), str(thing[0])) for thing in ours & theirs)
        for place in sorted({thing[1:] for thing in ours ^ theirs}):
            missed, given = (
                sorted(str(thing[0]) for thing in things if thing[1:] == place)
                for things in (theirs - ours, ours - theirs)
            )
            if len(missed) == len(given) == 1:
                counts[missed[0], given[0]] += 1
            else:
                counts.update([(n, _NOTHING) for n in missed] + [(_NOTHING, n) for n in given])
    names = {name for pair in counts for name in pair}
    return sorted(names, key=lambda name: (name == _NOTHING, name.casefold(), name)), counts


def f1_scorer(predicted: Found, wanted: Found) -> Callable[[Any], float]:
    pairs = zip(predicted, wanted, strict=True)
    right, named = np.array([(len(a & b), len(a) + len(b)) for a, b in pairs]).T
    return lambda rows: float(2 * right[rows].sum() / max(1, named[rows].sum()))
