"""The record of every decision in a run."""

from collections.abc import Iterable

import pyarrow as pa

from l2a.data.records import readable, sides
from l2a.environment.rounds import Outcome

_SCHEMA = pa.schema(
    {
        "round": pa.int32(),
        "text": pa.string(),
        "parents": pa.list_(pa.string()),
        "parent_texts": pa.list_(pa.string()),
        "generator": pa.string(),
        "teacher_label": pa.string(),
        "kept": pa.bool_(),
        "keep_probability": pa.float32(),
        "reward": pa.float32(),
    }
)


def samples_table(outcomes: Iterable[Outcome], paired: bool = False) -> pa.Table:
    """A row for each time that a candidate was offered."""
    records = [
        {
            "round": outcome.round,
            **dict(zip(("text", "text_pair"), sides(candidate.text), strict=False)),
            "parents": [parent.id for parent in candidate.parents],
            "parent_texts": [readable(parent.text) for parent in candidate.parents],
            "generator": candidate.generator,
            "teacher_label": outcome.teacher_labels[i],
            "kept": bool(outcome.kept[i]),
            "keep_probability": None if chances is None else chances[i],
            "reward": None if outcome.rewards is None else outcome.rewards[i] + outcome.change,
        }
        for outcome in outcomes
        for chances in [outcome.keep_probabilities]
        for i, candidate in enumerate(outcome.candidates)
    ]
    schema = _SCHEMA.insert(2, pa.field("text_pair", pa.string())) if paired else _SCHEMA
    return pa.Table.from_pylist(records, schema)
