"""Excel workbooks, read and written with every text as text."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime, time
from itertools import chain, islice
from pathlib import Path
from typing import Any

from l2a.data.cells import as_json
from l2a.data.formats.headers import TITLE_ROWS, Cells, Hints, filled, scan_cells
from l2a.data.tables import Scan
from l2a.errors import L2AError, listing

_MOST_IN_A_CELL, _MOST_ROWS = 32_767, 1_048_576
# XML cannot hold these as they are, so a workbook spells them as _xHHHH_.
_UNFIT = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_SPELT = re.compile(r"_x([0-9A-Fa-f]{4})_")


def scan_workbook(path: Path, wanted: str, hints: Hints) -> Scan:
    """The named sheet, or else the only one with rows, or the only one with a plain header."""
    import openpyxl

    try:
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            sheet, others = _choose(book.worksheets, wanted, path, hints)
            rows = list(_rows(sheet))
    except L2AError, OSError:
        raise
    # A damaged archive raises anything from the zip and XML parsers.
    except Exception as error:
        raise L2AError(f"{path} is damaged, encrypted or no xlsx workbook: {error}") from None
    # A cell beside the table is someone's note.
    scan = scan_cells(
        lambda: iter(rows), f"{path}#{sheet.title}" if others else str(path), hints, None
    )
    notices = [f"{path}: read the sheet {sheet.title!r}, and not {listing(others)}."] * bool(others)
    return replace(scan, notices=(*notices, *scan.notices))


def write_workbook(columns: Sequence[str], rows: Iterable[Sequence[Any]], path: Path) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("rows")

    def cell(value: Any) -> Any:
        # Excel keeps only 15 digits of a number.
        if value is None or (isinstance(value, int | float) and abs(value) < 1e15):
            return value
        if isinstance(value, list | dict):
            value = as_json(value)
        text = _UNFIT.sub(lambda match: f"_x{ord(match[0]):04X}_", str(value))
        if len(text) > _MOST_IN_A_CELL:
            raise L2AError(f"A cell of xlsx holds {_MOST_IN_A_CELL:,} characters. Write CSV.")
        made = WriteOnlyCell(sheet, text)
        made.data_type, made.number_format = "s", "@"
        return made

    with closing(sheet):
        for number, row in enumerate(chain([columns], rows), start=1):
            if number > _MOST_ROWS:
                raise L2AError(f"An xlsx sheet holds {_MOST_ROWS:,} rows. Write CSV or JSONL.")
            sheet.append([cell(value) for value in row])
    book.save(path)


def _choose(sheets: Sequence[Any], wanted: str, path: Path, hints: Hints) -> tuple[Any, list[str]]:
    if wanted:
        named = [sheet for sheet in sheets if sheet.title.casefold() == wanted.casefold()]
        if not named:
            titles = listing(sheet.title for sheet in sheets)
            raise L2AError(f"{path} has no sheet {wanted!r}; it has {titles}.")
        return named[0], []
    tops = {
        sheet: [cells for _, cells in islice(_rows(sheet), TITLE_ROWS)]
        for sheet in sheets
        if sheet.sheet_state == "visible"
    }
    used = [sheet for sheet, rows in tops.items() if rows] or [sheets[0]]
    usual = used if len(used) == 1 else [s for s in used if any(map(hints.plainly_header, tops[s]))]
    if len(usual) != 1:
        raise L2AError(
            f"{path} has the sheets {listing(sheet.title for sheet in used)}. Name one, as in"
            f" '{path}#{used[0].title}'."
        )
    return usual[0], [sheet.title for sheet in used if sheet is not usual[0]]


def _rows(sheet: Any) -> Iterator[Cells]:
    # Some programs state a wrong size, which would cut the rows short.
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(), start=1):
        if filled(cells := [_shown(cell) for cell in row]):
            yield number, cells


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None or cell.data_type == "e":
        return ""
    if isinstance(value, str):
        return _SPELT.sub(lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and float(value).is_integer():
        # A code such as 01 is a number under the format 00.
        digits = len(cell.number_format) if set(cell.number_format or "") == {"0"} else 0
        return str(int(value)).zfill(digits)
    return str(value)
