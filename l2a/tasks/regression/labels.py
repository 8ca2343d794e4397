"""Labels that are numbers on the user's scale."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from l2a.data.labels import LabelForm, name_in
from l2a.data.records import Row
from l2a.errors import L2AError

NUMBER = re.compile(r"[-+−]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?")
# Past this, a squared error no longer fits a model's numbers.
_LARGEST = 1e15
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")


def number_in(text: str) -> float | None:
    """The number that a cell holds, with a decimal point or comma."""
    text = unicodedata.normalize("NFKC", text)
    return float(text.replace(",", ".").replace("−", "-")) if NUMBER.fullmatch(text) else None


class Scores(LabelForm):
    task = "regression"
    classes = False
    column_names = ("label", "score")

    def read(
        self, text: str, tokens: list[str] | None, cell: Any, place: str, column: str
    ) -> tuple[str, str | None]:
        if not (written := name_in(cell, place, column)):
            return text, None
        if _THOUSANDS.fullmatch(written):
            raise L2AError(
                f"{place}: the comma of the score {written!r} may mark thousands or decimals. Save"
                " the scores with a decimal point and no other mark, or for classes pass --task"
                " classification."
            )
        if (number := number_in(written)) is None:
            raise L2AError(
                f"{place}: expected a number as the score, found {written!r:.60}. Empty the cell,"
                " or for classes pass --task classification."
            )
        if abs(number) > _LARGEST:
            raise L2AError(f"{place}: the score {written:.60} is over the limit of {_LARGEST:.0e}.")
        return text, repr(number)

    def names(self, label: str) -> list[str]:
        return []

    def label_for(self, name: str) -> str:
        return "0.0"

    def value(self, label: str) -> float:
        return float(label)

    def told(self, text: str, label: str) -> str:
        return f"{score:.4g}" if abs(score := float(label)) < 100 else f"{score:.1f}"

    def described(self, labels: Sequence[str]) -> dict[str, Any]:
        scores = list(map(float, labels))
        return {"scores": {"min": min(scores), "mean": fmean(scores), "max": max(scores)}}

    def check_training(
        self, name: str, counts: Mapping[str, int], rows: Sequence[Row]
    ) -> list[str]:
        if len({row.label for row in rows}) < 2:
            raise L2AError(f"Training needs rows with different scores, and {name} has none.")
        return []
