"""CSV and TSV as people save them, with every cell kept as text."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import Any

from l2a.data.records import TEXT_NAMES, folded
from l2a.errors import L2AError, listing

Line = tuple[int, list[str]]

# Spreadsheets run a cell that starts like this. A leading apostrophe makes it text.
_FORMULA = re.compile(r"'*[=+\-@\t\r](?!\d+(\.\d+)?\Z)")
_SEPARATOR_HINT = re.compile(r"\Asep=.(?=[\r\n])")
_NO_DELIMITER = "\x1f"


def guard_cell(cell: str) -> str:
    """Keep a spreadsheet from running `cell`. `parse_delimited` undoes this."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def parse_delimited(content: str, name: str, usual: str) -> list[dict[str, Any]]:
    """Parse rows under a header. `usual` is the delimiter that the file's extension suggests."""
    content = _SEPARATOR_HINT.sub("", content)
    delimiter = _find_delimiter(content, usual)
    lines = _split(content, name, delimiter)
    filled = [index for index, (_, cells) in enumerate(lines) if _filled(cells)]
    if not filled:
        return []
    # A title above the header fills the first cell alone.
    start = next((i for i in filled[:10] if _filled(lines[i][1][1:])), filled[0])
    header = _header(lines[start][1], name)
    records = []
    # Rows of empty cells stay, so that outputs line up with the user's rows.
    for number, cells in lines[start + 1 : filled[-1] + 1]:
        if _filled(cells[len(header) :]):
            raise L2AError(
                f"{name}, line {number}: found {len(cells)} cells under a header of {len(header)}."
                f" Put double quotes around a text that contains {delimiter!r}."
            )
        # Files that were joined repeat their header.
        if cells != lines[start][1] or len(cells) == 1:
            values = [c[1:] if c[:1] == "'" and _FORMULA.match(c) else c for c in cells]
            records.append(dict(zip(header, values + [""] * len(header), strict=False)))
    return records


def _find_delimiter(content: str, usual: str) -> str:
    """The delimiter that splits the first lines most evenly, if the file has several columns."""
    scores = {d: _evenness(content[:100_000], d) for d in (usual, "\t", ";", ",", "|")}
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


def _split(content: str, name: str, delimiter: str) -> list[Line]:
    if delimiter not in ("\t", _NO_DELIMITER):
        return _read(content, name, delimiter, csv.QUOTE_MINIMAL)
    # Tab-separated files come with quoted cells or with quotes as plain text, and do not say which.
    literal = _read(content, name, delimiter, csv.QUOTE_NONE)
    try:
        quoted = _read(content, name, delimiter, csv.QUOTE_MINIMAL)
    except L2AError:
        return literal
    even = delimiter == "\t" and len({len(cells) for _, cells in literal}) == 1
    return literal if even and len(quoted) != len(literal) else quoted


def _read(content: str, name: str, delimiter: str, quoting: Any) -> list[Line]:
    stream = io.StringIO(content, newline="")
    # Only a typed ", " calls for skipping spaces, which elsewhere belong to the text.
    spaced = (
        delimiter in ",;"
        and f"{delimiter} " in re.split(r"[\r\n]", content.lstrip(), maxsplit=1)[0]
    )
    reader = csv.reader(
        stream, delimiter=delimiter, quoting=quoting, skipinitialspace=spaced, strict=True
    )
    lines, number = [], 1
    try:
        for cells in reader:
            if len(cells) > 1 or cells == [""] or _filled(cells):
                lines.append((number, cells))
            number = reader.line_num + 1
    except csv.Error as error:
        raise L2AError(
            f"{name}, line {number}: {error}. Look for a stray double quote: a cell that"
            ' contains one must be quoted, with the inner quote doubled ("").'
        ) from None
    return lines


def _header(cells: list[str], name: str) -> list[str]:
    names = [cell.strip() for cell in cells]
    while not names[-1]:
        names.pop()
    names = [column or f"column {number}" for number, column in enumerate(names, start=1)]
    if repeated := [column for column, count in Counter(names).items() if count > 1]:
        raise L2AError(f"{name} has more than one column named {listing(repeated)}. Rename one.")
    return names


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
