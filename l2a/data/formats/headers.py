"""Rows of cells as records: finding the header under any title, or that there is none."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from l2a.data.records import ALL_LABEL_NAMES, ALL_TEXT_NAMES, Line, Record, folded, is_usual_name
from l2a.data.tables import Repeatable, Scan
from l2a.errors import L2AError, listing

#: A row's number in its file, and its cells.
Cells = tuple[int, list[str]]
NO_HEADER, QUOTED, UNQUOTED = "no-header", "quoted", "unquoted"
TITLE_ROWS = 10
_SAMPLE_CHARACTERS = 300_000


@dataclass(frozen=True)
class Hints:
    """What the user has said about a table."""

    #: The folded names of the columns that were asked for.
    names: frozenset[str] = frozenset()
    #: The words after the `#` of its name.
    options: frozenset[str] = frozenset()

    def plainly_header(self, cells: Sequence[str]) -> bool:
        """Whether the row has the names asked for, or usual ones for both a text and a label."""
        keys = {folded(cell) for cell in cells if len(cell) < 200}
        asked = self.names and self.names <= keys
        return bool(asked or (keys & ALL_TEXT_NAMES and keys & ALL_LABEL_NAMES))


def scan_cells(
    read: Callable[[], Iterator[Cells]], name: str, hints: Hints, too_wide: str | None
) -> Scan:
    """Cells beyond the header are refused with the advice `too_wide`, or without it, left out."""
    if not (opening := list(_opening(read()))):
        return Scan(name, [])
    rows = [cells for _, cells in opening]
    if (position := None if NO_HEADER in hints.options else _find_header(rows, hints)) is None:
        header, start, first = _names_for(rows), 0, list[str]()
        notices = [f"{name}: it has no header, so its columns are called {listing(header)}."]
    else:
        (start, first), title = opening[position], [" ".join(r).strip() for r in rows[:position]]
        header = _header(first, name)
        notices = [f"{name}: skipped as a title: {listing(title, 3)}."] if title else []
    again = [*map(folded, first)] if len(first) > 1 else None

    def repeats_header(cells: list[str]) -> bool:
        alike = again is not None and len(cells) == len(again) and len(cells[-1]) == len(first[-1])
        return alike and [folded(cell.lstrip("\ufeff")) for cell in cells] == again

    def records() -> Iterator[Record]:
        blanks = 0
        for number, cells in read():
            # Files that were joined repeat their header, and one from a chat has fences.
            if (
                number <= start
                or repeats_header(cells)
                or (len(cells) == 1 and _is_fence(cells[0]))
            ):
                continue
            if not filled(cells):
                blanks += 1
                continue
            if too_wide and filled(cells[len(header) :]):
                raise L2AError(
                    f"{name}, line {number}: found {len(cells)} cells under a header of"
                    f" {len(header)}. {too_wide}"
                )
            # Empty rows stay unless they end the file, so that outputs line up with the rows.
            yield from (dict.fromkeys(header, "") for _ in range(blanks))
            blanks = 0
            yield Line(dict(zip(header, cells + [""] * len(header), strict=False)), number)

    return Scan(name, Repeatable(records), tuple(notices))


def filled(cells: Sequence[str]) -> bool:
    return any(map(str.strip, cells))


def _opening(rows: Iterator[Cells]) -> Iterator[Cells]:
    size = 0
    for count, row in enumerate(row for row in rows if filled(row[1])):
        size += sum(map(len, row[1]))
        if size > _SAMPLE_CHARACTERS and count > TITLE_ROWS:
            return
        yield row


def _is_fence(line: str) -> bool:
    return line in ("```", "```csv", "```tsv")


def _find_header(rows: list[list[str]], hints: Hints) -> int | None:
    top = rows[:TITLE_ROWS]
    for index, cells in enumerate(top):
        asked = hints.names and not index
        if hints.plainly_header(cells) and (asked or not _is_data(cells, rows[index + 1 :])):
            return index
    used = [[column for column, cell in enumerate(cells) if cell.strip()] for cells in top]
    if not (wide := [index for index, columns in enumerate(used) if len(columns) > 1]):
        return next((index for index, cells in enumerate(top) if "text" in map(folded, cells)), 0)
    for index in wide:
        # A title has fewer cells than the header below it.
        narrower = all(len(columns) < len(used[index]) for columns in used[:index])
        if narrower and any(map(is_usual_name, top[index])):
            break
    else:
        # A header may leave all but its last column unnamed, as pandas does for its index.
        index = next(i for i, columns in enumerate(used) if columns[-1] >= used[wide[0]][-1])
    return None if _is_data(top[index], rows[index + 1 :]) else index


def _is_data(first: list[str], below: list[list[str]]) -> bool:
    """A label comes again further down its column, and a column's name does not."""
    # A column may share its name with a label, as `Spam` does, so a text must show too.
    if not any(len(cell.split()) > 2 or (len(cell) > 8 and not cell.isascii()) for cell in first):
        return False
    others = [cells for cells in below if cells != first]
    again = [
        bool(key) and any(folded(cells[index]) == key for cells in others if len(cells) > index)
        for index, key in enumerate(map(folded, first))
    ]
    named = (is_usual_name(cell) and not seen for cell, seen in zip(first, again, strict=True))
    return any(again) and not any(named)


def _names_for(rows: list[list[str]]) -> list[str]:
    """Of two columns, the one with fewer and shorter values holds the labels."""
    columns = list(zip_longest(*rows, fillvalue=""))
    while not filled(columns[-1]):
        columns.pop()
    if len(columns) == 1:
        return ["text"]
    if len(columns) == 2:
        label, text = sorted(columns, key=lambda cells: sum(map(len, cells)))
        if len(set(label)) < len(set(text)):
            return ["text" if column is text else "label" for column in columns]
    return [f"column {number}" for number in range(1, len(columns) + 1)]


def _header(cells: list[str], name: str) -> list[str]:
    names = [cell.strip() for cell in cells]
    while not names[-1]:
        names.pop()
    names = [column or f"column {number}" for number, column in enumerate(names, start=1)]
    if repeated := [column for column, count in Counter(names).items() if count > 1]:
        raise L2AError(f"{name} has more than one column named {listing(repeated)}. Rename one.")
    return names
