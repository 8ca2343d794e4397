"""The shipped selector against its controls. Each part is a set of `l2a.compare` runs.

    python benchmarks/selection.py DATA PART... --out runs/selection

DATA has a folder for each set. Finished students are not trained again. The parts `timed` and
`default-student` compare seconds, so run nothing else beside them.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from splits import HEADLINE, draw, texts

import l2a
from l2a.reporting.comparison import Comparison, mean_and_margin

TEACHER = {
    "teacher": {"steps": 100, "tolerated_loss": 0.005, "rank": None, "label_names": False},
    "data.long_text": None,
}
TINY = {
    "student.model": "google/bert_uncased_L-2_H-128_A-2",
    "student.steps": 200,
    "student.learning_rate": 4e-4,
}
MIXED = {
    "data.max_length": 64,
    "generation.generators": ["mlm"],
    "generation.parents": ["train"],
    "generation.weights": {"mlm": 4, "source": 2},
    "generation.pool_size": 4200,
}
PLAIN = {"generation.real": [], "generation.pool_size": 2400}
# Edited lightly, or the inherited labels would be poor before any was corrupted.
INHERITED = PLAIN | {
    "mlm": {"edit_rate": [0.05, 0.25], "temperature": 1, "top_k": 10},
    "student.inherit_labels": True,
    "losses": {"labels": 1, "logits": 0, "embedding": 0},
}
RULES = ("confidence", "agreement", "divergence", "closeness", "real-first")
Results = Iterator[tuple[str, Comparison]]


def arm(selector: str, *settings: dict[str, Any], **selection: Any) -> dict[str, Any]:
    merged = {key: value for layer in settings for key, value in layer.items()}
    return {**merged, "selection": {"selector": selector, **selection}}


class Benchmark:
    """Each public method is a part, which yields a comparison for each data set."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._data, self._out, self._seeds = arguments.data, arguments.out, arguments.seeds
        self._sets, self._shuffled = arguments.sets, arguments.shuffled

    def timed(self) -> Results:
        for name in self._sets or HEADLINE:
            yield name, self._at_equal_time(name, TINY)

    def default_student(self) -> Results:
        for name in self._sets or ("sst2", "trec"):
            yield name, self._at_equal_time(name, {"student.steps": 150})

    def rules(self) -> Results:
        arms = {name: arm(name) for name in ("random", "ppo", *RULES)}
        arms["real only"] = arm("all", {"generation": {"parents": [], "real": ["unlabeled"]}})
        if self._shuffled:
            arms["shuffled rewards"] = arm(str(self._shuffled), reward="shuffled")
        return self._on_each(arms)

    def references(self) -> Results:
        paper = {"pretrained": False, "reward": "metric", "rewarded_share": 0.7, "gate_share": 1}
        arms = {name: arm(name) for name in ("random", "ppo", "regression", "reward")}
        arms["ppo, frozen"] = arm("ppo", rewarded_share=0)
        arms["the paper's reward"] = arm("reinforce", **paper)
        # With half the pool to draw, the mix has room to move.
        for name, share in (("fixed", 1), ("moving", 0.25)):
            half = {"generation.pool_size": 2100, "generation.uniform_share": share}
            arms[f"half the pool, {name} mix"] = arm("ppo", half)
        return self._on_each(arms)

    def plain(self) -> Results:
        return self._on_each({name: arm(name, PLAIN) for name in ("random", "ppo")})

    def corrupted(self) -> Results:
        noisy = {"generation.label_noise": 0.4}
        arms = {name: arm(name, noisy) for name in ("random", "agreement", "ppo")}
        return self._on_each(arms | {"random, no corruption": arm("random")}, INHERITED)

    def source(self) -> Results:
        target = draw(self._data / "amazon_kitchen", 20, 0)
        source = draw(self._data / "amazon_electronics", 600, 0).labelled
        settings = TINY | {"data.max_length": 96, "teacher.steps": 40, "generation.pool_size": 2400}
        settings |= {"generation.generators": ["mlm"]}
        options = {"test": target.test, "selectors": ["all", "ppo"], "settings": settings}
        curves = {}
        for name, rows in {"no source": None, "source": source}.items():
            result = self._compare(f"kitchen, {name}", target.labelled, source=rows, **options)
            curves |= {f"{name}, {arm}": seeds for arm, seeds in result.curves.items()}
        yield "amazon_kitchen", Comparison(result.metric, curves)

    def _on_each(self, arms: dict[str, Any], shared: dict[str, Any] | None = None) -> Results:
        for name in self._sets or HEADLINE:
            yield name, self._on_mixed(name, arms, TINY | (shared or {}))

    def _at_equal_time(self, name: str, student: dict[str, Any]) -> Comparison:
        """Keep-all gets the selector's teacher calls, and as many steps as fill its time."""
        arms = {selector: arm(selector) for selector in ("random", "all", "ppo")}
        first = self._on_mixed(name, arms, student)
        keys = "steps", "teacher_calls", "seconds", "student_seconds"
        plain, ours = ({k: first.finals(one, k).mean() for k in keys} for one in ("all", "ppo"))
        a_call = (plain["seconds"] - plain["student_seconds"]) / plain["teacher_calls"]
        left = ours["seconds"] - a_call * ours["teacher_calls"]
        labelled = len(draw(self._data / name, HEADLINE[name], 0).labelled)
        budget = {
            # A tenth more, as some of its seconds go to starting and not to steps.
            "student.steps": round(1.1 * plain["steps"] * left / plain["student_seconds"]),
            "generation.pool_size": round(ours["teacher_calls"]) - labelled,
        }
        return self._on_mixed(name, arms | {"all, equal time": arm("all", budget)}, student)

    def _on_mixed(self, name: str, arms: dict[str, Any], shared: dict[str, Any]) -> Comparison:
        split = draw(self._data / name, HEADLINE[name], 0)
        others = [draw(self._data / other, 0, 0).rest[:400] for other in HEADLINE if other != name]
        return self._compare(
            name,
            split.labelled,
            test=split.test,
            unlabeled=texts(split.rest[:600]),
            source=[text for rows in others for text in texts(rows)],
            arms=arms,
            settings=MIXED | shared,
        )

    def _compare(self, name: str, train: Any, **options: Any) -> Comparison:
        out = self._out / name
        return l2a.compare(
            train, config=TEACHER, out=out, seeds=self._seeds, points=1, progress=True, **options
        )


