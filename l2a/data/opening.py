"""Opening any input as a table."""

import mimetypes
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from l2a.data.formats import arrow, delimited, folders, json_files, line_formats, workbooks
from l2a.data.formats.headers import NO_HEADER, QUOTED, UNQUOTED, Hints
from l2a.data.formats.text import TextFile
from l2a.data.locations import Location, locate
from l2a.data.records import folded
from l2a.data.tables import Data, Repeatable, Scan, Table, as_record
from l2a.errors import L2AError, listing

MOST_ROWS = 1_000_000
_FORMATS = "CSV, TSV, xlsx, JSON, JSONL, Parquet, CoNLL, fastText and plain text"
_UNREAD = {
    *mimetypes.encodings_map,
    ".arrow",
    ".docx",
    ".feather",
    ".numbers",
    ".ods",
    ".pkl",
    ".xls",
    ".zip",
}


def scan_table(
    data: Data, name: str = "the data", split: str = "train", columns: Iterable[str | None] = ()
) -> Scan:
    """Open an input. `name` stands in messages when it has none.

    Of a data set with several splits, `split` is read unless its name says another. The
    `columns` that will be asked for help to find a header.
    """
    if isinstance(data, str | os.PathLike):
        scan = _scan_location(locate(data), split, frozenset(map(folded, filter(None, columns))))
    else:
        scan = _scan_memory(data, name)
    if next(iter(scan.records), None) is None:
        raise L2AError(f"There are no rows in {scan.name}.")
    return scan


def read_table(
    data: Data, name: str = "the data", split: str = "train", columns: Iterable[str | None] = ()
) -> Table:
    """The same, read whole."""
    scan = scan_table(data, name, split, columns)
    records = list(islice(scan.records, MOST_ROWS + 1))
    if len(records) > MOST_ROWS:
        raise L2AError(f"{scan.name} is over the limit of {MOST_ROWS:,} rows. Use a sample of it.")
    return Table(scan.name, records, scan.notices)


def _scan_location(location: Location, split: str, names: frozenset[str]) -> Scan:
    path, part = location
    if location.on_hub:
        return arrow.scan_hub(path.as_posix(), part, split)
    if path.is_dir():
        scan = arrow.scan_saved if arrow.is_saved(path) else folders.scan_folder
        return scan(path, part, split)
    if not path.is_file():
        hint = "" if path.suffix else " A data set on the Hub is named owner/name."
        raise L2AError(
            f"{path} is not a file." if path.exists() else f"{path} does not exist.{hint}"
        )
    if (suffix := path.suffix.lower()) in (".xlsx", ".xlsm"):
        sheet = part.removesuffix(NO_HEADER).removesuffix(",")
        options = [NO_HEADER] if sheet != part else []
        return workbooks.scan_workbook(path, sheet, Hints(names, frozenset(options)))
    hints = Hints(names, frozenset(filter(None, part.split(","))))
    if not hints.options <= set(known := (NO_HEADER, QUOTED, UNQUOTED)):
        raise L2AError(f"{path} has no part {part!r}. Only {listing(known)} may follow its #.")
    if suffix in (".parquet", ".pq"):
        return arrow.scan_parquet(path)
    kind = mimetypes.types_map.get(suffix, "")
    if suffix in _UNREAD or kind.endswith(("/pdf", "html", "xml", "/rtf", "/msword")):
        raise L2AError(f"Cannot read {path}. l2a reads {_FORMATS}, so save it as one of those.")
    file = TextFile(path)
    found = _scan_text(file, hints)
    return replace(found, notices=(*file.notices, *found.notices))


def _scan_text(lines: TextFile, hints: Hints) -> Scan:
    name, suffix = str(lines.path), lines.path.suffix.lower()
    if suffix in (".jsonl", ".ndjson") and not next(iter(lines), "").startswith("["):
        return json_files.scan_json_lines(lines, name)
    if suffix in (".json", ".jsonl", ".ndjson"):
        return json_files.scan_json(lines)
    if suffix == ".csv":
        return delimited.scan_delimited(lines, name, ",", hints)
    # The other formats go by many names, such as eng.train and cooking.valid.
    if suffix == ".conll" or line_formats.looks_like_conll(lines):
        return Scan(name, Repeatable(partial(line_formats.parse_conll, lines, name)))
    if suffix != ".tsv" and line_formats.looks_like_fasttext(lines):
        return Scan(name, Repeatable(partial(line_formats.parse_fasttext, lines)))
    if suffix == ".tsv" or delimited.looks_like_table(lines, hints):
        return delimited.scan_delimited(lines, name, "\t", hints)
    return Scan(name, Repeatable(partial(line_formats.parse_plain, lines)))


def _scan_memory(data: Any, name: str) -> Scan:
    if isinstance(data, Mapping) or not hasattr(data, "__iter__"):
        raise L2AError(
            f"Expected a path, DataFrame, Dataset or list of dicts as {name}, not a"
            f" {type(data).__name__}. From a DatasetDict, pass one split."
        )
    if hasattr(data, "notna"):
        data = data.astype(object).where(data.notna(), None)
        data = data.to_dict("records") if hasattr(data, "columns") else data
    elif hasattr(data, "features"):
        data = arrow.dataset_records(data)
    return Scan(name, [as_record(item, f"{name}, row {row}") for row, item in enumerate(data)])
