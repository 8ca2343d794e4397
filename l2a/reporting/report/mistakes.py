"""Where the delivered model is wrong on the scored rows."""

from collections import Counter
from typing import NamedTuple

from l2a.reporting.report.passages import shortened
from l2a.reporting.scores import Scoreboard

_MOST_NAMES, _MOST_ERRORS = 12, 12


class Confusion(NamedTuple):
    names: list[str]
    #: For each right answer, how often each name was predicted, and last any name not shown.
    counts: list[list[int]]
    left_out: int


class Mistake(NamedTuple):
    text: str
    label: str
    predicted: str
    teacher: str


def confusion(board: Scoreboard, model: str) -> Confusion | None:
    """Of many names, only those that are confused most."""
    if not board.rows:
        return None
    names, counts = board.task.confusions(board.details[model]["predicted"], board.labels)
    worst = [name for pair, _ in counts.most_common() if pair[0] != pair[1] for name in pair]
    chosen = set(list(dict.fromkeys(worst + names))[:_MOST_NAMES])
    shown, totals = [name for name in names if name in chosen], Counter[str]()
    for (right, _), count in counts.items():
        totals[right] += count
    rows = [[counts[right, given] for given in shown] for right in shown]
    if left_out := len(names) - len(shown):
        rows = [[*row, totals[right] - sum(row)] for right, row in zip(shown, rows, strict=True)]
    return Confusion(shown, rows, left_out)


def worst_errors(board: Scoreboard, model: str) -> list[Mistake]:
    """The wrong answers with the highest loss."""
    if not board.rows:
        return []
    task, own, taught = board.task, board.details[model], board.details["teacher"]["predicted"]
    pairs = zip(task.found(own["predicted"]), task.found(board.labels), strict=True)
    wrong = [index for index, (given, right) in enumerate(pairs) if given != right]
    found = []
    for index in sorted(wrong, key=lambda index: -own["losses"][index])[:_MOST_ERRORS]:
        text, labels = board.rows[index].text, (board.labels, own["predicted"], taught)
        told = (task.form.told(text, one[index]) for one in labels)
        found.append(Mistake(shortened(text), *map(shortened, told)))
    return found