def print_table(results: dict[str, Comparison]) -> None:
    """Accuracy by set, and the mean's lead over the first arm, paired by seed."""
    arms = list(next(iter(results.values())).curves)
    print(f"| arm | {' | '.join(results)} | mean | gain | teacher calls | seconds |")
    control = np.array([100 * result.finals(arms[0]) for result in results.values()])
    for name in arms:
        scores = np.array([100 * result.finals(name) for result in results.values()])
        gain, margin = mean_and_margin((scores - control).mean(axis=0))
        calls, seconds = (
            np.mean([result.finals(name, key) for result in results.values()])
            for key in ("teacher_calls", "seconds")
        )
        cells = [f"{mean:.1f}" for mean in (*scores.mean(axis=1), scores.mean())]
        cells += [f"{gain:+.1f} ± {margin or 0:.1f}", f"{calls:,.0f}", f"{seconds:.1f}"]
        print(f"| {name} | {' | '.join(cells)} |")


def main() -> None:
    parts = [name.replace("_", "-") for name in vars(Benchmark) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--sets", nargs="+", choices=HEADLINE)
    parser.add_argument("--shuffled", type=Path, help="A policy trained on shuffled rewards.")
    arguments = parser.parse_args()
    for part in arguments.parts:
        results = dict(getattr(Benchmark(arguments), part.replace("-", "_"))())
        print(f"\n{part}\n")
        print_table(results)


if __name__ == "__main__":
    main()
