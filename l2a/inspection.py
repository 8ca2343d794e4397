"""A description of a data file as l2a reads it."""

from collections.abc import Sequence
from statistics import median
from typing import Any

from l2a.data.reading import read_rows
from l2a.data.rows import find_columns
from l2a.data.splits import text_keys
from l2a.data.tables import Data, read_table
from l2a.tasks import infer_task


def describe(
    data: Data, text_columns: Sequence[str] = (), label_column: str | None = None
) -> dict[str, Any]:
    """Rows, task, labels, columns, lengths and notices. No model is loaded."""
    table = read_table(data)
    columns = find_columns(table, text_columns, label_column)
    reading = read_rows(table, columns)
    lengths = [len(row.text) for row in reading.rows]
    return {
        "rows": len(reading.rows),
        "task": infer_task(reading.rows),
        "labels": reading.label_counts,
        "unlabeled": len(reading.rows) - len(reading.labelled),
        "duplicates": len(reading.rows) - len(text_keys(reading.rows)),
        "text_columns": list(columns.text),
        "label_column": columns.label,
        "other_columns": [c for c in table.columns if c not in (*columns.text, columns.label)],
        "characters": {"min": min(lengths), "median": median(lengths), "max": max(lengths)},
        "notices": reading.notices,
    }
