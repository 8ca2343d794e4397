"""All the inputs of a run, read as the training file's task reads them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from l2a.config import Config
from l2a.data.columns import Columns, columns_like, match_column, with_label
from l2a.data.corpus import Corpus
from l2a.data.labels import CLASSES
from l2a.data.opening import read_table, scan_table
from l2a.data.reading import Reading, read_rows
from l2a.data.records import Origin, Row, folded
from l2a.data.splits import text_keys
from l2a.data.tables import Data, Table
from l2a.errors import L2AError
from l2a.tasks.inference import find_layout


def read_first(
    table: Table, config: Config, *, need_label: bool = False
) -> tuple[Columns, Reading]:
    """Read the input that decides the task."""
    columns, notices = find_layout(table, config, need_label=need_label)
    reading = read_rows(table, columns)
    return columns, replace(reading, notices=notices + reading.notices)


def read_corpus(inputs: Mapping[Origin, Data], config: Config) -> Corpus:
    """Read each input. Rows with no label become unlabelled text."""
    if "train" not in inputs:
        raise L2AError("No training data was given. Name a labelled file, such as tickets.csv.")
    table = read_table(inputs["train"], "the training data", columns=config.data.named_columns)
    columns, train = read_first(table, config, need_label=True)
    remarks = columns.form.check_training(train.name, train.label_counts, train.labelled)
    readings = {"train": train}
    for origin, data in inputs.items():
        if origin != "train":
            readings[origin] = read_further(data, origin, columns, list(train.label_counts), config)
    rows = {origin: reading.rows for origin, reading in readings.items()}
    own = rows["train"] + rows.get("validation", [])
    corpus = Corpus(
        columns,
        train=train.labelled,
        validation=[row for row in rows.get("validation", []) if row.label],
        test=[row for row in rows.get("test", []) if row.label],
        unlabeled=[row for row in own if not row.label] + rows.get("unlabeled", []),
        source=rows.get("source", []),
        notices=[*(notice for one in readings.values() for notice in one.notices), *remarks],
    )
    if corpus.source:
        matching = sum(bool(row.label) for row in corpus.source)
        corpus.notices.append(
            f"{matching} of {len(corpus.source)} source rows have a target label."
        )
    _count_overlap(corpus, rows)
    return corpus


def read_further(
    data: Data, origin: Origin, like: Columns, names: Sequence[str], config: Config
) -> Reading:
    """Read an input besides the training data, whose columns and labels are tried first."""
    scored = origin in ("validation", "test")
    asked = like.all_text
    table = (read_table if scored else scan_table)(data, f"the {origin} data", origin, asked)
    columns = columns_like(table, like)
    # With no names to match, a source's labels cannot be shown to mean the same.
    if scored or (origin == "source" and (names or like.form is CLASSES)):
        columns = with_label(table, columns, match_column(table, like.label), scored)
    most = config.data.most_unlabeled
    if most and "retrieval" in config.generation.generators:
        most = max(most, config.retrieval.most_rows)
    reading = read_rows(table, columns, origin, names, None if scored else most)
    if scored:
        return reading
    known, usable = set(names), like.form.transferable(reading.label_counts, names)
    rows = [
        row
        if usable and (row.label in known or not row.classed)
        else replace(row, label=None, foreign_label=row.label)
        for row in reading.rows
    ]
    return replace(reading, rows=rows)


def _count_overlap(corpus: Corpus, rows: Mapping[str, list[Row]]) -> None:
    test_keys = [folded(row.text) for row in corpus.test]
    for origin in rows.keys() - {"test"} if test_keys else ():
        keys = text_keys(rows[origin])
        corpus.test_overlap[origin] = sum(key in keys for key in test_keys)
    corpus.test_overlap = dict(sorted(corpus.test_overlap.items()))
    corpus.notices += [
        f"{count} of {len(test_keys)} test rows also occur in the {origin} data, so the test"
        " scores may be too high."
        for origin, count in corpus.test_overlap.items()
        if count
    ]
