"""From a table to rows."""

from collections.abc import Iterator
from typing import Any

from l2a.data.cells import is_missing, listed, single
from l2a.data.columns import Columns
from l2a.data.records import TOKEN_NAMES, Line, Origin, Record, Row, folded, paired
from l2a.data.tables import Scan
from l2a.data.ticks import ticked_names
from l2a.data.words import join_tokens
from l2a.errors import L2AError, listing

MAX_CHARACTERS = 100_000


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
        raise L2AError(f"Column {listing(columns.all_text)} of {table.name} holds no text.")


def to_row(record: Record, index: int, name: str, columns: Columns, origin: Origin) -> Row | None:
    """None if the record lacks a text. Several text columns are joined by a line break."""
    where = f"line {record.number}" if isinstance(record, Line) else f"row {index + 1}"
    place, form, label = f"{name}, {where}", columns.form, None
    parts = (_text(record.get(column), place, column) for column in columns.text)
    text = "\n".join(part for part in parts if part.strip())
    if text and columns.pair:
        second = _text(record.get(columns.pair), place, columns.pair)
        text = paired(text, second) if second.strip() else ""
    if len(text) > MAX_CHARACTERS:
        raise L2AError(f"{place}: the text is over the limit of {MAX_CHARACTERS:,} characters.")
    cell = record.get(columns.label) if columns.label else None
    cell = ticked_names(record, columns.ticked, place) if columns.ticked else cell
    if columns.label and not is_missing(cell):
        tokens = None if form.classes else _tokens(record, columns, place)
        text, label = form.read(text, tokens, cell, place, columns.label)
    return Row(text, label, origin, index, classed=form.classes) if text.strip() else None


def _text(value: Any, place: str, column: str) -> str:
    tokens = _as_tokens(value, place, column)
    return single(value, place, column) if tokens is None else join_tokens(tokens)[0]


def _tokens(record: Record, columns: Columns, place: str) -> list[str] | None:
    """The text as a list of tokens, if the record has it so."""
    named = (column for column in record if folded(column) in TOKEN_NAMES)
    found = (_as_tokens(record.get(column), place, column) for column in (*columns.text, *named))
    return next((tokens for tokens in found if tokens is not None), None)


def _as_tokens(value: Any, place: str, column: str) -> list[str] | None:
    # In any other column, a text that looks like a list is a text.
    if isinstance(value, str) and not (value[:1] == "[" and folded(column) in TOKEN_NAMES):
        return None
    items = listed(value)
    if items is None or any(isinstance(item, dict | list) for item in items):
        return None
    return [single(item, place, column).strip() for item in items]
