"""Users' texts at a length fit for a page, and with their edits marked."""

from difflib import SequenceMatcher

from l2a.data.records import readable
from l2a.data.words import word_bounds

_MOST_CHARACTERS = 400
# With less in common, marks would cover a new text and show nothing.
_LEAST_ALIKE = 0.2


def shortened(text: str) -> str:
    text = readable(text)
    return text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "…"


def edits(parent: str, text: str) -> list[tuple[str, str]]:
    """The text in pieces that are `kept` or `added`, among those `removed` from its parent."""
    old, new = _words(shortened(parent)), _words(shortened(text))
    matcher = SequenceMatcher(a=[*map(str.strip, old)], b=[*map(str.strip, new)], autojunk=False)
    if matcher.ratio() < _LEAST_ALIKE and min(len(old), len(new)) > 3:
        return [("added", "".join(new))]
    pieces = []
    for change, start, stop, first, last in matcher.get_opcodes():
        if change != "equal":
            pieces.append(("removed", "".join(old[start:stop])))
        pieces.append(("kept" if change == "equal" else "added", "".join(new[first:last])))
    return [piece for piece in pieces if piece[1]]


def _words(text: str) -> list[str]:
    """Each with the space after it, so that they join to the text again."""
    starts = [0, *(start for start, _ in word_bounds(text)[1:])]
    return [text[start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=True)]
