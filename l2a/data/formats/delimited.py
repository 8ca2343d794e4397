"""CSV and TSV as people save them, with every cell kept as text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

from l2a.data.formats.headers import (
    NO_HEADER,
    QUOTED,
    TITLE_ROWS,
    UNQUOTED,
    Cells,
    Hints,
    filled,
    scan_cells,
)
from l2a.data.formats.quotes import ADVICE, NO_DELIMITER, find_quoting
from l2a.data.records import TEXT_NAMES, folded
from l2a.data.rows import MAX_CHARACTERS
from l2a.data.tables import Scan
from l2a.errors import L2AError

# Spreadsheets run a cell that starts like this, unless an apostrophe goes first. One that expects
# semicolons also starts a cell after each of those, and after a line break.
_FORMULA = r"'*(?:=|[+\-@\t\r](?!\d+(?:\.\d+)?\Z))"
_INNER_FORMULA = r"'*(?:=|[+\-@][\w.]+[(|])"
_TO_GUARD = re.compile(rf"\A(?={_FORMULA})|(?<=[;\n])(?={_INNER_FORMULA})")
_GUARDS = re.compile(rf"\A'(?={_FORMULA})|(?<=[;\n])'(?={_INNER_FORMULA})")
_SEPARATOR_HINT = re.compile(r"\Asep=.(?=[\r\n])")
_DELIMITERS = "\t;,|"
_SAMPLE, _SAMPLE_LINES = 100_000, 200


def guard_cell(cell: str) -> str:
    """Keep a spreadsheet from running `cell`. `scan_delimited` undoes this."""
    return _TO_GUARD.sub("'", cell)


def looks_like_table(lines: Iterable[str], hints: Hints) -> bool:
    """Whether a text file has a plain header near its top, or tabs part most of its lines."""
    sample = list(islice(filter(str.strip, lines), _SAMPLE_LINES))
    tabbed = sum("\t" in line.strip() for line in sample) > max(1, len(sample) / 2)
    rows = (re.split(f"[{_DELIMITERS}]", line.replace('"', "")) for line in sample[:TITLE_ROWS])
    return bool(hints.options) or tabbed or any(_is_header(cells, hints) for cells in rows)


def scan_delimited(lines: Iterable[str], name: str, usual: str, hints: Hints) -> Scan:
    """`usual` is the delimiter that the file's extension suggests."""
    sample = "".join(islice(chain.from_iterable(_unhinted(lines)), _SAMPLE))
    scores = {one: _evenness(sample, one, hints) for one in usual + _DELIMITERS}
    # With no header to go by, texts that hold commas must not pass for columns.
    least = 0.8 if NO_HEADER in hints.options else 0
    delimiter = (
        max(scores, key=scores.__getitem__) if max(scores.values()) > least else NO_DELIMITER
    )
    # Only a typed ", " calls for skipping spaces, which elsewhere belong to the text.
    first = re.split(r"[\r\n]", sample.lstrip(), maxsplit=1)[0]
    read = partial(_read, lines, name, delimiter, delimiter in ",;" and f"{delimiter} " in first)
    quoting: int = csv.QUOTE_MINIMAL if QUOTED in hints.options else csv.QUOTE_NONE
    notices = list[str]()
    if not hints.options & {QUOTED, UNQUOTED} and any('"' in line for line in lines):
        quoting, notices = find_quoting(read, delimiter, name)
    advice = f"Put double quotes around a text that contains {delimiter!r}."
    scan = scan_cells(partial(read, quoting), name, hints, advice)
    return replace(scan, notices=(*notices, *scan.notices))


def _unhinted(lines: Iterable[str]) -> Iterator[str]:
    rest = iter(lines)
    return chain([_SEPARATOR_HINT.sub("", next(rest, ""))], rest)


def _is_header(cells: list[str], hints: Hints) -> bool:
    """A sentence may hold such names between its commas, but also longer parts."""
    prose = any(cell[:1] == " " and len(cell.split()) > 2 for cell in cells)
    return len(cells) > 1 and not prose and hints.plainly_header(cells)


def _evenness(sample: str, delimiter: str, hints: Hints) -> float:
    """How evenly it splits the first lines, if the file has several columns. A header adds 1."""
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter)
    rows = list(islice(filter(filled, reader), 50))
    split = [cells for cells in rows if len(cells) > 1]
    if not split or (len(rows[0]) == 1 and hints.plainly_header(rows[0])):
        return 0
    header = next((cells for cells in rows[:TITLE_ROWS] if _is_header(cells, hints)), None)
    share = sum(len(cells) == len(header or split[0]) for cells in split) / len(rows)
    if header or len(rows[0]) > 1:
        return share + bool(header)
    # The first line is a title, or else the header of a single column whose texts hold delimiters.
    names_follow = all(len(cell.split()) <= 2 for cell in split[0])
    return share if share > 0.5 and names_follow and folded(rows[0][0]) not in TEXT_NAMES else 0


def _read(
    lines: Iterable[str], name: str, delimiter: str, spaced: bool, quoting: Any
) -> Iterator[Cells]:
    reader = csv.reader(
        _unhinted(lines), delimiter=delimiter, quoting=quoting, skipinitialspace=spaced, strict=True
    )
    number = 1
    try:
        for cells in reader:
            if len(cells) > 1 or cells == [""] or filled(cells):
                yield number, [_GUARDS.sub("", cell) if "'" in cell else cell for cell in cells]
            number = reader.line_num + 1
    except csv.Error as error:
        too_long = f"a cell is over the limit of {MAX_CHARACTERS:,} characters"
        cause = too_long if "field limit" in str(error) else error
        raise L2AError(f"{name}, line {number}: {cause}. {ADVICE}") from None
