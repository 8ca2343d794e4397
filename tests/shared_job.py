"""What test_devices.py runs in one process and in two."""

import json
import os
import random
import sys
from pathlib import Path

from tiny import make_rows

import l2a
from l2a.sharing import Shared


def noted(kind, function):
    def run(*arguments, **options):
        Path(f"{kind(arguments[0])} by {os.environ.get('RANK', 0)}").touch()
        return function(*arguments, **options)

    return run


def refuse(item):
    if item:
        sys.exit("refused by the second")


def main(settings):
    rows, test = make_rows(15, random.Random(0)), make_rows(10, random.Random(1))
    more = [row["text"] for row in make_rows(100, random.Random(2))]
    options = {"test": test, "unlabeled": more, "settings": settings}
    result = l2a.distill(rows, generator=["mlm", "lm", "retrieval"], out="run", **options)
    comparison = l2a.compare(rows, selectors=["ppo"], seeds=3, points=2, **options)
    curves = [[p["kept"], p["macro_f1"]] for curve in comparison.curves["ppo"] for p in curve]
    varied = l2a.augment([f"{text} {text} {text}" for text in more], settings=settings)
    found = [result.metrics["teacher_calls"], curves, [row["text"] for row in varied]]
    try:
        Shared(refuse).map([0, 1])
    except (l2a.L2AError, SystemExit) as error:
        Path("found.json").write_text(json.dumps([*found, str(error).rpartition(": ")[2]]))


if __name__ == "__main__":
    from l2a.environment.assembly import Assembly
    from l2a.generators.lm import LanguageModelGenerator
    from l2a.models.batching import Sheet
    from l2a.models.network import Network

    Network.run = noted(lambda self: f"width {self.head.in_features}", Network.run)
    LanguageModelGenerator._sample = noted(lambda _: "lm", LanguageModelGenerator._sample)
    Assembly.episode = noted(lambda _: "student", Assembly.episode)
    Sheet.inputs = noted(lambda _: sys._getframe(2).f_code.co_name, Sheet.inputs)
    with l2a.cluster() as first:
        if first:
            main(json.loads(sys.argv[1]))
