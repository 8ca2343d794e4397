"""CSV and TSV as people save them, with every cell kept as text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

from l2a.data.records import TEXT_NAMES, Line, folded
from l2a.errors import L2AError, listing

Cells = tuple[int, list[str]]

# Spreadsheets run a cell that starts like this. A leading apostrophe makes it text.
_FORMULA = re.compile(r"'*[=+\-@\t\r](?!\d+(\.\d+)?\Z)")
_SEPARATOR_HINT = re.compile(r"\Asep=.(?=[\r\n])")
_NO_DELIMITER = "\x1f"
_SAMPLE = 100_000


def guard_cell(cell: str) -> str:
    """Keep a spreadsheet from running `cell`. `parse_delimited` undoes this."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def parse_delimited(
    lines: Iterable[str], name: str, usual: str
) -> Callable[[], Iterator[dict[str, Any]]]:
    """Find how the lines are written, and return what starts a pass over the rows under the header.

    `usual` is the delimiter that the file's extension suggests.
    """
    sample = "".join(islice(chain.from_iterable(_unhinted(lines)), _SAMPLE))
    delimiter = _find_delimiter(sample, usual)
    # Only a typed ", " calls for skipping spaces, which elsewhere belong to the text.
    first = re.split(r"[\r\n]", sample.lstrip(), maxsplit=1)[0]
    spaced = delimiter in ",;" and f"{delimiter} " in first
    read = partial(_read, lines, name, delimiter, spaced)
    return partial(_records, partial(read, _find_quoting(read, delimiter)), name, delimiter)


def _records(
    read: Callable[[], Iterator[Cells]], name: str, delimiter: str
) -> Iterator[dict[str, Any]]:
    if not (opening := list(islice((line for line in read() if _filled(line[1])), 10))):
        return
    # A title above the header fills the first cell alone.
    start, names = next((line for line in opening if _filled(line[1][1:])), opening[0])
    header, blanks = _header(names, name), 0
    for number, cells in read():
        # Files that were joined repeat their header.
        if number <= start or (cells == names and len(cells) > 1):
            continue
        if not _filled(cells):
            blanks += 1
            continue
        if _filled(cells[len(header) :]):
            raise L2AError(
                f"{name}, line {number}: found {len(cells)} cells under a header of {len(header)}."
                f" Put double quotes around a text that contains {delimiter!r}."
            )
        # Rows of empty cells stay unless they end the file, so that outputs line up with the rows.
        yield from (dict.fromkeys(header, "") for _ in range(blanks))
        blanks, values = 0, [c[1:] if c[:1] == "'" and _FORMULA.match(c) else c for c in cells]
        yield Line(dict(zip(header, values + [""] * len(header), strict=False)), number)


def _unhinted(lines: Iterable[str]) -> Iterator[str]:
    rest = iter(lines)
    return chain([_SEPARATOR_HINT.sub("", next(rest, ""))], rest)


def _find_delimiter(sample: str, usual: str) -> str:
    """The delimiter that splits the first lines most evenly, if the file has several columns."""
    scores = {d: _evenness(sample, d) for d in (usual, "\t", ";", ",", "|")}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else _NO_DELIMITER


def _evenness(sample: str, delimiter: str) -> float:
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter)
    rows = list(islice(filter(_filled, reader), 50))
    split = [cells for cells in rows if len(cells) > 1]
    if not split:
        return 0
    share = sum(len(cells) == len(split[0]) for cells in split) / len(rows)
    if len(rows[0]) > 1:
        return share
    # The first line is a title, or else the header of a single column whose texts hold delimiters.
    names_follow = all(len(cell.split()) <= 2 for cell in split[0])
    return share if share > 0.5 and names_follow and folded(rows[0][0]) not in TEXT_NAMES else 0


def _find_quoting(read: Callable[[int], Iterator[Cells]], delimiter: str) -> int:
    if delimiter not in ("\t", _NO_DELIMITER):
        return csv.QUOTE_MINIMAL
    # Tab-separated files come with quoted cells or with quotes as plain text, and do not say which.
    widths = Counter(len(cells) for _, cells in read(csv.QUOTE_NONE))
    try:
        quoted = sum(1 for _ in read(csv.QUOTE_MINIMAL))
    except L2AError:
        return csv.QUOTE_NONE
    even = delimiter == "\t" and len(widths) == 1
    return csv.QUOTE_NONE if even and quoted != widths.total() else csv.QUOTE_MINIMAL


def _read(
    lines: Iterable[str], name: str, delimiter: str, spaced: bool, quoting: Any
) -> Iterator[Cells]:
    reader = csv.reader(
        _unhinted(lines), delimiter=delimiter, quoting=quoting, skipinitialspace=spaced, strict=True
    )
    number = 1
    try:
        for cells in reader:
            if len(cells) > 1 or cells == [""] or _filled(cells):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise L2AError(
            f"{name}, line {number}: {error}. Look for a stray double quote: a cell that"
            ' contains one must be quoted, with the inner quote doubled ("").'
        ) from None


def _header(cells: list[str], name: str) -> list[str]:
    names = [cell.strip() for cell in cells]
    while not names[-1]:
        names.pop()
    names = [column or f"column {number}" for number, column in enumerate(names, start=1)]
    if repeated := [column for column, count in Counter(names).items() if count > 1]:
        raise L2AError(f"{name} has more than one column named {listing(repeated)}. Rename one.")
    return names


def _filled(cells: list[str]) -> bool:
    return any(map(str.strip, cells))
