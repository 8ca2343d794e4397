"""A description of a data file as l2a reads it."""

from statistics import median
from typing import Any, Unpack

from l2a.data.records import readable
from l2a.data.splits import text_keys
from l2a.data.tables import Data, read_table
from l2a.options import Options, make_job
from l2a.tasks.inputs import read_first


def describe(data: Data, **options: Unpack[Options]) -> dict[str, Any]:
    """Rows, task, labels, columns, lengths and notices. No model is loaded."""
    table = read_table(data)
    columns, reading = read_first(table, make_job(None, **options).config)
    lengths = [len(readable(row.text)) for row in reading.rows]
    labels = [str(row.label) for row in reading.labelled]
    return {
        "rows": len(reading.rows),
        "task": columns.form.task if labels else None,
        "labels": reading.label_counts,
        **(columns.form.described(labels) if labels else {}),
        "unlabeled": len(reading.rows) - len(reading.labelled),
        "duplicates": len(reading.rows) - len(text_keys(reading.rows)),
        "text_columns": list(columns.text),
        "pair_column": columns.pair,
        "label_column": None if columns.ticked else columns.label,
        "other_columns": [column for column in table.columns if column not in columns.used],
        "characters": {"min": min(lengths), "median": median(lengths), "max": max(lengths)},
        "notices": reading.notices,
    }
