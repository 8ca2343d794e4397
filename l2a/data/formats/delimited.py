"""CSV and TSV as people save them, with every cell kept as text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

from l2a.data.formats.headers import Cells, filled, scan_cells
from l2a.data.formats.quotes import find_merged
from l2a.data.records import TEXT_NAMES, folded, is_usual_name
from l2a.data.rows import MAX_CHARACTERS
from l2a.data.tables import Scan
from l2a.errors import L2AError

# Spreadsheets run a cell that starts like this. A leading apostrophe makes it text.
_FORMULA = re.compile(r"'*[=+\-@\t\r](?!\d+(\.\d+)?\Z)")
_SEPARATOR_HINT = re.compile(r"\Asep=.(?=[\r\n])")
_NO_DELIMITER = "\x1f"
_SAMPLE, _SAMPLE_LINES = 100_000, 200
_QUOTING = (
    " Look for a stray double quote: a cell that contains one must be quoted, with the inner quote"
    ' doubled ("").'
)


def guard_cell(cell: str) -> str:
    """Keep a spreadsheet from running `cell`. `scan_delimited` undoes this."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def looks_like_table(lines: Iterable[str]) -> bool:
    """Whether a text file starts with usual column names, or tabs part nearly all its lines."""
    sample = list(islice(filter(str.strip, lines), _SAMPLE_LINES))
    tabbed = sum("\t" in line.strip() for line in sample)
    names = re.split(r"[\t,;|]", sample[0]) if sample else []
    return tabbed > 0.9 * len(sample) or sum(is_usual_name(n.strip('"\r\n')) for n in names) > 1


def scan_delimited(lines: Iterable[str], name: str, usual: str, *, headed: bool) -> Scan:
    """`usual` is the delimiter that the file's extension suggests."""
    sample = "".join(islice(chain.from_iterable(_unhinted(lines)), _SAMPLE))
    delimiter = _find_delimiter(sample, usual, headed)
    # Only a typed ", " calls for skipping spaces, which elsewhere belong to the text.
    first = re.split(r"[\r\n]", sample.lstrip(), maxsplit=1)[0]
    spaced = delimiter in ",;" and f"{delimiter} " in first
    read = partial(_read, lines, name, delimiter, spaced)
    quoted = any('"' in line for line in lines)
    quoting, notices = _find_quoting(read, delimiter, name) if quoted else (csv.QUOTE_NONE, [])
    hint = f" Put double quotes around a text that contains {delimiter!r}."
    scan = scan_cells(partial(read, quoting), name, headed=headed, hint=hint)
    return replace(scan, notices=(*notices, *scan.notices))


def _unhinted(lines: Iterable[str]) -> Iterator[str]:
    rest = iter(lines)
    return chain([_SEPARATOR_HINT.sub("", next(rest, ""))], rest)


def _find_delimiter(sample: str, usual: str, headed: bool) -> str:
    """The delimiter that splits the first lines most evenly, if the file has several columns."""
    scores = {d: _evenness(sample, d) for d in (usual, "\t", ";", ",", "|")}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] > (0 if headed else 0.8) else _NO_DELIMITER


def _evenness(sample: str, delimiter: str) -> float:
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter)
    rows = list(islice(filter(filled, reader), 50))
    split = [cells for cells in rows if len(cells) > 1]
    if not split:
        return 0
    # Usual names mark the header, whatever stands above it.
    named = next((cells for cells in split[:10] if sum(map(is_usual_name, cells)) > 1), None)
    share = sum(len(cells) == len(named or split[0]) for cells in split) / len(rows)
    if named or len(rows[0]) > 1:
        return share + bool(named)
    # The first line is a title, or else the header of a single column whose texts hold delimiters.
    names_follow = all(len(cell.split()) <= 2 for cell in split[0])
    return share if share > 0.5 and names_follow and folded(rows[0][0]) not in TEXT_NAMES else 0


def _find_quoting(
    read: Callable[[int], Iterator[Cells]], delimiter: str, name: str
) -> tuple[int, list[str]]:
    """Files come with quoted cells or with quotes as plain text, and do not say which."""
    try:
        spanning, merged = find_merged(partial(read, csv.QUOTE_MINIMAL), delimiter)
        if merged:
            raise L2AError(f"{name}, line {merged}: a quoted cell swallows other rows.{_QUOTING}")
    except L2AError:
        if delimiter in ("\t", _NO_DELIMITER):
            return csv.QUOTE_NONE, []
        if not _is_even(read(csv.QUOTE_NONE), plain=True):
            raise
        return csv.QUOTE_NONE, [f"{name}: it has a stray double quote, so all are read as text."]
    if spanning and delimiter == "\t" and _is_even(read(csv.QUOTE_NONE), plain=False):
        return csv.QUOTE_NONE, []
    doubtful = spanning and delimiter == _NO_DELIMITER
    notice = f"{name}: texts that double quotes join from several lines: {spanning}."
    return csv.QUOTE_MINIMAL, [notice] if doubtful else []


def _is_even(rows: Iterable[Cells], *, plain: bool) -> bool:
    """Whether all rows have as many cells, and if `plain`, none of them stands in quotes."""
    widths = Counter[int]()
    for _, cells in rows:
        widths[len(cells)] += 1
        if plain and any(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in cells):
            return False
    return len(widths) == 1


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
                yield number, [c[1:] if c[:1] == "'" and _FORMULA.match(c) else c for c in cells]
            number = reader.line_num + 1
    except csv.Error as error:
        too_long = f"a cell is over the limit of {MAX_CHARACTERS:,} characters"
        cause = too_long if "field limit" in str(error) else error
        raise L2AError(f"{name}, line {number}: {cause}.{_QUOTING}") from None
