"""Records by column name, before any column has a meaning."""

import os
import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from l2a.data.records import Record
from l2a.errors import L2AError

#: A path, a Hub name, a DataFrame, a `datasets.Dataset`, or a list of dicts or strings.
Data = str | os.PathLike[str] | Iterable[Any]


@dataclass(frozen=True)
class Scan:
    """A file's records are read anew on each pass, so it may have any size."""

    name: str
    records: Iterable[Record]
    #: What had to be guessed or chosen to read it.
    notices: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        return self._shape[0]

    @property
    def size(self) -> int:
        return self._shape[1]

    @cached_property
    def _shape(self) -> tuple[list[str], int]:
        """This first pass also finds a malformed line before any work is done."""
        columns, size = dict[str, Any](), 0
        for record in self.records:
            columns |= record
            size += 1
        return list(columns), size

    def numbered(self, most: int | None = None) -> Iterator[tuple[int, Record]]:
        """Each record with its position, or always the same random `most` of them."""
        if most is None or self.size <= most:
            return enumerate(self.records)
        chosen = set(random.Random(0).sample(range(self.size), most))
        return (pair for pair in enumerate(self.records) if pair[0] in chosen)


@dataclass(frozen=True)
class Table(Scan):
    """Records in memory."""

    records: list[Record]


@dataclass(frozen=True)
class Repeatable[T]:
    start: Callable[[], Iterator[T]]

    def __iter__(self) -> Iterator[T]:
        return self.start()


def as_record(item: Any, place: str) -> Record:
    if item is None or isinstance(item, str):
        return {"text": item}
    if not isinstance(item, Mapping):
        raise L2AError(f"{place}: expected named fields or a text, found {type(item).__name__}.")
    return {str(key): value for key, value in item.items()}
