"""New rows in the shape of the file that they were made from."""

from collections.abc import Sequence
from typing import Any

from l2a.augmentation.offers import Offer
from l2a.data.columns import Columns
from l2a.data.records import sides
from l2a.data.tables import Table
from l2a.data.writers import beside


class Records(list[dict[str, Any]]):
    """The new rows, which know their first columns even if there are none."""

    columns: tuple[str, ...]


def as_records(table: Table, columns: Columns, taken: Sequence[Offer]) -> Records:
    records, form, texts = Records(), columns.form, ("text", "text_pair")[: 1 + bool(columns.pair)]
    records.columns = (*texts, *form.written_as, "parent", "generator")
    # The input's other ways of writing its text or tags would not fit the new text.
    restated = (column for column in table.columns if form.restates(column, table.records[0]))
    stale = {*columns.used, *restated}
    names = beside(records.columns, (column for column in table.columns if column not in stale))
    for _, row, name, variant, label in sorted(taken, key=lambda offer: offer.row.index):
        new: dict[str, Any] = dict(zip(texts, sides(variant.text), strict=False))
        new |= form.written(variant.text, label) | {"parent": row.index, "generator": name}
        own = table.records[row.index]
        records.append(new | {names[k]: v for k, v in own.items() if k in names} if names else new)
    return records
