"""Writing result rows as CSV, TSV or JSONL."""

import csv
import json
import os
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from l2a.data.delimited import guard_cell
from l2a.errors import L2AError, listing

_DELIMITERS = {".csv": ",", ".tsv": "\t", ".jsonl": None}


def check_output(output: Path, source: Path | None = None) -> None:
    """Refuse an output that cannot be written or that is the input, before any work is done."""
    if output.suffix.lower() not in _DELIMITERS:
        raise L2AError(f"Cannot write {output}: its name must end in {listing(_DELIMITERS)}.")
    if output.is_dir():
        raise L2AError(f"{output} is a folder. Give a file name as the output.")
    if source and source.exists() and output.exists() and output.samefile(source):
        raise L2AError(f"The output {output} is the input. Choose another name.")
    output.parent.mkdir(parents=True, exist_ok=True)


def write_records(
    records: Sequence[Mapping[str, Any]], path: Path, first: Sequence[str] = ()
) -> None:
    """Write the whole file or nothing. The `first` columns appear even with no records."""
    columns = list(dict.fromkeys(chain(first, *records)))
    delimiter = _DELIMITERS[path.suffix.lower()]
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            if delimiter:
                _write_delimited(records, columns, file, delimiter)
            else:
                file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def add_columns(record: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """Put new fields before an input's own, renaming those whose name is taken."""
    merged = dict(new)
    for column, value in record.items():
        while column in merged:
            column = f"input_{column}"
        merged[column] = value
    return merged


def _write_delimited(
    records: Sequence[Mapping[str, Any]], columns: Sequence[str], file: TextIO, delimiter: str
) -> None:
    writer = csv.writer(file, delimiter=delimiter)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(record.get(column)) for column in columns] for record in records)


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return guard_cell(value) if isinstance(value, str) else value
