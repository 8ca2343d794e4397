"""How labels stand in a file and in a row. This form is one class a text; tasks derive others.

Inside l2a every label is a string that is not empty, whatever it stands for.
"""

import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from l2a.data.cells import listed, single
from l2a.data.records import Record, Row
from l2a.data.words import Bounds
from l2a.errors import L2AError, listing


@dataclass(frozen=True)
class LabelForm:
    task: ClassVar[str] = "classification"
    #: Whether rows with one label make a class, which splits and batches then keep even.
    classes: ClassVar[bool] = True
    #: Whether a label speaks of places in the text, which a model must then read to its end.
    by_word: ClassVar[bool] = False
    #: Whether a text may have several labels, and so a file a column for each.
    several: ClassVar[bool] = False
    #: Names of the label column that go before the usual ones.
    column_names: ClassVar[tuple[str, ...]] = ()
    #: The columns that a row is written as, after `text`.
    written_as: ClassVar[tuple[str, ...]] = ("label",)

    def fitted(self, cells: Iterable[Any], known: Collection[str]) -> Self:
        """The form for one file, from its label cells and the names that training had."""
        return self

    def read(
        self, text: str, tokens: list[str] | None, cell: Any, place: str, column: str
    ) -> tuple[str, str | None]:
        """A record's text and label."""
        if not isinstance(cell, str) and (items := listed(cell)) is not None and len(items) <= 1:
            cell = items[0] if items else None
        return text, name_in(cell, place, column) or None

    def remarks(self, text: Any, cell: Any, name: str) -> list[str]:
        """What reading had to change in a record, in words that precede a count."""
        return []

    def names(self, label: str) -> list[str]:
        """The classes or types that a label speaks of."""
        return [label]

    def respelt(self, label: str, spelling: Mapping[str, str]) -> str:
        return spelling.get(label, label)

    def label_for(self, name: str) -> str:
        """The label of a text that is this name and no more."""
        return name

    def value(self, label: str) -> Any:
        """A label as users see it."""
        return label

    def told(self, text: str, label: str) -> str:
        """A text's label in words, for a report."""
        return ", ".join(self.names(label)) or "none"

    def written(self, text: str, label: str | None) -> dict[str, Any]:
        return {"label": None if label is None else self.value(label)}

    def restates(self, column: str, record: Record) -> bool:
        """Whether a further column holds the text or the label once more."""
        return False

    def described(self, labels: Sequence[str]) -> dict[str, Any]:
        """What `inspect` shows besides the counts of names."""
        return {}

    def check_training(
        self, name: str, counts: Mapping[str, int], rows: Sequence[Row]
    ) -> list[str]:
        """Refuse labelled rows that cannot train a model, and return notices about the rest."""
        require_two("classes", name, counts)
        if len(counts) > 0.8 * len(rows) and len(counts) > 20:
            raise L2AError(
                f"{name} has {len(counts)} different labels in {len(rows)} rows:"
                f" {listing(counts, 3)}. Pass --label-column with the column that holds the"
                " classes, or for scores --task regression."
            )
        rare = [label for label, count in counts.items() if count == 1]
        return [f"Classes with one row are trained, not validated: {listing(rare)}."] * bool(rare)

    def check_known(self, name: str, found: Collection[str], known: Sequence[str]) -> list[str]:
        """The same for rows to be scored, whose names no model may be able to predict."""
        if not (unknown := sorted(set(found) - set(known))):
            return []
        if self.classes or len(unknown) == len(set(found)):
            raise L2AError(
                f"{name} has the labels {listing(unknown)}, but the training labels are"
                f" {listing(known)}. Correct or remove those rows, or train with their labels."
            )
        return [f"{name}: labels that training lacked count as missed: {listing(unknown, 5)}."]

    def transferable(self, found: Collection[str], known: Collection[str]) -> bool:
        """Whether a source's labels may train the teacher, if it has these names."""
        # A name that the source lacks would be learnt as absent from all its rows.
        return self.classes or (bool(known) and set(known) <= set(found))

    def fixed(self, row: Row) -> list[Bounds]:
        """The parts of a text that an edit must leave, for its label to hold."""
        return []

    def inherited(self, row: Row, text: str) -> str | None:
        """The label of an edit of this row, if that can be known."""
        return row.label

    def fits(self, text: str, label: str) -> bool:
        """Whether a generator may give this text this label."""
        return False


CLASSES = LabelForm()


def require_two(what: str, name: str, found: Collection[str]) -> None:
    if len(found) < 2:
        has = f"only {listing(found)}" if found else "none"
        raise L2AError(f"Training needs at least two {what}, and {name} has {has}.")


def name_in(cell: Any, place: str, column: str) -> str:
    return unicodedata.normalize("NFC", single(cell, place, column).strip())
