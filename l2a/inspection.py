"""A description of a data file as l2a reads it."""

from collections.abc import Sequence
from statistics import median
from typing import Any, Unpack

from l2a.data.opening import read_table
from l2a.data.records import Row, readable
from l2a.data.splits import count_conflicts, text_keys
from l2a.data.tables import Data
from l2a.errors import L2AError
from l2a.options import Options, make_job
from l2a.tasks.inputs import read_first

_EXAMPLES, _SHOWN = 3, 80


def describe(data: Data, **options: Unpack[Options]) -> dict[str, Any]:
    """Rows, task, labels, columns, lengths, the first rows and problems. No model is loaded."""
    config = make_job(None, **options).config
    table = read_table(data, columns=config.data.named_columns)
    columns, reading = read_first(table, config)
    rows, labelled, form = reading.rows, reading.labelled, columns.form
    texts, labels = [readable(row.text) for row in rows], [str(row.label) for row in labelled]
    others = [column for column in table.columns if column not in columns.used]
    try:
        problems = form.check_training(table.name, reading.label_counts, labelled) if labels else []
    except L2AError as error:
        problems = [str(error)]
    if others and not columns.label:
        problems.append("No column plainly holds labels. Choose one with --label-column.")

    def example(row: Row) -> dict[str, Any]:
        return {"text": readable(row.text)[:_SHOWN], "label": row.label and row.label[:_SHOWN]}

    return {
        "rows": len(rows),
        "task": form.task if labels else None,
        "labels": reading.label_counts,
        **(form.described(labels) if labels else {}),
        "unlabeled": len(rows) - len(labelled),
        "skipped": table.size - len(rows),
        "duplicates": len(rows) - len(text_keys(rows)),
        "conflicts": count_conflicts(rows),
        "text_columns": list(columns.text),
        "pair_column": columns.pair,
        "label_column": None if columns.ticked else columns.label,
        "other_columns": others,
        "characters": _spread([len(text) for text in texts]),
        "words": _spread([len(text.split()) for text in texts]),
        "first_rows": [example(row) for row in rows[:_EXAMPLES]],
        "notices": reading.notices + problems,
    }


def _spread(lengths: Sequence[int]) -> dict[str, float]:
    return {"min": min(lengths), "median": median(lengths), "max": max(lengths)}
