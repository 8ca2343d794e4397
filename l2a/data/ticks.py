"""A column for each label, in which a row is ticked if it has that label."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from l2a.data.cells import is_missing, single
from l2a.data.records import Record, label_key
from l2a.errors import L2AError

_TICKED = dict.fromkeys(("1", "true", "yes", "y", "x"), True)
_TICKED |= dict.fromkeys(("0", "false", "no", "n"), False)


def ticked_columns(records: Iterable[Record], besides: Collection[str]) -> tuple[str, ...]:
    """The columns that mostly hold ticks. Any other cell in one is a mistake, and is refused."""
    filled, ticks = Counter[str](), Counter[str]()
    for record in records:
        cells = {k: v for k, v in record.items() if k not in besides and not is_missing(v)}
        filled.update(cells.keys())
        ticks.update(column for column, cell in cells.items() if _tick(cell) is not None)
    return tuple(column for column, count in filled.items() if ticks[column] > count / 2)


def ticked_names(record: Record, columns: Sequence[str], place: str) -> list[str] | None:
    """None if all of these cells are empty."""
    ticks = {name: _tick(cell) for name in columns if not is_missing(cell := record.get(name))}
    for name in (name for name, tick in ticks.items() if tick is None):
        found = single(record[name], place, name)
        raise L2AError(
            f"{place}: expected 0 or 1 for the label {name!r}, found {found!r:.60}. If that column"
            " is no label, remove it."
        )
    return [name for name, tick in ticks.items() if tick] if ticks else None


def _tick(cell: Any) -> bool | None:
    return _TICKED.get(label_key(text)) if len(text := str(cell).strip()) <= 5 else None
