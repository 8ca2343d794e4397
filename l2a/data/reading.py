"""One input as rows, with an account of whatever was skipped or changed on the way."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from l2a.data.records import Origin, Row, folded
from l2a.data.rows import Columns, to_rows, unify_labels
from l2a.data.tables import Table
from l2a.errors import L2AError, listing


@dataclass(frozen=True)
class Reading:
    """The rows of one input, and notices about them."""

    name: str
    rows: list[Row]
    notices: list[str]

    @property
    def labelled(self) -> list[Row]:
        return [row for row in self.rows if row.label]

    @property
    def label_counts(self) -> dict[str, int]:
        return dict(sorted(Counter(row.label for row in self.rows if row.label).items()))


def read_rows(
    table: Table, columns: Columns, origin: Origin = "train", known: Iterable[str] = ()
) -> Reading:
    """Read rows, spelling their labels as in `known` where they match."""
    raw = to_rows(table, columns, origin)
    rows = unify_labels(raw, known)
    respelt = sorted({str(old.label) for old, new in zip(raw, rows, strict=True) if old != new})
    labels_of = defaultdict(set)
    for row in rows:
        if row.label:
            labels_of[folded(row.text)].add(row.label)
    counts = {
        "rows skipped for having no text": len(table.records) - len(rows),
        "rows with no label": sum(not row.label for row in rows) if labels_of else 0,
        "texts with more than one label": sum(len(labels) > 1 for labels in labels_of.values()),
        "labels merged with another spelling": listing(respelt),
    }
    notices = [f"{table.name}: {what}: {count}." for what, count in counts.items() if count]
    if table.encoding == "cp1252":
        notices.append(f"{table.name}: read as Windows-1252. If it is not, save it as UTF-8.")
    return Reading(table.name, rows, notices)


def require_known_labels(reading: Reading, known: Iterable[str]) -> None:
    """Refuse rows to be scored whose labels no model of this run can predict."""
    known = list(known)
    if not reading.labelled:
        raise L2AError(f"No row of {reading.name} has a label.")
    if unknown := sorted(set(reading.label_counts) - set(known)):
        raise L2AError(
            f"{reading.name} has the labels {listing(unknown)}, but the training labels are"
            f" {listing(known)}. Correct or remove those rows, or train with their labels."
        )
