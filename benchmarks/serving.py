"""The speed of finished models: whole lists, and one text at a time."""

import time
from collections.abc import Callable
from statistics import median
from typing import Any

from measuring import Case
from peers import scored
from splits import texts

_REPEATS, _SINGLES = 3, 200


def setfit(case: Case) -> dict[str, Any]:
    from setfit import SetFitModel

    return _speed(case, SetFitModel.from_pretrained(case.options["folder"]).predict)


def student(case: Case) -> dict[str, Any]:
    import l2a

    return _speed(case, l2a.load(case.options["folder"]).predict)


def _speed(case: Case, predict: Callable[[list[str]], Any]) -> dict[str, Any]:
    def seconds(batch: list[str]) -> float:
        start = time.perf_counter()
        predict(batch)
        return time.perf_counter() - start

    rows = case.split().test
    return scored(predict(texts(rows)), rows) | {
        "texts a second": len(rows) / median(seconds(texts(rows)) for _ in range(_REPEATS)),
        "ms a text": 1000 * median(seconds([text]) for text in texts(rows)[:_SINGLES]),
    }
