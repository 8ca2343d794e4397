"""Telling a cell of several lines from rows that two stray quotes have joined."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from l2a.data.formats.headers import Cells

_MOST_VALUES, _LONGEST = 20_000, 100


def find_merged(read: Callable[[], Iterator[Cells]], delimiter: str) -> tuple[int, int | None]:
    """How many rows span several lines, and the number of the first that is really several."""
    values, spanning = defaultdict[int, set[str]](set), 0
    for _, cells in read():
        for index, cell in enumerate(cells):
            if "\n" in cell or "\r" in cell:
                spanning += 1
            elif 0 < len(cell) < _LONGEST and len(values[index]) < _MOST_VALUES:
                values[index].add(cell)
    for number, cells in read() if spanning else ():
        if any(_holds_rows(cells, index, delimiter, values) for index in range(len(cells))):
            return spanning, number
    return spanning, None


def _holds_rows(cells: list[str], index: int, delimiter: str, values: dict[int, set[str]]) -> bool:
    """Whether a cell's lines are as wide as rows, and hold what other columns hold elsewhere."""
    if len(cells) < 2 or len(lines := cells[index].splitlines()) < 2:
        return False
    lines[0] = delimiter * index + lines[0]
    lines[-1] += delimiter * (len(cells) - 1 - index)
    rows = [line.split(delimiter) for line in lines]
    if any(len(row) < len(cells) for row in (rows[0], rows[-1])):
        return False
    for column in (column for column in range(len(cells)) if column != index):
        # The text may hold delimiters, so the columns after it are counted from the end.
        others, place = (rows[1:], column) if column < index else (rows[:-1], column - len(cells))
        found = [row[place] for row in others if len(row) >= len(cells)]
        near = _neighbours(cells[column], len(rows))
        if sum(value in values[column] or value in near for value in found) >= len(others) / 2:
            return True
    return False


def _neighbours(cell: str, count: int) -> set[str]:
    """The numbers of the rows around, if this is a row's number."""
    steps = range(1 - count, count) if cell.isdecimal() and len(cell) < 18 else ()
    return {str(int(cell) + step).zfill(len(cell)) for step in steps}
