"""Sequences in groups of like length. An export uses them too, so there is no torch here."""

from collections.abc import Sequence

# One more call to a model costs about as much as this share of a full call in padding.
MOST_PADDING = 0.05


def length_groups(lengths: Sequence[int], most: int, *, packed: bool = False) -> list[list[int]]:
    """Indices by length, longest first, in groups of at most `most` tokens."""
    groups: list[list[int]] = []
    width = tokens = 0
    for index in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        tokens += lengths[index]
        padding = 0 if packed or not groups else (len(groups[-1]) + 1) * width - tokens
        if not groups or tokens + padding > most or padding > MOST_PADDING * most:
            groups.append([])
            width = tokens = lengths[index]
        groups[-1].append(index)
    return groups
