"""Which kind of task a table's labels pose, and in which columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from l2a.config import Config
from l2a.data.cells import is_missing, listed
from l2a.data.columns import Columns, find_columns
from l2a.data.formats.line_formats import TAG
from l2a.data.labels import CLASSES
from l2a.data.records import FURTHER_LABEL_NAMES, TOKEN_NAMES, folded
from l2a.data.tables import Table
from l2a.errors import L2AError, listing
from l2a.tasks import form_of
from l2a.tasks.entities.labels import holds_spans
from l2a.tasks.multi_label.labels import SEPARATORS
from l2a.tasks.regression.labels import number_in

# A few stray cells among scores or tags are mistakes, which reading then points to.
_MOSTLY = 0.8
_PLAIN_TAG = re.compile(r"O|[BIESM]-.+")


def find_layout(
    table: Table, config: Config, *, need_label: bool = False
) -> tuple[Columns, list[str]]:
    """The columns, with the form of the named or else the inferred task, and notices about that."""
    data, form = config.data, form_of(config.task) if config.task else CLASSES
    columns = find_columns(
        table, data.text_columns, data.label_column, data.pair_column, form, need_label=need_label
    )
    inferred = columns.pair and not data.pair_column
    notices = [f"{table.name}: {listing(columns.all_text)} are read as a pair."] * bool(inferred)
    if columns.ticked:
        notices.append(f"{table.name}: each of {listing(columns.ticked, 20)} is read as a label.")
    if columns.label and not config.task:
        cells = [cell for r in table.records if not is_missing(cell := r.get(columns.label))]
        tokens = any(folded(column) in TOKEN_NAMES for column in columns.text)
        task, meaning = _infer(cells, tokens, f"Column {columns.label!r} of {table.name}")
        columns = replace(columns, form=form_of(task))
        # Unlabelled posts come with columns such as `score` and `entities` too.
        doubtful = (
            not (need_label or data.label_column)
            and folded(str(columns.label)) in FURTHER_LABEL_NAMES
        )
        if doubtful and columns.form.classes:
            columns = replace(columns, label=None)
        if meaning:
            notices.append(
                f"{table.name}: the labels are read as {meaning}. For one class a row, pass"
                " --task classification."
            )
    if columns.pair and columns.form.by_word:
        raise L2AError(f"Entities are found in single texts, and {table.name} has pairs.")
    return columns, notices


def _infer(cells: Sequence[Any], tokens: bool, name: str) -> tuple[str, str | None]:
    """The task, and how the labels are read if they could have been classes."""
    lists = [items for cell in cells if (items := listed(cell)) is not None]
    if any(map(holds_spans, lists)) or _tags(lists, tokens):
        return "entities", None
    if any(len(items) != 1 for items in lists):
        return "multi-label", "several a row" if isinstance(cells[0], str) else None
    texts = Counter(str(cell).strip() for cell in cells)
    if lists:
        return "classification", None
    if _tags([words for text in texts if len(words := text.split()) > 1], tokens=False):
        return "entities", None
    scores, several = _scores(texts), _several(texts)
    if scores and _may_be_numbered(texts):
        raise L2AError(
            f"{name} may hold scores with decimal commas, or several labels a row. Pass"
            " --task regression or --task multi-label."
        )
    if scores or several:
        return ("regression", "scores") if scores else ("multi-label", "several a row")
    return "classification", None


def _tags(lists: Sequence[Sequence[Any]], tokens: bool) -> bool:
    items = [item for items in lists for item in items]
    if tokens:
        return bool(items) and any(
            len(items) > 1 or TAG.fullmatch(str(items[0])) for items in lists if items
        )
    tags = [one for one in items if isinstance(one, str) and TAG.fullmatch(one)]
    mostly = len(tags) > (0.5 if "O" in tags else _MOSTLY) * len(items)
    return mostly and any(map(_PLAIN_TAG.fullmatch, tags))


def _scores(texts: Counter[str]) -> bool:
    """Integers are classes. So are two values, and codes such as 1.1 beside 1.10."""
    numbers = {text: number for text in texts if (number := number_in(text)) is not None}
    fractions = [number for number in numbers.values() if not number.is_integer()]
    padded = any(text + "0" in numbers for text, n in numbers.items() if not n.is_integer())
    # Among codes, every one has its second part.
    coded = padded and len(fractions) == len(numbers) and len(numbers) < 0.3 * texts.total()
    mostly = sum(texts[text] for text in numbers) >= _MOSTLY * texts.total()
    return bool(fractions) and len(numbers) > 2 and mostly and not coded


def _may_be_numbered(texts: Counter[str]) -> bool:
    """Whether 2,3 may be two labels: its parts stand alone elsewhere, or most rows are whole."""
    if not all(part.strip().isdecimal() for text in texts for part in text.split(",")):
        return False
    whole = sum(count for text, count in texts.items() if "," not in text)
    return whole > texts.total() / 2 or all(p in texts for text in texts for p in text.split(","))


def _several(texts: Counter[str]) -> bool:
    """A mark joins labels if their parts also stand alone, or in either place."""
    mark = next((mark for mark in SEPARATORS if any(mark in text for text in texts)), None)
    parted = {tuple(folded(part) for part in text.split(mark)) for text in texts} if mark else set()
    joined = [parts for parts in parted if len(parts) > 1]
    # The parts of `billing|refund` or `Home, Garden` keep their places.
    firsts, lasts = ({parts[end] for parts in parted} for end in (0, -1))
    free = sum(any(part in firsts for part in parts[1:]) and parts[0] in lasts for parts in joined)
    return free > len(joined) / 4
