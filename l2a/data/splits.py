"""Setting rows aside by class, without letting copies of a text land on both sides."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from l2a.data.records import Row, folded


def set_aside(
    rows: Sequence[Row], share: float, most: int, rng: np.random.Generator
) -> tuple[list[Row], list[Row]]:
    """Split into the rest and a stratified part of about `share`, with at most `most` texts.

    Every class keeps at least one row in the rest.
    """
    labels_of: dict[str, set[str]] = defaultdict(set)
    class_of = {}
    for row in rows:
        labels_of[key := folded(row.text)].add(row.label or "")
        class_of[key] = row.group
    by_label: dict[str | None, list[str]] = defaultdict(list)
    for text, labels in labels_of.items():
        # A text with conflicting labels can judge nothing.
        if len(labels) == 1:
            by_label[class_of[text]].append(text)
    # A text's rank within its shuffled class, from 0 to 1: the lowest ranks are a stratified part.
    ranked = [
        ((position + rng.random()) / len(texts), texts[index])
        for texts in by_label.values()
        for position, index in enumerate(rng.permutation(len(texts))[:-1])
    ]
    count = min(most, max(1, round(share * len(labels_of))))
    aside = {text for _, text in sorted(ranked)[:count]}
    return without(rows, aside), [row for row in rows if folded(row.text) in aside]


def text_keys(rows: Sequence[Row]) -> set[str]:
    """The rows' texts, as they are compared for duplicates."""
    return {folded(row.text) for row in rows}


def count_conflicts(rows: Sequence[Row]) -> int:
    """How many texts have more than one label."""
    distinct = {(folded(row.text), row.label) for row in rows if row.label}
    return sum(count > 1 for count in Counter(text for text, _ in distinct).values())


def without(rows: Sequence[Row], keys: set[str]) -> list[Row]:
    """The rows whose text is not among `keys`."""
    return [row for row in rows if folded(row.text) not in keys]
