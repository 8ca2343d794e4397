"""l2a and its peers on the same labels, over paired splits.

    python benchmarks/accuracy.py DATA --out runs/benchmarks [--methods ...] [--plot curve.png]

DATA has a folder for each set. Finished runs are not repeated, so empty --out after a change.
To add to the published scores, and not repeat those either, pass --scores benchmarks/scores.csv.
"""

import csv
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from measuring import Case, measure, parser_for, print_row
from splits import HEADLINE

from l2a.reporting.comparison import mean_and_margin

UNLABELED = 2000
METHODS: dict[str, dict[str, Any]] = {
    "setfit": {"method": "peers:setfit"},
    "tfidf": {"method": "peers:tfidf"},
    "model2vec": {"method": "peers:model2vec"},
    "default": {"method": "ours:distill"},
    "quick": {"method": "ours:distill", "options": {"preset": "quick"}},
    "compact": {"method": "ours:student", "options": {"preset": "compact"}},
    "unlabeled": {"method": "ours:student", "unlabeled": UNLABELED},
    "half": {"method": "ours:student", "unlabeled": UNLABELED, "halved": True},
    "setfit-distilled": {"method": "peers:setfit_distilled", "unlabeled": UNLABELED},
    "thorough": {"method": "ours:student", "unlabeled": 7000, "options": {"preset": "thorough"}},
}
CURVE = {"default": "l2a", "setfit": "SetFit", "tfidf": "TF-IDF"}
CURVE_SET, CURVE_LABELS = "trec", (5, 10, 20)
_KEY, _MODELS = ["method", "set", "labels a class", "split"], ["accuracy", "teacher", "baseline"]


def case_of(method: str, data: Path, name: str, seed: int = 0) -> Case:
    return Case(data=str(data / name), per_class=HEADLINE[name], seed=seed, **METHODS[method])


class Scores:
    """A file with a row for each run. A run that it lacks is made, and added."""

    def __init__(self, file: Path, data: Path, out: Path) -> None:
        self._file, self._data, self._out = file, data, out
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(",".join(_KEY + _MODELS) + "\n")

    def of(self, method: str, name: str, seed: int, per_class: int = 0) -> dict[str, float]:
        """Percentages. With no `per_class`, the set has its usual number of labels."""
        case = replace(
            case_of(method, self._data, name, seed), per_class=per_class or HEADLINE[name]
        )
        key = [method, name, str(case.per_class), str(seed)]
        with self._file.open() as file:
            row = next((row for row in csv.reader(file) if row[: len(key)] == key), None)
        if row is None:
            found = measure(case, self._out)
            row = key + [f"{100 * found[m]:.2f}" if m in found else "" for m in _MODELS]
            with self._file.open("a") as file:
                print(*row, sep=",", file=file)
        return {m: float(cell) for m, cell in zip(_MODELS, row[len(key) :], strict=True) if cell}


def print_table(results: dict[str, list[list[dict[str, Any]]]], sets: list[str]) -> None:
    """By method, set and split. Gains are over the first method, paired by split."""

    def numbers(runs: list[list[dict[str, Any]]], key: str) -> Any:
        return np.array([[run[key] for run in by_split] for by_split in runs])

    def lead(gains: Any) -> str:
        gain, margin = mean_and_margin(gains)
        return f"{gain:+.1f}" + (f" ± {margin:.1f}" if margin else "")

    control = numbers(next(iter(results.values())), "accuracy")
    print_row("method", *sets, "mean", "gain", "gain by set")
    for method, runs in results.items():
        for key in runs[0][0]:
            scores = numbers(runs, key)
            means = (f"{mean:.1f}" for mean in (*scores.mean(axis=1), scores.mean()))
            gains = lead((scores - control).mean(axis=0)), ", ".join(map(lead, scores - control))
            name = method if key == "accuracy" else f"its {key}"
            print_row(name, *means, *gains)


def plot_curve(known: Scores, splits: int, file: Path) -> None:
    from matplotlib.figure import Figure

    axes = (figure := Figure((6, 3.4), layout="constrained")).subplots()
    for method, title in CURVE.items():
        scores = [
            np.mean(
                [known.of(method, CURVE_SET, seed, count)["accuracy"] for seed in range(splits)]
            )
            for count in CURVE_LABELS
        ]
        print_row(title, *(f"{score:.1f}" for score in scores))
        axes.plot(CURVE_LABELS, scores, marker="o", label=title)
    axes.set(xscale="log", xlabel="labels a class", ylabel=f"accuracy on {CURVE_SET.upper()}, %")
    axes.set_xticks(CURVE_LABELS, CURVE_LABELS)
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(file, dpi=130)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=list(METHODS)[:-1])
    parser.add_argument("--sets", nargs="+", choices=HEADLINE, default=list(HEADLINE))
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--plot", type=Path, help="Also plot accuracy against labels a class.")
    parser.add_argument("--scores", type=Path, help="Where to keep each run's scores.")
    asked = parser.parse_args()
    known = Scores(asked.scores or asked.out / "scores.csv", asked.data, asked.out)
    results = {
        method: [[known.of(method, name, i) for i in range(asked.splits)] for name in asked.sets]
        for method in asked.methods
    }
    if results:
        print_table(results, asked.sets)
    if asked.plot:
        plot_curve(known, asked.splits, asked.plot)


if __name__ == "__main__":
    main()
