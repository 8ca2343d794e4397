"""Whether a file's double quotes enclose cells or are plain text, which it does not say."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum

from l2a.data.formats.headers import QUOTED, UNQUOTED, Cells
from l2a.errors import L2AError

#: Stands in for the delimiter of a file with one column.
NO_DELIMITER = "\x1f"
ADVICE = (
    "Look for a stray double quote: a cell that contains one must be quoted, with the inner quote"
    ' doubled ("").'
)
_MOST_VALUES, _LONGEST = 20_000, 100


class _Likeness(IntEnum):
    """How much the lines of one cell look like rows that two stray quotes have joined."""

    PROSE = 0
    #: They have a row's cells, with none empty and no space after a delimiter.
    SHAPED = 1
    #: They hold words that the other columns hold elsewhere. Numbers turn up in prose too.
    LABELLED = 2


def find_quoting(
    read: Callable[[int], Iterator[Cells]], delimiter: str, name: str
) -> tuple[int, list[str]]:
    """The `csv` module's constant, and notices about the choice."""
    literal = csv.QUOTE_NONE, [f"{name}: it has a stray double quote, so all are read as text."]
    try:
        spanning = _likeliest(lambda: read(csv.QUOTE_MINIMAL), delimiter)
    except L2AError:
        if delimiter in ("\t", NO_DELIMITER):
            return csv.QUOTE_NONE, []
        if _is_table(read(csv.QUOTE_NONE), delimiter):
            return literal
        raise
    if spanning is None:
        return csv.QUOTE_MINIMAL, []
    likeness, line = spanning
    either = _is_table(read(csv.QUOTE_NONE), delimiter)
    if either and delimiter == "\t":
        return csv.QUOTE_NONE, []
    if either and likeness == _Likeness.LABELLED:
        return literal
    if likeness >= (_Likeness.SHAPED if either else _Likeness.LABELLED):
        raise L2AError(
            f"{name}, line {line}: a quoted cell of several lines looks like several rows. If it is"
            f" one cell, name the file as '{name}#{QUOTED}'. If the quotes are stray, remove them,"
            f" or write '{name}#{UNQUOTED}'."
        )
    notice = f"{name}, line {line}: double quotes join lines into one cell. If they are stray,"
    return csv.QUOTE_MINIMAL, [f"{notice} write '{name}#{UNQUOTED}'."] if either else []


def _is_table(rows: Iterable[Cells], delimiter: str) -> bool:
    """Whether rows read without quoting have as many cells each, and show no sign of quoting."""
    widths = set()
    for _, cells in rows:
        widths.add(len(cells))
        quoted = any(cell[:1] == cell[1:][-1:] == '"' for cell in cells)
        # Between tabs, a whole text in quotes is usual, but not beside half of one.
        if quoted and delimiter == "\t":
            quoted = any(cell.count('"') % 2 for cell in cells)
        if len(widths) > 1 or quoted:
            return False
    return True


def _likeliest(read: Callable[[], Iterator[Cells]], delimiter: str) -> tuple[_Likeness, int] | None:
    """Of the cells that span lines, the one that is most like rows, and its line."""
    values, spanning = defaultdict[int, set[str]](set), False
    for _, cells in read():
        for index, cell in enumerate(cells):
            if "\n" in cell or "\r" in cell:
                spanning = True
            elif len(cell) < _LONGEST and len(values[index]) < _MOST_VALUES:
                values[index].add(cell.casefold())
    found = (
        (_likeness(cells, index, delimiter, values), number)
        for number, cells in (read() if spanning else ())
        for index, cell in enumerate(cells)
        if "\n" in cell or "\r" in cell
    )
    return max(found, key=lambda pair: pair[0], default=None)


def _likeness(
    cells: list[str], index: int, delimiter: str, values: dict[int, set[str]]
) -> _Likeness:
    lines = [line for line in cells[index].splitlines() if line]
    if len(cells) < 2 or len(lines) < 2:
        return _Likeness.PROSE
    lines[0] = delimiter.join([*cells[:index], lines[0]])
    lines[-1] = delimiter.join([lines[-1], *cells[index + 1 :]])
    rows = [line.split(delimiter) for line in lines]
    # Lines between the two may lack their last cells.
    if any(len(row) < len(cells) for row in (rows[0], rows[-1])):
        return _Likeness.PROSE
    rows = [row + [""] * (len(cells) - len(row)) for row in rows]
    for column in (column for column in range(len(cells)) if column != index):
        # The text may hold delimiters, so the columns after it are counted from the end.
        others, place = (rows[1:], column) if column < index else (rows[:-1], column - len(cells))
        words = [row[place].casefold() for row in others if any(map(str.isalpha, row[place]))]
        if sum(word in values[column] for word in words) >= len(others) / 2:
            return _Likeness.LABELLED
    tight = all(cell[:1].strip() for row in rows for cell in row)
    return _Likeness.SHAPED if tight else _Likeness.PROSE
