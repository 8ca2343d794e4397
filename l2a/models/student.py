"""The finished model, as users call, save and load it."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from l2a.data.reading import read_rows, require_known_labels
from l2a.data.rows import (
    Columns,
    find_columns,
    find_text_columns,
    match_column,
    remembered_text,
    to_rows,
)
from l2a.data.tables import Data, Table, read_table
from l2a.data.writers import add_columns
from l2a.errors import L2AError
from l2a.models.device import Device, find_device
from l2a.models.network import Network
from l2a.models.storage import load_classifier, read_manifest, save_network, write_manifest
from l2a.progress import say
from l2a.tasks import create_task, stored_task
from l2a.tasks.protocol import Task

_MANIFEST = "l2a.json"


class Student:
    """A trained classifier. Its labels are strings, whatever type the training data gave them."""

    def __init__(self, network: Network, task: Task, columns: Columns) -> None:
        self.network, self.task, self.columns = network, task, columns

    @property
    def labels(self) -> list[str]:
        return self.task.labels

    def predict(self, texts: Iterable[str]) -> list[str]:
        """The label of each text."""
        return self.task.decode(self._logits(texts))

    def predict_proba(self, texts: Iterable[str]) -> NDArray[np.float32]:
        """A row of probabilities for each text, in the order of `labels`."""
        return self.task.soften(self._logits(texts)).cpu().numpy()

    def evaluate(
        self, data: Data, text_column: str | Iterable[str] = (), label_column: str | None = None
    ) -> dict[str, float]:
        """The task's metrics on labelled data, and the number of `rows` scored."""
        table = read_table(data)
        label_column = label_column or match_column(table, self.columns.label)
        columns = find_columns(
            table, self._text_columns(table, text_column), label_column, need_label=True
        )
        reading = read_rows(table, columns, "test", self.labels)
        require_known_labels(reading, self.labels)
        for notice in reading.notices:
            say(notice)
        rows = reading.labelled
        predicted = self.predict(row.text for row in rows)
        return self.task.metrics(predicted, [str(row.label) for row in rows]) | {"rows": len(rows)}

    def label_table(
        self, table: Table, text_column: str | Iterable[str] = ()
    ) -> list[dict[str, Any]]:
        """Each record with its `prediction` and `confidence`, which are None if it has no text."""
        rows = to_rows(table, Columns(self._text_columns(table, text_column), None))
        logits = self._logits(row.text for row in rows)
        confidences = self.task.soften(logits).amax(dim=-1).tolist()
        found = {
            row.index: {"prediction": label, "confidence": round(confidence, 4)}
            for row, label, confidence in zip(
                rows, self.task.decode(logits), confidences, strict=True
            )
        }
        blank = {"prediction": None, "confidence": None}
        return [add_columns(record, found.get(i, blank)) for i, record in enumerate(table.records)]

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a new folder that `l2a.load` and `transformers.pipeline` both read."""
        path = Path(folder).expanduser()
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise L2AError(f"{path} already exists. Save the student in a new folder.")
        save_network(self.network, self.task, path)
        columns = {"text_columns": self.columns.text, "label_column": self.columns.label}
        write_manifest(path / _MANIFEST, {"task": self.task.name, **columns})

    def _text_columns(self, table: Table, named: str | Iterable[str]) -> tuple[str, ...]:
        names = (named,) if isinstance(named, str) else tuple(named)
        return find_text_columns(table, names or remembered_text(table, self.columns))

    def _logits(self, texts: Iterable[str]) -> Tensor:
        if isinstance(texts, str) or hasattr(texts, "columns"):
            raise L2AError(f"Expected a list of texts, found a {type(texts).__name__}.")
        items = list(texts)
        for index, text in enumerate(items):
            if not isinstance(text, str):
                raise L2AError(f"Expected a text at position {index}, found {text!r:.60}.")
        if not items:
            return self.network.head.weight.new_zeros((0, len(self.labels)))
        return self.network.final_logits(items)


def load(path: str | os.PathLike[str], device: str = "auto") -> Student:
    """Load the student from a run folder or a student folder. No code or pickle in it is run."""
    root = Path(path).expanduser()
    folder = next((f for f in (root, root / "student") if (f / _MANIFEST).is_file()), None)
    if folder is None:
        problem = "holds no finished run or saved student" if root.exists() else "does not exist"
        raise L2AError(f"{path} {problem}. Give the folder that `l2a train` wrote.")
    manifest = read_manifest(folder / _MANIFEST, "task", "text_columns", "label_column")
    kind = stored_task(manifest["task"], folder)
    network, labels = load_classifier(
        str(folder), Device(find_device(device)), use_safetensors=True
    )
    columns = Columns(tuple(manifest["text_columns"]), manifest["label_column"])
    return Student(network, create_task(kind, labels), columns)
