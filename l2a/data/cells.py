"""One cell of a table, as a single value or as a list."""

import ast
import json
import math
import re
from typing import Any

from l2a.data.records import BETWEEN_SIDES
from l2a.errors import L2AError

_MARK = BETWEEN_SIDES.strip()
# numpy prints its lists without commas, and Python would join those strings into one.
_BETWEEN_STRINGS = re.compile(r"""(?<![\[,\s]['"])(?<=['"])\s+(?=['"])""")
_ENCODER = json.JSONEncoder(ensure_ascii=False, default=str)


def is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and math.isnan(value))


def single(value: Any, place: str, column: str | None) -> str:
    """The cell as text, which is empty if the value is missing."""
    if type(value) is str and value.isascii():
        return value
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer():
        # One missing value turns a DataFrame's integer labels into floats.
        return str(int(value))
    if not isinstance(value, str | int | float):
        raise L2AError(f"{place}: {column!r} holds a {type(value).__name__}, not a single value.")
    # JSON can carry half an emoji, which no tokenizer or file accepts.
    whole = str(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return whole.replace(_MARK, "\ufffd")


def as_json(value: Any) -> str:
    """Dates and other values that JSON lacks become text."""
    return _ENCODER.encode(value)


def listed(value: Any) -> list[Any] | None:
    """The cell's items, if it holds a list, or one written as JSON, Python or numpy write it."""
    if not isinstance(value, str):
        value = value.tolist() if hasattr(value, "tolist") else value
        return list(value) if isinstance(value, list | tuple | set) else None
    if not (value := value.strip()).startswith("[") or not value.endswith("]"):
        return None
    for parse in (json.loads, lambda text: ast.literal_eval(_BETWEEN_STRINGS.sub(",", text))):
        try:
            return list(parse(value))
        except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
            continue
    return None
