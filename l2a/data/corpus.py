"""All the inputs of a run, read, checked and kept apart."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from l2a.config import Config
from l2a.data.reading import Reading, read_rows, require_known_labels
from l2a.data.records import Origin, Row, folded
from l2a.data.rows import Columns, find_columns, find_text_columns, match_column, remembered_text
from l2a.data.sampling import at_most
from l2a.data.splits import set_aside, text_keys, without
from l2a.data.tables import Data, read_table, scan_table
from l2a.errors import L2AError, listing

# Larger parts would cost time and training rows, and barely sharpen what they measure.
_MOST_HELD_OUT = 1000
_MOST_VALIDATION = 256
_SAMPLE = 4000


@dataclass
class Corpus:
    """Rows by the part they play. Only `test` may share a text with `held_out` or `validation`."""

    columns: Columns
    train: list[Row]
    validation: list[Row] = field(default_factory=list)
    held_out: list[Row] = field(default_factory=list)
    #: Rows that serve the reward in place of `validation`, and that no model ever learns.
    judges: list[Row] = field(default_factory=list)
    test: list[Row] = field(default_factory=list)
    unlabeled: list[Row] = field(default_factory=list)
    source: list[Row] = field(default_factory=list)
    test_overlap: dict[str, int] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)

    @property
    def labelled(self) -> list[Row]:
        """The rows that the teacher and the baseline learn from."""
        return self.train + self.validation

    @property
    def own_texts(self) -> list[str]:
        """A sample of the texts of the target domain that a model may learn from."""
        rows = at_most(self.labelled + self.unlabeled, _SAMPLE, np.random.default_rng(0))
        return [row.text for row in rows]


def read_corpus(inputs: Mapping[Origin, Data], config: Config) -> Corpus:
    """Read each input. Rows with no label become unlabelled text."""
    if "train" not in inputs:
        raise L2AError("No training data was given. Name a labelled file, such as tickets.csv.")
    table = read_table(inputs["train"], "the training data")
    columns = find_columns(
        table, config.data.text_columns, config.data.label_column, need_label=True
    )
    train = read_rows(table, columns)
    _check_classes(train)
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
        notices=[notice for reading in readings.values() for notice in reading.notices],
    )
    if single := [label for label, count in train.label_counts.items() if count == 1]:
        corpus.notices.append(
            f"Classes with one row are trained, not validated: {listing(single)}."
        )
    if corpus.source:
        matching = sum(bool(row.label) for row in corpus.source)
        corpus.notices.append(
            f"{matching} of {len(corpus.source)} source rows have a target label."
        )
    _count_overlap(corpus, rows)
    return corpus


def split_corpus(corpus: Corpus, config: Config, *, estimate: bool, validate: bool) -> Corpus:
    """Set aside, as asked, the rows that estimate the score and those that serve the reward."""
    rng = np.random.default_rng(config.seed)
    validation, held_out = corpus.validation, list[Row]()
    train = without(corpus.train, text_keys(validation))
    if estimate and config.data.held_out_share:
        train, held_out = set_aside(train, config.data.held_out_share, _MOST_HELD_OUT, rng)
    if validate and not validation:
        train, validation = set_aside(train, config.data.validation_share, _MOST_VALIDATION, rng)
    if not train:
        raise L2AError(
            "Every training text is also in the validation data. Leave --validation out."
        )
    if validate and not validation:
        raise L2AError(
            "There are too few distinct texts to spare one for validation. Label more rows, or"
            " check that the label column holds classes."
        )
    labelled = text_keys(train + validation + held_out + corpus.judges)
    return replace(
        corpus,
        train=train,
        validation=validation,
        held_out=held_out,
        unlabeled=without(corpus.unlabeled, labelled),
        source=without(corpus.source, labelled),
    )


def read_further(
    data: Data, origin: Origin, like: Columns, labels: list[str], config: Config
) -> Reading:
    """Read an input besides the training data, whose columns and labels are tried first."""
    scored = origin in ("validation", "test")
    table = scan_table(data, f"the {origin} data")
    columns = Columns(find_text_columns(table, remembered_text(table, like)), None)
    if origin != "unlabeled":
        label = match_column(table, like.label)
        columns = find_columns(table, columns.text, label, need_label=scored)
    most = config.data.most_unlabeled
    if most and "retrieval" in config.generation.generators:
        most = max(most, config.retrieval.most_rows)
    reading = read_rows(table, columns, origin, labels, None if scored else most)
    if scored:
        require_known_labels(reading.name, reading.label_counts, labels)
    known = set(labels)
    rows = [
        row if row.label in known else replace(row, label=None, foreign_label=row.label)
        for row in reading.rows
    ]
    return replace(reading, rows=rows)


def _check_classes(train: Reading) -> None:
    counts = train.label_counts
    if len(counts) < 2:
        found = f"only {listing(counts)}" if counts else "none"
        raise L2AError(f"Training needs at least two classes, and {train.name} has {found}.")
    if len(counts) > 0.8 * len(train.labelled) and len(counts) > 20:
        raise L2AError(
            f"{train.name} has {len(counts)} different labels in {len(train.labelled)} rows:"
            f" {listing(counts, 3)}. Pass --label-column with the column that holds the classes."
        )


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
