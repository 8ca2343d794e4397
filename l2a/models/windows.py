"""Where each word lies among the tokens of overlapping windows. An export uses it, so no torch."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from l2a.data.words import word_bounds


class Windows(NamedTuple):
    #: Each text's first window, in the order of the texts, and then all further ones.
    sequences: list[list[int]]
    #: Texts by words: the window in which each word is read, or -1 after a text's last word.
    owners: NDArray[np.int64]
    #: The same for the position of its token in that window.
    positions: NDArray[np.int64]

    def word_indices(self, starts: NDArray[np.int64], padding: int) -> NDArray[np.int64]:
        """Each word's index in one row of all tokens, in which the windows have these starts."""
        return np.where(self.owners < 0, padding, starts[self.owners] + self.positions)


def cut_windows(texts: Sequence[str], encodings: Sequence[Any], most: int) -> Windows:
    """Windows of at most `most` tokens that overlap by half. A word takes its most central one."""
    words = [word_bounds(text) for text in texts]
    shape = len(texts), max(map(len, words))
    owners, positions = np.full(shape, -1), np.zeros(shape, np.int64)
    sequences = [encoding.ids for encoding in encodings]
    for index, (bounds, encoding) in enumerate(zip(words, encodings, strict=True)):
        ids, own = sequences[index], encoding.sequence_ids
        count = own.count(0)
        lead = own.index(0) if count else 0
        tokens = _first_tokens(bounds, encoding.offsets[lead : lead + count])
        owner = np.full(len(bounds), index)
        if len(ids) > most:
            room = most - (len(ids) - count)
            starts = np.array([*range(0, count - room, room // 2), count - room])
            first, *further = (
                ids[:lead] + ids[lead + start : lead + start + room] + ids[lead + count :]
                for start in starts
            )
            nearest = np.searchsorted((starts[:-1] + starts[1:] + room) / 2, tokens, "right")
            owner = np.where(nearest, len(sequences) + nearest - 1, index)
            tokens -= starts[nearest]
            sequences[index] = first
            sequences += further
        owners[index, : len(bounds)], positions[index, : len(bounds)] = owner, lead + tokens
    return Windows(sequences, owners, positions)


def _first_tokens(words: Sequence[tuple[int, int]], offsets: Sequence[tuple[int, int]]) -> Any:
    """A word that the tokenizer drops is read at the next token, so that no tag shifts."""
    ends = np.array([end for _, end in offsets] or [0])
    first = np.searchsorted(ends, [start for start, _ in words], "right").clip(max=len(ends) - 1)
    # Where a character has several tokens, the first may be only the mark of a space.
    return np.searchsorted(ends, ends[first], "right") - 1
