"""Label cleaning, skewed classes, Chinese, and retrieval at scale, on the default models.

    python benchmarks/checks.py DATA PART... --out runs/checks

Finished runs are not repeated. `retrieval` is timed, so run nothing else beside it.
"""

import json
import random
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from measuring import parser_for, print_row
from selection import TINY
from splits import draw, draw_skewed, texts

import l2a
from l2a.options import preset_settings

MODELS = ("teacher", "baseline", "student")


class Checks:
    """Each public method is a part, which prints its rows."""

    def __init__(self, data: Path, out: Path, seeds: int, preset: str) -> None:
        self._data, self._out, self._seeds, self._preset = data, out, range(seeds), preset

    def clean(self) -> None:
        for name, classes in {"snips": None, "clinc150": 10, "subj": None}.items():
            runs = [
                self._saved(f"clean {name} {s}", partial(self._clean, name, classes, s))
                for s in self._seeds
            ]
            print_row(
                name, *(" ".join(f"{run[k]:.0%}" for run in runs) for k in ("recall", "precision"))
            )

    def skew(self) -> None:
        for seed in self._seeds:
            rows, _, test = draw_skewed(self._data / "tweet_offensive", seed)
            for arm, settings in {
                "default": {},
                "unweighted": preset_settings("unweighted"),
            }.items():
                self._train(f"skew {arm}", "macro_f1", seed, rows, test, settings)

    def chinese(self) -> None:
        for seed in self._seeds:
            split = draw(self._data / "zh_waimai", 40, seed)
            self._train("chinese", "accuracy", seed, split.labelled, split.test, {})

    def retrieval(self) -> None:
        """A million lines, each of two halves of real texts, under the tiny encoder."""
        split, corpus = draw(self._data / "clinc150", 1, 0), self._out / "million.txt"
        words, rng, lines = [text.split() for text in texts(split.rest)], random.Random(0), {}
        while len(lines) < 1_000_000:
            first, second = rng.sample(words, 2)
            lines[" ".join(first[: len(first) // 2] + second[len(second) // 2 :])] = None
        corpus.write_text("\n".join(lines), encoding="utf-8")
        settings = {"model": TINY["student.model"], "index": str(self._out / "index")}
        for name in ("building", "with the saved index"):
            start = time.perf_counter()
            options = {"unlabeled": corpus, "per_row": 10, "settings": {"retrieval": settings}}
            found = l2a.augment(split.labelled, generator="retrieval", **options)
            print_row(name, f"{time.perf_counter() - start:.0f} s", f"{len(found)} texts")

    def _clean(self, name: str, classes: int | None, seed: int) -> dict[str, float]:
        rows, rng = draw(self._data / name, 50, seed, classes).labelled, random.Random(seed)
        known = sorted({row["label"] for row in rows})
        flipped = set(rng.sample(range(len(rows)), len(rows) // 10))
        for index in sorted(flipped):
            rows[index]["label"] = rng.choice([k for k in known if k != rows[index]["label"]])
        listed = {row["row"] for row in l2a.clean(rows, seed=seed)}
        right = len(listed & flipped)
        return {"recall": right / len(flipped), "precision": right / max(1, len(listed))}

    def _train(
        self, name: str, metric: str, seed: int, rows: Any, test: Any, settings: Any
    ) -> None:
        options = {"test": test, "seed": seed, "preset": self._preset, "settings": settings}
        name = f"{name} {self._preset} {seed}"
        metrics = self._saved(name, lambda: l2a.distill(rows, **options).metrics)
        print_row(name, *(f"{100 * metrics[model][metric]:.1f}" for model in MODELS))

    def _saved(self, name: str, run: Callable[[], Any]) -> Any:
        if not (file := self._out / f"{name}.json").exists():
            file.write_text(json.dumps(run()))
        return json.loads(file.read_text())


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("parts", nargs="+", choices=[n for n in vars(Checks) if n[0] != "_"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--preset", default="default")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for part in arguments.parts:
        getattr(Checks(arguments.data, arguments.out, arguments.seeds, arguments.preset), part)()


if __name__ == "__main__":
    main()
