"""What users do with a finished model, whether it runs on torch or as an export."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from l2a.data.cells import listed, single
from l2a.data.columns import Columns, columns_like, match_column, with_label
from l2a.data.opening import scan_table
from l2a.data.reading import stream_scored
from l2a.data.records import Record, paired
from l2a.data.rows import to_row, to_rows
from l2a.data.tables import Data, Scan
from l2a.data.writers import beside
from l2a.errors import L2AError
from l2a.files import write_text
from l2a.models.card import CARD, model_card
from l2a.models.grouping import chunks
from l2a.models.manifest import write_manifest
from l2a.progress import say
from l2a.tasks.answers import Answers, Logits

MANIFEST = "l2a.json"
# Texts of so few bytes fit any usual window, and are not tokenised twice to find that out.
_SURELY_READ = 256
#: Texts, or for a model of pairs, pairs of texts.
Texts = Iterable[str] | Iterable[tuple[str, str]]


class Predictor(ABC):
    """A trained model. Its labels are strings, whatever type the training data gave them.

    A `threshold` leaves out the labels or entities with a lower probability.
    """

    def __init__(self, task: Answers, columns: Columns) -> None:
        self.task, self.columns = task, replace(columns, form=task.form)
        #: What the model card says about how it was made.
        self.provenance: dict[str, Any] = {}

    @property
    def labels(self) -> list[str]:
        return self.task.labels

    def predict(self, texts: Texts, threshold: float = 0) -> list[Any]:
        """For each text its class or None, its labels, its score, or its entities."""
        check_threshold(threshold)
        answers = (
            self.task.answers(part, self.logits(part), threshold) for part in self._parts(texts)
        )
        return [answer for part in answers for answer in part]

    def predict_proba(self, texts: Texts) -> Logits:
        """A row of probabilities for each text, in the order of `labels`."""
        none = self.task.probabilities(np.zeros((0, len(self.labels)), np.float32))
        parts = (self.task.probabilities(self.logits(part)) for part in self._parts(texts))
        return np.concatenate([none, *parts])

    def evaluate(
        self,
        data: Data,
        text_column: str | Iterable[str] = (),
        label_column: str | None = None,
        threshold: float | None = None,
        pair_column: str | None = None,
    ) -> dict[str, float]:
        """The task's metrics on labelled data, and the number of `rows` scored.

        With a threshold, those are the rows that it answers, and `coverage` is their share.
        """
        check_threshold(threshold or 0)
        text_column = [text_column] if isinstance(text_column, str) else list(text_column)
        table, task = (
            scan_table(data, split="test", columns=text_column or self.columns.text),
            self.task,
        )
        label_column = label_column or match_column(table, self.columns.label)
        columns = with_label(
            table, self._columns(table, text_column, pair_column), label_column, True
        )
        predicted, labels, offered, cut = list[str](), list[str](), 0, 0
        for rows in chunks(stream_scored(table, columns, task.names), lambda row: len(row.text)):
            logits = self.logits(texts := [row.text for row in rows])
            cut += self._cut_among(texts)
            answers = task.verdicts(logits, threshold) if threshold else task.decode(logits)
            predicted += filter(None, answers)
            labels += (str(row.label) for row, answer in zip(rows, answers, strict=True) if answer)
            offered += len(rows)
        _say_cut(cut)
        scores = (task.metrics(predicted, labels) if labels else {}) | {"rows": len(labels)}
        return scores if threshold is None else scores | {"coverage": len(labels) / offered}

    def label_table(
        self,
        table: Scan,
        text_column: str | Iterable[str] = (),
        threshold: float = 0,
        *,
        pair_column: str | None = None,
        probabilities: bool = False,
    ) -> tuple[list[str], Iterator[Record]]:
        """The names of all columns, and each record after its `prediction` and further fields.

        A record with no text has None for those. The whole table is checked before any is given.
        """
        columns = self._columns(table, text_column, pair_column)
        parts = chunks((row.text for row in to_rows(table, columns)), len)
        cut = sum(map(self._cut_among, parts))
        for notice in table.notices:
            say(notice)
        _say_cut(cut)
        new = list(self.task.columns)
        new += [f"probability_{label}" for label in self.labels] if probabilities else []
        names = beside(new, table.columns)

        def records() -> Iterator[Record]:
            read = ((r, to_row(r, i, table.name, columns, "test")) for i, r in table.numbered())
            for chunk in chunks(read, lambda pair: len(pair[1].text) if pair[1] else 0):
                found = self._fields([r.text for _, r in chunk if r], threshold, probabilities)
                for record, row in chunk:
                    fields = dict(zip(new, next(found), strict=True)) if row else dict.fromkeys(new)
                    yield fields | {names[column]: value for column, value in record.items()}

        return [*new, *names.values()], records()

    def describe_in(self, folder: Path, **details: Any) -> None:
        """Write the model card, and the manifest that `l2a.load` looks for."""
        card = model_card(
            self.task, self.provenance, paired=bool(self.columns.pair), exported="export" in details
        )
        write_text(folder / CARD, card)
        described = {"task": self.task.name, **self.columns.stored(), **details}
        write_manifest(folder / MANIFEST, described | {"training": self.provenance})

    @abstractmethod
    def logits(self, texts: list[str]) -> Logits:
        """A row for each text, of which there is at least one."""

    @abstractmethod
    def count_cut(self, texts: list[str]) -> int:
        """How many of the texts are longer than the model reads."""

    def _cut_among(self, texts: list[str]) -> int:
        long = [text for text in texts if len(text.encode()) > _SURELY_READ]
        return self.count_cut(long) if long else 0

    def _fields(self, texts: list[str], threshold: float, each: bool) -> Iterator[list[Any]]:
        fields = self.task.fields(texts, logits := self.logits(texts), threshold)
        numbers = self.task.probabilities(logits) if each else np.zeros((len(texts), 0))
        for own, row in zip(fields, numbers.astype(float).round(4).tolist(), strict=True):
            yield own + row

    def _columns(self, table: Scan, named: str | Iterable[str], pair: str | None) -> Columns:
        names = (named,) if isinstance(named, str) else tuple(named)
        return columns_like(table, self.columns, names, pair)

    def _parts(self, texts: Texts) -> Iterator[list[str]]:
        if isinstance(texts, str) or hasattr(texts, "columns"):
            raise L2AError(f"Expected a list of texts, found a {type(texts).__name__}.")
        return chunks((self._text(index, item) for index, item in enumerate(texts)), len)

    def _text(self, index: int, item: Any) -> str:
        if isinstance(item, dict) and self.columns.pair:
            item = item.get("text"), item.get("text_pair")
        parts = listed(item) if self.columns.pair and not isinstance(item, str) else [item]
        wanted = 1 + bool(self.columns.pair)
        if not parts or len(parts) != wanted or not all(isinstance(part, str) for part in parts):
            kind = "a pair of texts" if self.columns.pair else "a text"
            raise L2AError(f"Expected {kind} at position {index}, found {item!r:.60}.")
        texts = [single(part, "", None) for part in parts]
        return paired(*texts) if self.columns.pair else texts[0]


def _say_cut(count: int) -> None:
    if count:
        say(f"Texts that are longer than the model reads, and were cut: {count}.")


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise L2AError(f"The threshold must be a probability from 0 to 1, found {threshold}.")


def check_new_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise L2AError(f"{folder} already exists. Save the student in a new folder.")
