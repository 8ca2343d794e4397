"""Files and in-memory data as tables, before any column has a meaning."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from l2a.data.delimited import parse_delimited
from l2a.errors import L2AError, listing

#: A path, a DataFrame, a `datasets.Dataset`, or a list of dicts or strings.
Data = str | os.PathLike[str] | Iterable[Any]


@dataclass(frozen=True)
class Table:
    """Records by column name, with a name to use in messages."""

    name: str
    records: list[dict[str, Any]]
    encoding: str | None = None

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for record in self.records for column in record))


def read_table(data: Data, name: str = "the data") -> Table:
    """Read a file or in-memory data. `name` stands in messages when there is no file name."""
    if isinstance(data, str | os.PathLike):
        table = _read_file(Path(data).expanduser())
    else:
        table = Table(name, _read_memory(data, name))
    if not table.records:
        raise L2AError(f"There are no rows in {table.name}.")
    return table


def _read_file(path: Path) -> Table:
    if not path.is_file():
        raise L2AError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
    parse = _PARSERS.get(path.suffix.lower())
    if parse is None:
        raise L2AError(f"Cannot read {path}: its name must end in one of {listing(_PARSERS)}.")
    content, encoding = _decode(path)
    return Table(str(path), parse(content, str(path)), encoding)


def _decode(path: Path) -> tuple[str, str]:
    encodings = ["utf_8", "utf_16", "cp1252"]
    matches = from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=0.5)
    # The library's own ranking puts cp1252 above valid UTF-8 for some short files.
    match = min(matches, key=lambda m: m.encoding == "cp1252", default=None)
    if match is None:
        raise L2AError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8.")
    if "\0" in (text := str(match)):
        raise L2AError(f"{path} holds NUL characters. Remove them, and save it as UTF-8 text.")
    return text.lstrip("\ufeff"), match.encoding


def _lines(content: str) -> list[tuple[int, str]]:
    # str.splitlines would also break at U+0085 and U+2028, which occur inside texts.
    lines = enumerate(re.split(r"\r\n|\r|\n", content), start=1)
    return [(number, line) for number, line in lines if line.strip()]


def _parse_jsonl(content: str, name: str) -> list[dict[str, Any]]:
    records = []
    for number, line in _lines(content):
        try:
            record = json.loads(line, strict=False)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", error)
            raise L2AError(
                f"{name}, line {number}: expected one JSON object a line ({reason})."
            ) from None
        records.append(_as_record(record, f"{name}, line {number}"))
    return records


def _parse_plain(content: str, name: str) -> list[dict[str, Any]]:
    return [{"text": line} for _, line in _lines(content)]


_PARSERS = {
    ".csv": lambda content, name: parse_delimited(content, name, ","),
    ".tsv": lambda content, name: parse_delimited(content, name, "\t"),
    ".jsonl": _parse_jsonl,
    ".ndjson": _parse_jsonl,
    ".txt": _parse_plain,
}


def _read_memory(data: Any, name: str) -> list[dict[str, Any]]:
    if isinstance(data, Mapping) or not hasattr(data, "__iter__"):
        raise L2AError(
            f"Expected a path, DataFrame, Dataset or list of dicts as {name}, not a"
            f" {type(data).__name__}. From a DatasetDict, pass one split."
        )
    if hasattr(data, "notna"):
        data = data.astype(object).where(data.notna(), None)
        data = data.to_dict("records") if hasattr(data, "columns") else data
    elif hasattr(data, "features"):
        data = _dataset_records(data)
    return [_as_record(item, f"{name}, row {number}") for number, item in enumerate(data)]


def _dataset_records(dataset: Any) -> list[dict[str, Any]]:
    from datasets import ClassLabel

    records: list[dict[str, Any]] = list(dataset.with_format(None))
    for column, feature in (dataset.features or {}).items():
        if isinstance(feature, ClassLabel):
            # A dict, so that the -1 of unlabelled rows becomes no label and not the last one.
            names = dict(enumerate(feature.names))
            for record in records:
                record[column] = names.get(record[column])
    return records


def _as_record(item: Any, place: str) -> dict[str, Any]:
    if item is None or isinstance(item, str):
        return {"text": item}
    if not isinstance(item, Mapping):
        raise L2AError(f"{place}: expected named fields or a text, found {type(item).__name__}.")
    return {str(key): value for key, value in item.items()}
