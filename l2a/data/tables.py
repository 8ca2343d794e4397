"""Files and in-memory data as tables, before any column has a meaning."""

import json
import os
import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from charset_normalizer import from_bytes

from l2a.data import line_formats
from l2a.data.delimited import parse_delimited
from l2a.data.records import Line, Record
from l2a.errors import L2AError, listing

#: A path, a DataFrame, a `datasets.Dataset`, or a list of dicts or strings.
Data = str | os.PathLike[str] | Iterable[Any]
T = TypeVar("T")
_BLOCK_BYTES = 1 << 22


@dataclass(frozen=True)
class Scan:
    """Records by column name. A file's are read anew on each pass, so it may have any size."""

    name: str
    records: Iterable[Record]
    encoding: str | None = None

    @property
    def columns(self) -> list[str]:
        return self._shape[0]

    @property
    def size(self) -> int:
        return self._shape[1]

    @cached_property
    def _shape(self) -> tuple[list[str], int]:
        """This first pass also finds a malformed line before any work is done."""
        columns, size = dict[str, Any](), 0
        for record in self.records:
            columns |= record
            size += 1
        return list(columns), size

    def numbered(self, most: int | None = None) -> Iterator[tuple[int, Record]]:
        """Each record with its position, or always the same random `most` of them."""
        if most is None or self.size <= most:
            return enumerate(self.records)
        chosen = set(random.Random(0).sample(range(self.size), most))
        return (pair for pair in enumerate(self.records) if pair[0] in chosen)


@dataclass(frozen=True)
class Table(Scan):
    """Records in memory."""

    records: list[Record]


@dataclass(frozen=True)
class _Repeatable(Generic[T]):
    start: Callable[[], Iterator[T]]

    def __iter__(self) -> Iterator[T]:
        return self.start()


def scan_table(data: Data, name: str = "the data") -> Scan:
    """Open a file or in-memory data. `name` stands in messages when there is no file name."""
    if isinstance(data, str | os.PathLike):
        scan = _scan_file(Path(data).expanduser())
    else:
        scan = Scan(name, _read_memory(data, name))
    if next(iter(scan.records), None) is None:
        raise L2AError(f"There are no rows in {scan.name}.")
    return scan


def read_table(data: Data, name: str = "the data") -> Table:
    """The same, read whole."""
    scan = scan_table(data, name)
    return Table(scan.name, list(scan.records), scan.encoding)


def read_lines(file: str) -> Iterator[str]:
    """The lines of a text file, in any encoding that a table may have."""
    path = Path(file).expanduser()
    _require_file(path)
    return _lines(path, _encoding_of(path))


def _require_file(path: Path) -> None:
    if not path.is_file():
        raise L2AError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")


def _scan_file(path: Path) -> Scan:
    _require_file(path)
    parse = _PARSERS.get(suffix := path.suffix.lower())
    unknown = L2AError(f"Cannot read {path}: its name must end in one of {listing(_PARSERS)}.")
    try:
        encoding = _encoding_of(path)
        lines = _Repeatable(lambda: _lines(path, encoding))
        # These two formats go by many names, such as eng.train and cooking.valid.
        if parse is None or suffix in (".txt", ".tsv"):
            if line_formats.looks_like_conll(lines):
                parse = _PARSERS[".conll"]
            elif suffix != ".tsv" and line_formats.looks_like_fasttext(lines):
                parse = _parse_fasttext
    except L2AError as error:
        raise (error if parse else unknown) from None
    if parse is None:
        raise unknown
    return Scan(str(path), _Repeatable(parse(lines, str(path))), encoding)


def _encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        while (block := file.read(_BLOCK_BYTES) + file.readline()) and block.isascii():
            pass
    # A block may end within a UTF-16 character, and there the byte-order mark says all.
    sample = block[:2] if b"\0" in block else block
    matches = from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=0.5)
    # The library's own ranking puts cp1252 above valid UTF-8 for some short files.
    match = min(matches, key=lambda m: m.encoding == "cp1252", default=None)
    if match is None:
        raise L2AError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8.")
    return match.encoding


def _lines(path: Path, encoding: str) -> Iterator[str]:
    try:
        with path.open(encoding=encoding, newline="") as file:
            for number, line in enumerate(file):
                if "\0" in line:
                    raise L2AError(
                        f"{path} holds NUL characters. Remove them, and save it as UTF-8 text."
                    )
                yield line if number else line.lstrip("\ufeff")
    except UnicodeError:
        raise L2AError(
            f"{path} starts as {encoding} and goes on otherwise. Save it as UTF-8."
        ) from None


def _parse_jsonl(lines: Iterable[str], name: str) -> Iterator[Record]:
    decoder = json.JSONDecoder(strict=False)
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            record = decoder.decode(line)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", error)
            raise L2AError(
                f"{name}, line {number}: expected one JSON object a line ({reason})."
            ) from None
        yield Line(_as_record(record, f"{name}, line {number}"), number)


def _parse_plain(lines: Iterable[str]) -> Iterator[Record]:
    return ({"text": line.rstrip("\r\n")} for line in lines if line.strip())


def _parse_fasttext(lines: Iterable[str], _name: str) -> Callable[[], Iterator[Record]]:
    return lambda: line_formats.parse_fasttext(lines)


_PARSERS: dict[str, Callable[[Iterable[str], str], Callable[[], Iterator[Record]]]] = {
    ".csv": lambda lines, name: parse_delimited(lines, name, ","),
    ".tsv": lambda lines, name: parse_delimited(lines, name, "\t"),
    ".jsonl": lambda lines, name: lambda: _parse_jsonl(lines, name),
    ".ndjson": lambda lines, name: lambda: _parse_jsonl(lines, name),
    ".txt": lambda lines, _: lambda: _parse_plain(lines),
    ".conll": lambda lines, name: lambda: line_formats.parse_conll(lines, name),
}


def _read_memory(data: Any, name: str) -> list[Record]:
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


def _dataset_records(dataset: Any) -> list[Record]:
    from datasets import ClassLabel

    records: list[Record] = list(dataset.with_format(None))
    for column, feature in (dataset.features or {}).items():
        if isinstance(each := getattr(feature, "feature", feature), ClassLabel):
            # A dict, so that the -1 of unlabelled rows becomes no label and not the last one.
            name_of = dict(enumerate(each.names)).get
            for record in records:
                cell = record[column]
                record[column] = [*map(name_of, cell)] if isinstance(cell, list) else name_of(cell)
    return records


def _as_record(item: Any, place: str) -> Record:
    if item is None or isinstance(item, str):
        return {"text": item}
    if not isinstance(item, Mapping):
        raise L2AError(f"{place}: expected named fields or a text, found {type(item).__name__}.")
    return {str(key): value for key, value in item.items()}
