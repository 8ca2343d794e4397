"""Rows of cells as records: finding the header under any title, or that there is none."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, zip_longest

from l2a.data.records import Line, Record, folded, is_usual_name
from l2a.data.tables import Repeatable, Scan
from l2a.errors import L2AError, listing

#: A row's number in its file, and its cells.
Cells = tuple[int, list[str]]
NO_HEADER = "no-header"
_TITLE_ROWS, _SAMPLE = 10, 1000


def scan_cells(
    read: Callable[[], Iterator[Cells]], name: str, *, headed: bool, hint: str = ""
) -> Scan:
    """`hint` follows the message about a row with too many cells."""
    if not (opening := list(islice((row for row in read() if filled(row[1])), _SAMPLE))):
        return Scan(name, [])
    position = _first_of_table([cells for _, cells in opening])
    (start, first), below = opening[position], [cells for _, cells in opening[position + 1 :]]
    if headed and not _is_data(first, below):
        header, notices = _header(first, name), []
    else:
        header, start, first = _names_for([first, *below]), start - 1, []
        notices = [f"{name}: it has no header, so its columns are called {listing(header)}."]
    if position:
        notices.append(f"{name}: rows skipped as a title: {position}.")

    def records() -> Iterator[Record]:
        blanks = 0
        for number, cells in read():
            # Files that were joined repeat their header, and one from a chat ends in a fence.
            if number <= start or (cells == first and len(cells) > 1) or cells == ["```"]:
                continue
            if not filled(cells):
                blanks += 1
                continue
            if filled(cells[len(header) :]):
                raise L2AError(
                    f"{name}, line {number}: found {len(cells)} cells under a header of"
                    f" {len(header)}.{hint}"
                )
            # Empty rows stay unless they end the file, so that outputs line up with the rows.
            yield from (dict.fromkeys(header, "") for _ in range(blanks))
            blanks = 0
            yield Line(dict(zip(header, cells + [""] * len(header), strict=False)), number)

    return Scan(name, Repeatable(records), tuple(notices))


def filled(cells: Sequence[str]) -> bool:
    return any(map(str.strip, cells))


def _first_of_table(rows: list[list[str]]) -> int:
    """A title fills one cell. One of several cells stands above a row that is plainly a header."""
    counts = [sum(map(bool, map(str.strip, cells))) for cells in rows[:_TITLE_ROWS]]
    wide = [index for index in range(len(counts)) if filled(rows[index][1:])]
    for index in wide:
        names = sum(map(is_usual_name, rows[index]))
        narrower = all(count < counts[index] for count in counts[:index])
        if names > (0 if narrower else 1) and not _is_data(rows[index], rows[index + 1 :]):
            return index
    return wide[0] if wide else 0


def _is_data(first: list[str], below: list[list[str]]) -> bool:
    """A label comes again further down its column, and a column's name does not."""
    # pandas numbers the columns that have no names.
    if len(first) < 2 or [cell for cell in first if cell] == [*map(str, range(len(first)))]:
        return False
    others = [cells for cells in below if cells != first]
    again = [
        bool(key) and any(folded(cells[index]) == key for cells in others if len(cells) > index)
        for index, key in enumerate(map(folded, first))
    ]
    named = (is_usual_name(cell) and not seen for cell, seen in zip(first, again, strict=True))
    # A column may share its name with a label, as `Spam` does, so a text must show too.
    worded = any(len(cell.split()) > 2 or (len(cell) > 8 and not cell.isascii()) for cell in first)
    return any(again) and worded and not any(named)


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
