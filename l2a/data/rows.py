"""From a table to rows: finding the columns, joining texts and tidying labels."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from l2a.data.records import LABEL_NAMES, TEXT_NAMES, Origin, Row, folded, label_key
from l2a.data.tables import Table
from l2a.errors import L2AError, listing
from l2a.progress import say

MAX_CHARACTERS = 100_000


@dataclass(frozen=True)
class Columns:
    """Which columns hold the text and the label."""

    text: tuple[str, ...]
    label: str | None


def find_columns(
    table: Table, text: Sequence[str] = (), label: str | None = None, *, need_label: bool = False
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


def find_text_columns(table: Table, names: Sequence[str] = ()) -> tuple[str, ...]:
    """Find the named text columns, or the usual one where no name is given."""
    if names:
        return tuple(_require(table, name, "--text-column") for name in names)
    if usual := _usual(table, TEXT_NAMES, "--text-column"):
        return (usual,)
    raise _missing(table, "text", "--text-column")


def remembered_text(table: Table, trained: Columns) -> tuple[str, ...]:
    """Those of the training data's text columns that a further input has."""
    present = tuple(name for name in trained.text if match_column(table, name))
    if present and present != trained.text and table.columns != ["text"]:
        say(
            f"{table.name}: of the text columns {listing(trained.text)}, it has {listing(present)}."
        )
    return present


def match_column(table: Table, name: str | None) -> str | None:
    """The column with this name, in any case and spacing."""
    if name is None or name in table.columns:
        return name
    return next((column for column in table.columns if folded(column) == folded(name)), None)


def to_rows(table: Table, columns: Columns, origin: Origin = "train") -> list[Row]:
    """One row for each record that has text. Several text columns are joined by a line break."""
    rows = []
    for index, record in enumerate(table.records):
        place = f"{table.name}, row {index + 1}"
        parts = (_cell(record.get(column), place, column) for column in columns.text)
        text = "\n".join(part for part in parts if part.strip())
        if len(text) > MAX_CHARACTERS:
            raise L2AError(f"{place}: the text is over the limit of {MAX_CHARACTERS:,} characters.")
        label = _cell(record.get(columns.label), place, columns.label) if columns.label else ""
        if text:
            label = unicodedata.normalize("NFC", label.strip())
            rows.append(Row(text, label or None, origin, index))
    if not rows:
        raise L2AError(f"Column {listing(columns.text)} of {table.name} holds no text.")
    return rows


def unify_labels(rows: Sequence[Row], known: Iterable[str] = ()) -> list[Row]:
    """Give labels that have one `label_key` the known or else the commonest spelling."""
    spellings: dict[str, str] = {}
    counts = Counter(row.label for row in rows if row.label)
    for label in [*known, *(label for label, _ in counts.most_common())]:
        spellings.setdefault(label_key(label), label)
    unified = {label: spellings[label_key(label)] for label in counts}
    return [replace(row, label=unified[row.label]) if row.label else row for row in rows]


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


def _require(table: Table, name: str, flag: str) -> str:
    if (column := match_column(table, name)) is None:
        raise _missing(table, name, flag)
    return column


def _usual(table: Table, names: Sequence[str], flag: str, taken: Sequence[str] = ()) -> str | None:
    found = [
        column for name in names if (column := match_column(table, name)) and column not in taken
    ]
    if len(found) > 1 and folded(found[0]) != names[0]:
        raise L2AError(f"{table.name} has the columns {listing(found)}. Choose with {flag}.")
    return found[0] if found else None


def _missing(table: Table, name: str, flag: str) -> L2AError:
    return L2AError(
        f"{table.name} has no column {name!r}; it has {listing(table.columns)}."
        f" Pass {flag} with one of these, rename one, or add a header row if there is none."
    )
