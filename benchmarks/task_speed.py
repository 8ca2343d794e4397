"""How fast each task generates and predicts, through Python and the command line.

    python benchmarks/task_speed.py DATA --out runs/tasks

It uses the first split's students of other_tasks.py, and trains those that --out lacks.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from measuring import Case, measure, parser_for, print_row, timed
from other_tasks import SETS, split_of
from splits import Records
from transformers import pipeline

import l2a
from l2a.data.writers import write_records

TASKS = ["conll2003-100", "sick_nli", "stsb", "cooking"]
#: Each generator with its data, and the rows that it is given.
GENERATORS = [
    *(
        (name, "conll2003-100", 5000)
        for name in ("mention-replace", "token-replace", "entity-synonym", "segment-shuffle")
    ),
    *((name, "conll2003-100", 200) for name in ("mlm", "mlm-entity", "melm")),
    ("daga", "conll2003-100", 50),
    ("mlm", "stsb", 200),
]
TEXTS = 2000


def seconds(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def rows_of(data: Path, part: str, count: int) -> Records:
    name, labelled, _ = SETS[part]
    return (split_of(data / name, labelled, 0).rest * count)[:count]


def command(folder: Path, *arguments: Any) -> float:
    return float(timed([sys.executable, "-m", "l2a", *arguments], folder)["seconds"])


def prediction(data: Path, part: str, out: Path) -> None:
    """Texts a second on torch, as an int8 export, and in a pipeline; seconds of `l2a predict`."""
    name, labelled, _ = SETS[part]
    measure(case := Case("other_tasks:distill", str(data / name), labelled), out)
    folder, rows = out / case.name, rows_of(data, part, TEXTS)
    if not (folder / "int8").exists():
        l2a.export(folder / "run", folder / "int8", int8=True)
    texts: list[Any] = [row.get("text") or " ".join(row["tokens"]) for row in rows]
    texts = [(row["text"], row["text_pair"]) for row in rows] if "text_pair" in rows[0] else texts
    ways = [l2a.load(folder / model).predict for model in ("run", "int8")]
    if "tokens" in rows[0]:
        student = str(folder / "run/student")
        stock = pipeline("token-classification", student, aggregation_strategy="first")
        ways.append(partial(stock, batch_size=32))
    rates = [f"{len(texts) / seconds(partial(way, texts))[0]:,.0f}" for way in ways]
    write_records(rows, folder / "rows.jsonl")
    spent = (command(folder, "predict", m, "--input", "rows.jsonl") for m in ("run", "int8"))
    print_row(part, *[*rates, ""][:3], *(f"{one:.1f}" for one in spent))


def generation(data: Path, name: str, part: str, count: int, out: Path) -> None:
    """Loading and tuning a model count."""
    write_records(rows := rows_of(data, part, count), out / "rows.jsonl")
    spent, made = seconds(partial(l2a.augment, rows, generator=name, per_row=8))
    flags = "--output", "new.jsonl", "--generator", name, "--per-row", 8
    whole = command(out, "augment", "rows.jsonl", *flags)
    print_row(name, part, count, f"{len(made):,}", f"{len(made) / spent:,.0f}", f"{whole:.1f}")


if __name__ == "__main__":
    asked = parser_for(__doc__).parse_args()
    for part in TASKS:
        prediction(asked.data, part, asked.out)
    for job in GENERATORS:
        generation(asked.data, *job, asked.out)
