"""What users do with a finished model, whether it runs on torch or as an export."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from l2a.data.reading import stream_scored
from l2a.data.rows import (
    Columns,
    find_columns,
    find_text_columns,
    match_column,
    remembered_text,
    to_row,
    to_rows,
)
from l2a.data.tables import Data, Record, Scan, scan_table
from l2a.data.writers import beside
from l2a.errors import L2AError
from l2a.models.manifest import write_manifest

if TYPE_CHECKING:
    from l2a.tasks.protocol import Answers

MANIFEST = "l2a.json"
T = TypeVar("T")
Logits = NDArray[np.float32]
_TEXTS_AT_ONCE = 4096


class Predictor(ABC):
    """A trained classifier. Its labels are strings, whatever type the training data gave them.

    With a `threshold`, it abstains where its label's probability is lower: the answer is None.
    """

    def __init__(self, task: "Answers", columns: Columns) -> None:
        self.task, self.columns = task, columns

    @property
    def labels(self) -> list[str]:
        return self.task.labels

    @overload
    def predict(self, texts: Iterable[str]) -> list[str]: ...

    @overload
    def predict(self, texts: Iterable[str], threshold: float) -> list[str | None]: ...

    def predict(self, texts: Iterable[str], threshold: float = 0) -> Any:
        """The label of each text."""
        check_threshold(threshold)
        return [label for part in self._parts(texts) for label in self._decode(part, threshold)]

    def predict_proba(self, texts: Iterable[str]) -> NDArray[np.float32]:
        """A row of probabilities for each text, in the order of `labels`."""
        none = np.zeros((0, len(self.labels)), np.float32)
        return np.concatenate([none, *map(self.task.probabilities, self._parts(texts))])

    def evaluate(
        self,
        data: Data,
        text_column: str | Iterable[str] = (),
        label_column: str | None = None,
        threshold: float | None = None,
    ) -> dict[str, float]:
        """The task's metrics on labelled data, and the number of `rows` scored.

        With a threshold, those are the rows that it answers, and `coverage` is their share.
        """
        check_threshold(threshold or 0)
        table = scan_table(data)
        label_column = label_column or match_column(table, self.columns.label)
        texts = self._text_columns(table, text_column)
        columns = find_columns(table, texts, label_column, need_label=True)
        predicted, labels, offered = list[str](), list[str](), 0
        for rows in _chunks(stream_scored(table, columns, self.labels)):
            answers = self.predict([row.text for row in rows], threshold or 0)
            predicted += filter(None, answers)
            labels += (str(row.label) for row, answer in zip(rows, answers, strict=True) if answer)
            offered += len(rows)
        scores = (self.task.metrics(predicted, labels) if labels else {}) | {"rows": len(labels)}
        return scores if threshold is None else scores | {"coverage": len(labels) / offered}

    def label_table(
        self,
        table: Scan,
        text_column: str | Iterable[str] = (),
        threshold: float = 0,
        *,
        probabilities: bool = False,
    ) -> tuple[list[str], Iterator[Record]]:
        """The names of all columns, and each record after its `prediction` and `confidence`.

        A record with no text has None for those. The whole table is checked before any is given.
        """
        columns = Columns(self._text_columns(table, text_column), None)
        sum(1 for _ in to_rows(table, columns))
        new = ["prediction", "confidence"]
        new += [f"probability_{label}" for label in self.labels] if probabilities else []
        names = beside(new, table.columns)

        def records() -> Iterator[Record]:
            for chunk in _chunks(table.numbered()):
                rows = [to_row(record, i, table.name, columns, "test") for i, record in chunk]
                found = self._fields([row.text for row in rows if row], threshold, probabilities)
                for (_, record), row in zip(chunk, rows, strict=True):
                    fields = dict(zip(new, next(found), strict=True)) if row else dict.fromkeys(new)
                    yield fields | {names[column]: value for column, value in record.items()}

        return [*new, *names.values()], records()

    def describe_in(self, folder: Path, **details: Any) -> None:
        """Write the manifest that `l2a.load` looks for."""
        columns = {"text_columns": self.columns.text, "label_column": self.columns.label}
        write_manifest(folder / MANIFEST, {"task": self.task.name, **columns, **details})

    @abstractmethod
    def logits(self, texts: list[str]) -> Logits:
        """A row for each text, of which there is at least one."""

    def _fields(self, texts: list[str], threshold: float, each: bool) -> Iterator[list[Any]]:
        logits = self.logits(texts)
        numbers = np.array(self.task.confidences(logits))[:, None]
        numbers = np.hstack([numbers, self.task.probabilities(logits)]) if each else numbers
        labels = self._decode(logits, threshold)
        for label, row in zip(labels, numbers.round(4).tolist(), strict=True):
            yield [label, *row]

    def _decode(self, logits: Logits, threshold: float) -> list[str | None]:
        answers = zip(self.task.decode(logits), self.task.confidences(logits), strict=True)
        return [None if confidence < threshold else label for label, confidence in answers]

    def _text_columns(self, table: Scan, named: str | Iterable[str]) -> tuple[str, ...]:
        names = (named,) if isinstance(named, str) else tuple(named)
        return find_text_columns(table, names or remembered_text(table, self.columns))

    def _parts(self, texts: Iterable[str]) -> Iterator[Logits]:
        if isinstance(texts, str) or hasattr(texts, "columns"):
            raise L2AError(f"Expected a list of texts, found a {type(texts).__name__}.")
        for chunk in _chunks(enumerate(texts)):
            for index, text in chunk:
                if not isinstance(text, str):
                    raise L2AError(f"Expected a text at position {index}, found {text!r:.60}.")
            yield self.logits([text for _, text in chunk])


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise L2AError(f"The threshold must be a probability from 0 to 1, found {threshold}.")


def check_new_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise L2AError(f"{folder} already exists. Save the student in a new folder.")


def _chunks(items: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(items)
    while chunk := list(islice(rest, _TEXTS_AT_ONCE)):
        yield chunk
