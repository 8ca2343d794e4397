"""From a table to rows: finding the columns and joining texts."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from l2a.data.records import LABEL_NAMES, TEXT_NAMES, Origin, Row, folded
from l2a.data.tables import Record, Scan
from l2a.errors import L2AError, listing
from l2a.progress import say

MAX_CHARACTERS = 100_000


@dataclass(frozen=True)
class Columns:
    """Which columns hold the text and the label."""

    text: tuple[str, ...]
    label: str | None


def find_columns(
    table: Scan, text: Sequence[str] = (), label: str | None = None, *, need_label: bool = False
) -> Columns:
    """Find the named columns, or the usual ones where no name is given."""
    texts = find_text_columns(table, text)
    if label:
        found: str | None = _require(table, label, "--label-column")
    else:
        found = _usual(table, LABEL_NAMES, "--label-column", taken=texts)
    if found is None and need_label:
        raise _missing(table, "label", "--label-column")
    if found in texts:
        raise L2AError(f"Column {found!r} of {table.name} cannot be both text and label.")
    return Columns(texts, found)


def find_text_columns(table: Scan, names: Sequence[str] = ()) -> tuple[str, ...]:
    """Find the named text columns, or the usual one where no name is given."""
    if names:
        return tuple(_require(table, name, "--text-column") for name in names)
    if usual := _usual(table, TEXT_NAMES, "--text-column"):
        return (usual,)
    raise _missing(table, "text", "--text-column")


def remembered_text(table: Scan, trained: Columns) -> tuple[str, ...]:
    """Those of the training data's text columns that a further input has."""
    present = tuple(name for name in trained.text if match_column(table, name))
    if present and present != trained.text and table.columns != ["text"]:
        say(
            f"{table.name}: of the text columns {listing(trained.text)}, it has {listing(present)}."
        )
    return present


def match_column(table: Scan, name: str | None) -> str | None:
    """The column with this name, in any case and spacing."""
    if name is None or name in table.columns:
        return name
    return next((column for column in table.columns if folded(column) == folded(name)), None)


def to_rows(
    table: Scan, columns: Columns, origin: Origin = "train", most: int | None = None
) -> Iterator[Row]:
    """One row for each record that has text, among all the records or a random `most`."""
    found = False
    for index, record in table.numbered(most):
        if row := to_row(record, index, table.name, columns, origin):
            found = True
            yield row
    if not found:
        raise L2AError(f"Column {listing(columns.text)} of {table.name} holds no text.")


def to_row(record: Record, index: int, name: str, columns: Columns, origin: Origin) -> Row | None:
    """None if the record has no text. Several text columns are joined by a line break."""
    place = f"{name}, row {index + 1}"
    parts = (_cell(record.get(column), place, column) for column in columns.text)
    text = "\n".join(part for part in parts if part.strip())
    if len(text) > MAX_CHARACTERS:
        raise L2AError(f"{place}: the text is over the limit of {MAX_CHARACTERS:,} characters.")
    label = _cell(record.get(columns.label), place, columns.label) if columns.label else ""
    label = unicodedata.normalize("NFC", label.strip())
    return Row(text, label or None, origin, index) if text else None


def _cell(value: Any, place: str, column: str) -> str:
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer():
        # One missing value turns a DataFrame's integer labels into floats.
        return str(int(value))
    if not isinstance(value, str | int | float):
        raise L2AError(f"{place}: {column!r} holds a {type(value).__name__}, not a single value.")
    # JSON can carry half an emoji, which no tokenizer or file accepts.
    return str(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _require(table: Scan, name: str, flag: str) -> str:
    if (column := match_column(table, name)) is None:
        raise _missing(table, name, flag)
    return column


def _usual(table: Scan, names: Sequence[str], flag: str, taken: Sequence[str] = ()) -> str | None:
    found = [
        column for name in names if (column := match_column(table, name)) and column not in taken
    ]
    if len(found) > 1 and folded(found[0]) != names[0]:
        raise L2AError(f"{table.name} has the columns {listing(found)}. Choose with {flag}.")
    return found[0] if found else None


def _missing(table: Scan, name: str, flag: str) -> L2AError:
    return L2AError(
        f"{table.name} has no column {name!r}; it has {listing(table.columns)}."
        f" Pass {flag} with one of these, rename one, or add a header row if there is none."
    )
