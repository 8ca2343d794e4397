"""Few-label splits of a data folder that holds train.jsonl and test.jsonl."""

import json
import random
from pathlib import Path
from typing import Any, NamedTuple

#: Labels a class.
HEADLINE = {"sst2": 40, "trec": 20, "snips": 10, "banking77": 5}
TEST_ROWS = 1000
Records = list[dict[str, Any]]


class Split(NamedTuple):
    labelled: Records
    #: The other training rows, shuffled.
    rest: Records
    test: Records


def draw(data: Path, per_class: int, seed: int, classes: int | None = None) -> Split:
    train, test = (_read(data / f"{part}.jsonl") for part in ("train", "test"))
    random.Random(seed).shuffle(train)
    random.Random(0).shuffle(test)
    labels = list(dict.fromkeys(row["label"] for row in train))[:classes]
    by_label: dict[str, Records] = {label: [] for label in sorted(labels)}
    rest = []
    for row in (row for row in train if row["label"] in by_label):
        few = by_label[row["label"]]
        (few if len(few) < per_class else rest).append(row)
    test = [row for row in test if row["label"] in by_label][:TEST_ROWS]
    return Split([row for few in by_label.values() for row in few], rest, test)


def draw_skewed(data: Path, seed: int) -> Split:
    """220 labelled rows: two classes at 10 to 1, or more in their own shares."""
    firsts, rest, test = draw(data, 1, seed)
    if len(firsts) > 2:
        return Split(firsts + rest[: 220 - len(firsts)], [], test)
    rare, usual = sorted(labels(firsts), key=labels(rest).count)
    rows = [[row for row in rest if row["label"] == label] for label in (usual, rare)]
    return Split(rows[0][:200] + rows[1][:20], [], test)


def texts(records: Records) -> list[str]:
    return [record["text"] for record in records]


def labels(records: Records) -> list[str]:
    return [record["label"] for record in records]


def _read(path: Path) -> Records:
    """Not through l2a, whose import would be added to the peers' time."""
    return [json.loads(line) for line in path.read_bytes().splitlines()]
