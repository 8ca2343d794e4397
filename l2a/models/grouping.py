"""Sequences in groups of like length. An export uses them too, so there is no torch here."""

from collections.abc import Callable, Iterable, Iterator, Sequence

# One more call to a model costs about as much as this share of a full call in padding.
MOST_PADDING = 0.05
_TEXTS_AT_ONCE = 4096
# A tagger's logits are padded to the longest text, so a long one gets few others beside it.
_PADDED_CHARACTERS = 1 << 21


def chunks[T](items: Iterable[T], length: Callable[[T], int]) -> Iterator[list[T]]:
    """Texts in their order, as many at a time as fit in memory."""
    chunk, longest = list[T](), 0
    for item in items:
        longest = max(longest, own := length(item))
        if chunk and (len(chunk) + 1) * longest > _PADDED_CHARACTERS:
            yield chunk
            chunk, longest = [], own
        chunk.append(item)
        if len(chunk) == _TEXTS_AT_ONCE:
            yield chunk
            chunk, longest = [], 0
    if chunk:
        yield chunk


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
