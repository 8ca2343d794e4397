"""One input as rows, with an account of whatever was skipped or changed on the way."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from l2a.data.records import Origin, Row, folded, label_key
from l2a.data.rows import Columns, to_rows
from l2a.data.tables import Scan
from l2a.errors import L2AError, listing
from l2a.progress import say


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
    table: Scan,
    columns: Columns,
    origin: Origin = "train",
    known: Iterable[str] = (),
    most: int | None = None,
) -> Reading:
    """Read all rows or a random `most`, spelling their labels as in `known` where they match."""
    raw = list(to_rows(table, columns, origin, most))
    spelling, notices = _survey(table, raw, known, most or table.size)
    rows = [_respelt(row, spelling) for row in raw]
    labels_of = defaultdict(set)
    for row in rows:
        if row.label:
            labels_of[folded(row.text)].add(row.label)
    if conflicts := sum(len(labels) > 1 for labels in labels_of.values()):
        notices.append(f"{table.name}: texts with more than one label: {conflicts}.")
    return Reading(table.name, rows, notices)


def stream_scored(table: Scan, columns: Columns, known: Sequence[str]) -> Iterator[Row]:
    """The labelled rows of a file of any size, once all its labels have been checked."""
    spelling, notices = _survey(table, to_rows(table, columns, "test"), known, table.size)
    require_known_labels(table.name, spelling.values(), known)
    for notice in notices:
        say(notice)
    return (_respelt(row, spelling) for row in to_rows(table, columns, "test") if row.label)


def require_known_labels(name: str, found: Collection[str], known: Sequence[str]) -> None:
    """Refuse rows to be scored whose labels no model of this run can predict."""
    if not found:
        raise L2AError(f"No row of {name} has a label.")
    if unknown := sorted(set(found) - set(known)):
        raise L2AError(
            f"{name} has the labels {listing(unknown)}, but the training labels are"
            f" {listing(known)}. Correct or remove those rows, or train with their labels."
        )


def _survey(
    table: Scan, rows: Iterable[Row], known: Iterable[str], most: int
) -> tuple[dict[str, str], list[str]]:
    """Each label's known or else commonest spelling, and the notices about the rows."""
    counts, by_key = Counter(row.label for row in rows), dict[str, str]()
    found = [label for label, _ in counts.most_common() if label]
    for label in [*known, *found]:
        by_key.setdefault(label_key(label), label)
    spelling = {label: by_key[label_key(label)] for label in found}
    facts = {
        "rows left out at random (data.most_unlabeled)": max(0, table.size - most),
        "rows skipped for having no text": min(table.size, most) - counts.total(),
        "rows with no label": counts[None] if found else 0,
        "labels merged with another spelling": listing(sorted(set(found) - {*spelling.values()})),
    }
    notices = [f"{table.name}: {what}: {count}." for what, count in facts.items() if count]
    if table.encoding == "cp1252":
        notices.append(f"{table.name}: read as Windows-1252. If it is not, save it as UTF-8.")
    return spelling, notices


def _respelt(row: Row, spelling: Mapping[str, str]) -> Row:
    return replace(row, label=spelling[row.label]) if row.label else row
