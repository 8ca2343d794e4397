"""Writing result rows as CSV, TSV, xlsx, JSONL or CoNLL."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from l2a.data.cells import as_json
from l2a.data.formats.delimited import guard_cell
from l2a.data.formats.workbooks import write_workbook
from l2a.data.locations import locate
from l2a.errors import L2AError, listing
from l2a.files import atomic

_DELIMITERS = {".csv": ",", ".tsv": "\t", ".xlsx": None, ".jsonl": None}
CONLL = ".conll"


def check_output(output: Path, source: Path | None = None, also: Sequence[str] = ()) -> None:
    """Refuse an output that cannot be written or that is the input, before any work is done."""
    if output.suffix.lower() not in (suffixes := [*_DELIMITERS, *also]):
        raise L2AError(f"Cannot write {output}: its name must end in {listing(suffixes)}.")
    if output.is_dir():
        raise L2AError(f"{output} is a folder. Give a file name as the output.")
    read = locate(source).path if source else None
    # Resolved, since the path may lead through a folder that is only made below.
    if read and read.exists() and (target := output.resolve()).exists() and target.samefile(read):
        raise L2AError(f"The output {output} is the input. Choose another name.")
    output.parent.mkdir(parents=True, exist_ok=True)


def write_records(
    records: Iterable[Mapping[str, Any]], path: Path, first: Sequence[str] = ()
) -> None:
    """Write the whole file or nothing. The `first` columns appear even with no records.

    An iterator is written as it goes, so `first` must then name all its columns.
    """
    columns = list(
        dict.fromkeys(first if isinstance(records, Iterator) else chain(first, *records))
    )
    delimiter = _DELIMITERS.get(suffix := path.suffix.lower())
    with atomic(path) as partial:
        if suffix == ".xlsx":
            rows = ([record.get(column) for column in columns] for record in records)
            write_workbook(columns, rows, partial)
            return
        with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            if delimiter:
                _write_delimited(records, columns, file, delimiter)
            elif suffix == CONLL:
                file.writelines(map(_conll_sentence, records))
            else:
                file.writelines(f"{as_json(record)}\n" for record in records)


def beside(new: Iterable[str], columns: Iterable[str]) -> dict[str, str]:
    """The name of each input column in an output with these `new` ones, which may have taken it."""
    taken, names = set(new), {}
    for column in columns:
        name = column
        while name in taken:
            name = f"input_{name}"
        taken.add(name)
        names[column] = name
    return names


def _write_delimited(
    records: Iterable[Mapping[str, Any]], columns: Sequence[str], file: TextIO, delimiter: str
) -> None:
    writer = csv.writer(file, delimiter=delimiter)
    writer.writerow(map(_cell, columns))
    # Otherwise a cell of several lines could be taken for rows between two stray quotes.
    quoting = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_ALL)
    for record in records:
        cells = [_cell(record.get(column)) for column in columns]
        spanning = any(isinstance(cell, str) and "\n" in cell for cell in cells)
        (quoting if spanning else writer).writerow(cells)


def _conll_sentence(record: Mapping[str, Any]) -> str:
    if not (record.get("tokens") and record.get("tags")):
        raise L2AError("A CoNLL file holds only tagged sentences. Write JSONL or CSV.")
    pairs = zip(record["tokens"], record["tags"], strict=True)
    return "".join(f"{token}\t{tag}\n" for token, tag in pairs) + "\n"


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return as_json(value)
    return guard_cell(value) if isinstance(value, str) else value
