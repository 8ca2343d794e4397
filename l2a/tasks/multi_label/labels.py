"""Labels that are sets of names. A row holds one as a sorted JSON list."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from l2a.data.cells import listed
from l2a.data.labels import LabelForm, name_in, require_two
from l2a.data.records import Row, label_key
from l2a.errors import L2AError

SEPARATORS = "|;,"


def as_label(names: Iterable[str]) -> str:
    return json.dumps(sorted(set(names)), ensure_ascii=False)


@dataclass(frozen=True)
class LabelSets(LabelForm):
    task = "multi-label"
    classes = False
    several = True
    column_names = ("labels", "label", "tags")

    #: What parts the names in this file's cells. The other marks may then be part of a name.
    separator: str | None = None

    def fitted(self, cells: Iterable[Any], known: Collection[str]) -> Self:
        whole, marks = set(map(label_key, known)), set[str]()
        for cell in cells:
            if isinstance(cell, str) and label_key(cell) not in whole and listed(cell) is None:
                marks.update(mark for mark in SEPARATORS if mark in cell)
        return replace(self, separator=min(marks, key=SEPARATORS.index, default=None))

    def read(
        self, text: str, tokens: list[str] | None, cell: Any, place: str, column: str
    ) -> tuple[str, str | None]:
        if (items := listed(cell)) is None:
            items = cell.split(self.separator) if self.separator and type(cell) is str else [cell]
        elif len(items) > 2 and all(type(item) is not str and item in (0, 1) for item in items):
            raise L2AError(f"{place}: {column!r} holds 0s and 1s. List the names that apply.")
        return text, as_label(filter(None, (name_in(item, place, column) for item in items)))

    def names(self, label: str) -> list[str]:
        return list(json.loads(label))

    def respelt(self, label: str, spelling: Mapping[str, str]) -> str:
        return as_label(spelling[name] for name in self.names(label))

    def label_for(self, name: str) -> str:
        return as_label([name])

    def value(self, label: str) -> list[str]:
        return self.names(label)

    def check_training(
        self, name: str, counts: Mapping[str, int], rows: Sequence[Row]
    ) -> list[str]:
        require_two("labels", name, counts)
        return []
