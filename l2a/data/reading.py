"""One input as rows, with an account of whatever was skipped or changed on the way."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from l2a.data.columns import Columns
from l2a.data.labels import LabelForm
from l2a.data.records import Origin, Row, label_key
from l2a.data.rows import to_rows
from l2a.data.splits import count_conflicts
from l2a.data.tables import Scan
from l2a.errors import L2AError, listing
from l2a.progress import say

MOST_LABELS = 10_000


@dataclass(frozen=True)
class Reading:
    """The rows of one input, and notices about them."""

    name: str
    rows: list[Row]
    notices: list[str]
    form: LabelForm

    @property
    def labelled(self) -> list[Row]:
        return [row for row in self.rows if row.label]

    @cached_property
    def label_counts(self) -> dict[str, int]:
        """How often each class or type is named."""
        names = (name for row in self.rows if row.label for name in self.form.names(row.label))
        return dict(sorted(Counter(names).items()))


def read_rows(
    table: Scan,
    columns: Columns,
    origin: Origin = "train",
    known: Sequence[str] = (),
    most: int | None = None,
) -> Reading:
    """Read all rows or a random `most`, spelling their labels as in `known` where they match."""
    columns = _fitted(table, columns, known)
    raw = list(to_rows(table, columns, origin, most))
    spelling, notices = _survey(table, columns, raw, known, most or table.size, origin)
    rows = list(_respelt(raw, columns.form, spelling))
    if conflicts := count_conflicts(rows):
        notices.append(f"{table.name}: texts with more than one label: {conflicts}.")
    return Reading(table.name, rows, notices, columns.form)


def stream_scored(table: Scan, columns: Columns, known: Sequence[str]) -> Iterator[Row]:
    """The labelled rows of a file of any size, once all its labels have been checked."""
    columns = _fitted(table, columns, known)
    rows = to_rows(table, columns, "test")
    spelling, notices = _survey(table, columns, rows, known, table.size, "test")
    for notice in notices:
        say(notice)
    labelled = (row for row in to_rows(table, columns, "test") if row.label)
    return _respelt(labelled, columns.form, spelling)


def _fitted(table: Scan, columns: Columns, known: Sequence[str]) -> Columns:
    cells = (record.get(columns.label) for record in table.records) if columns.label else ()
    return replace(columns, form=columns.form.fitted(cells, known))


def _survey(
    table: Scan,
    columns: Columns,
    rows: Iterable[Row],
    known: Sequence[str],
    most: int,
    origin: Origin,
) -> tuple[dict[str, str], list[str]]:
    """Each name's known or else commonest spelling, and the notices about the rows."""
    form, counts, total, labelled = columns.form, Counter[str](), 0, 0
    for row in rows:
        total += 1
        if row.label:
            labelled += 1
            for name in form.names(row.label):
                counts[name] += 1
    if len(counts) > MOST_LABELS and origin == "train":
        raise L2AError(
            f"Column {columns.label!r} of {table.name} has {len(counts):,} different labels, and"
            f" the limit is {MOST_LABELS:,}. Pass --label-column with the column that holds the"
            " classes, or for scores --task regression."
        )
    found, by_key = [name for name, _ in counts.most_common()], dict[str, str]()
    for name in [*known, *found]:
        by_key.setdefault(label_key(name), name)
    spelling = {name: by_key[label_key(name)] for name in found}
    facts = {
        "rows left out at random (data.most_unlabeled)": max(0, table.size - most),
        "rows skipped for having no text": min(table.size, most) - total,
        "rows with no label": total - labelled if labelled else 0,
        "labels merged with another spelling": listing(sorted(set(found) - {*spelling.values()})),
        **_remarks(table, columns),
    }
    notices = [*table.notices]
    notices += [f"{table.name}: {what}: {count}." for what, count in facts.items() if count]
    if origin in ("validation", "test"):
        if not labelled:
            raise L2AError(f"No row of {table.name} has a label.")
        notices += form.check_known(table.name, list(spelling.values()), known)
    return spelling, notices


def _remarks(table: Scan, columns: Columns) -> Counter[str]:
    if not (columns.label and columns.form.by_word):
        return Counter()
    cells = ((record.get(columns.text[0]), record.get(columns.label)) for record in table.records)
    return Counter(
        one for text, cell in cells for one in columns.form.remarks(text, cell, table.name)
    )


def _respelt(rows: Iterable[Row], form: LabelForm, spelling: Mapping[str, str]) -> Iterator[Row]:
    if all(name == spelt for name, spelt in spelling.items()):
        return iter(rows)
    return (replace(r, label=form.respelt(r.label, spelling)) if r.label else r for r in rows)
