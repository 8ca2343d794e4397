"""JSON with one object a line, and JSON as one document."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from l2a.data.formats.text import TextFile
from l2a.data.records import Line, is_usual_name
from l2a.data.tables import Repeatable, Scan, as_record
from l2a.errors import L2AError, listing

_MOST_BYTES = 500_000_000
_DECODER = json.JSONDecoder(strict=False)


def scan_json_lines(lines: Iterable[str], name: str) -> Scan:
    return Scan(name, Repeatable(partial(_parse_lines, lines, name)))


def scan_json(file: TextFile) -> Scan:
    """A list of rows, alone or under one key, or columns as pandas writes them."""
    name = str(file.path)
    if file.path.stat().st_size > _MOST_BYTES:
        raise L2AError(f"{name} is over the limit of {_MOST_BYTES // 10**6} MB. Save it as JSONL.")
    text = file.read()
    try:
        content = _DECODER.decode(text) if text.strip() else []
    except json.JSONDecodeError as error:
        # `datasets` and many others give JSON lines this ending too.
        if error.msg == "Extra data":
            return scan_json_lines(file, name)
        raise L2AError(f"{name}, line {error.lineno}: it is not JSON ({error.msg}).") from None
    except (ValueError, RecursionError) as error:
        raise L2AError(f"{name} cannot be read as JSON ({error}).") from None
    items = _rows_in(content, name) if isinstance(content, dict) else content
    if not isinstance(items, list):
        raise L2AError(f"{name} must hold a list of rows, and holds {content!r:.60}.")
    return Scan(name, [as_record(item, f"{name}, row {n}") for n, item in enumerate(items, 1)])


def _parse_lines(lines: Iterable[str], name: str) -> Iterator[Line]:
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            record = _DECODER.decode(line)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", error)
            raise L2AError(
                f"{name}, line {number}: expected one JSON object a line ({reason})."
            ) from None
        yield Line(as_record(record, f"{name}, line {number}"), number)


def _rows_in(content: dict[str, Any], name: str) -> list[Any]:
    values = list(content.values())
    lists = {key: value for key, value in content.items() if isinstance(value, list)}
    holding = [key for key, items in lists.items() if items and isinstance(items[0], dict)]
    # A single row's own list of spans has a usual name.
    if len(holding) == 1 and not is_usual_name(holding[0]):
        return lists[holding[0]]
    if any(is_usual_name(key) and isinstance(value, str) for key, value in content.items()):
        return [content]
    if all(isinstance(value, dict) for value in values):
        if all(key.isdecimal() for key in content) or any(map(is_usual_name, chain(*values))):
            return values
        rows = dict.fromkeys(row for column in values for row in column)
        return [{key: column.get(row) for key, column in content.items()} for row in rows]
    if {"columns", "data"} <= lists.keys() and all(isinstance(r, list) for r in lists["data"]):
        return [dict(zip(map(str, lists["columns"]), row, strict=False)) for row in lists["data"]]
    if (
        all(map(is_usual_name, holding))
        and len(lists) == len(values)
        and len(set(map(len, values))) == 1
    ):
        return [dict(zip(content, row, strict=True)) for row in zip(*values, strict=True)]
    raise L2AError(
        f"{name} has the keys {listing(content)}, and no single list of rows among them. Save the"
        ' rows as [{"text": ..., "label": ...}, ...].'
    )
