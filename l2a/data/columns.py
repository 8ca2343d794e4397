"""Finding the columns of a table that hold the texts and the label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from l2a.data.formats.headers import NO_HEADER
from l2a.data.labels import CLASSES, LabelForm
from l2a.data.records import (
    FURTHER_LABEL_NAMES,
    FURTHER_TEXT_NAMES,
    LABEL_NAMES,
    LAST_LABEL_NAMES,
    PAIR_NAMES,
    TEXT_NAMES,
    TOKEN_NAMES,
    Line,
    folded,
    is_usual_name,
)
from l2a.data.tables import Scan
from l2a.data.ticks import ticked_columns
from l2a.errors import L2AError, listing
from l2a.progress import say


@dataclass(frozen=True)
class Columns:
    """Which columns hold the text, the second text of a pair and the label, and in what form."""

    text: tuple[str, ...]
    label: str | None
    pair: str | None = None
    form: LabelForm = CLASSES
    #: A column for each label, which together stand for the one named in `label`.
    ticked: tuple[str, ...] = ()

    @property
    def used(self) -> set[str | None]:
        return {*self.all_text, self.label, *self.ticked}

    @property
    def all_text(self) -> tuple[str, ...]:
        return (*self.text, self.pair) if self.pair else self.text

    @classmethod
    def from_stored(cls, manifest: Mapping[str, Any], form: LabelForm) -> Self:
        texts = tuple(manifest["text_columns"])
        return cls(texts, manifest["label_column"], manifest.get("pair_column"), form)

    def stored(self) -> dict[str, object]:
        """As a manifest holds them."""
        return {"text_columns": self.text, "pair_column": self.pair, "label_column": self.label}


def find_columns(
    table: Scan,
    text: Sequence[str] = (),
    label: str | None = None,
    pair: str | None = None,
    form: LabelForm = CLASSES,
    *,
    need_label: bool = False,
) -> Columns:
    """Find the named columns, or the usual ones where no name is given."""
    return with_label(table, replace(_find_texts(table, text, pair), form=form), label, need_label)


def columns_like(
    table: Scan, trained: Columns, text: Sequence[str] = (), pair: str | None = None
) -> Columns:
    """A further input's text columns: the named ones, those of training, or the usual ones."""
    present = tuple(name for name in trained.text if match_column(table, name))
    if present and not text and present != trained.text and table.columns != ["text"]:
        say(
            f"{table.name}: of the text columns {listing(trained.text)}, it has {listing(present)}."
        )
    # Offsets count in the text as it was written, so that goes before its tokens.
    if present and folded(present[0]) in TOKEN_NAMES and (written := _first(table, TEXT_NAMES)):
        present = present if trained.form.classes else (written,)
    if not trained.pair:
        if pair:
            raise L2AError("This model reads single texts. Leave --pair-column out.")
        return Columns(_find_text(table, text or present), None, None, trained.form)
    found = _find_texts(table, text or present, pair or match_column(table, trained.pair))
    found = found if found.pair or text else _find_texts(table, (), None)
    if not found.pair:
        raise _missing(table, trained.pair, "--pair-column")
    return replace(found, form=trained.form)


def with_label(table: Scan, columns: Columns, name: str | None, needed: bool) -> Columns:
    """The same columns with the named label column, or else the usual one."""
    taken = columns.all_text
    found = (
        _require(table, name, "--label-column")
        if name
        else _first(table, columns.form.column_names, taken)
        or _usual(table, LABEL_NAMES, "--label-column", taken)
        or _first(table, FURTHER_LABEL_NAMES, taken)
    )
    if found is None and (needed or columns.form.several):
        ticked = ticked_columns(table.records, taken)
        if len(ticked) > 1 and columns.form.several:
            return replace(columns, label="labels", ticked=ticked)
    if found is None and len(last := _present(table, LAST_LABEL_NAMES, taken)) == 1:
        found = last[0]
    if found is None and needed:
        hint = f" If each of {listing(ticked, 3)} is a label, pass --task multi-label."
        raise L2AError(f"{_missing(table, 'label', '--label-column')}{hint * (len(ticked) > 1)}")
    if found in taken:
        raise L2AError(f"Column {found!r} of {table.name} cannot be both text and label.")
    return replace(columns, label=found, ticked=())


def match_column(table: Scan, name: str | None) -> str | None:
    """The column with this name, in any case and spacing. A number names one that has no name."""
    if name is None or name in table.columns:
        return name
    keys = folded(name), f"column {name}"
    return next((column for column in table.columns if folded(column) in keys), None)


def _find_texts(table: Scan, text: Sequence[str], pair: str | None) -> Columns:
    """Columns with the names of a pair are one, unless another is asked for or is the text."""
    named = tuple(_require(table, name, "--text-column") for name in text)
    usual = [tuple(match_column(table, name) for name in names) for names in PAIR_NAMES]
    usual = [found for found in usual if all(found)]
    if pair:
        second = _require(table, pair, "--pair-column")
        firsts = [str(first) for first, other in usual if other == second]
        texts = _find_text(table, named or firsts[:1])
        if second in texts:
            raise L2AError(f"Column {second!r} of {table.name} cannot be both texts of a pair.")
        return Columns(texts, None, second)
    plain = named or tuple(_present(table, TEXT_NAMES, ())[:1])
    wanted = (one for one in usual if one == named or (not named and one[:1] == (plain or one[:1])))
    if found := next(wanted, None):
        return Columns((str(found[0]),), None, found[1])
    return Columns(_find_text(table, named), None)


def _find_text(table: Scan, names: Sequence[str]) -> tuple[str, ...]:
    if names:
        return tuple(_require(table, name, "--text-column") for name in names)
    if usual := _usual(table, TEXT_NAMES, "--text-column") or _first(table, TOKEN_NAMES):
        return (usual,)
    if len(further := _present(table, FURTHER_TEXT_NAMES, ())) == 1:
        return (further[0],)
    raise _missing(table, "text", "--text-column")


def _require(table: Scan, name: str, flag: str) -> str:
    if (column := match_column(table, name)) is None:
        raise _missing(table, name, flag)
    return column


def _present(table: Scan, names: Sequence[str], taken: Sequence[str]) -> list[str]:
    found = (match_column(table, name) for name in names)
    return [column for column in found if column and column not in taken]


def _first(table: Scan, names: Sequence[str], taken: Sequence[str] = ()) -> str | None:
    return next(iter(_present(table, names, taken)), None)


def _usual(table: Scan, names: Sequence[str], flag: str, taken: Sequence[str] = ()) -> str | None:
    found = _present(table, names, taken)
    if len(found) > 1 and folded(found[0]) != names[0]:
        raise L2AError(f"{table.name} has the columns {listing(found)}. Choose with {flag}.")
    return found[0] if found else None


def _missing(table: Scan, name: str, flag: str) -> L2AError:
    if table.columns == ["text"] and flag == "--label-column":
        return L2AError(
            f"{table.name} holds texts and no labels. Give a table with the columns text and label,"
            " or a folder for each class."
        )
    first = next(iter(table.records))
    doubtful = isinstance(first, Line) and not any(
        is_usual_name(column) or column.startswith("column ") for column in table.columns
    )
    hint = f" If that is a row and no header, name the file as '{table.name}#{NO_HEADER}'."
    return L2AError(
        f"{table.name} has no column {name!r}; it has {listing(table.columns)}."
        f" Pass {flag} with one of these.{hint * doubtful}"
    )
