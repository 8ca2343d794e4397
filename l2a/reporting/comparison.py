"""The result of a comparison: means and confidence intervals, as a table and as a plot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from l2a.data.writers import write_records
from l2a.files import atomic
from l2a.models.manifest import write_manifest

COSTS = {"steps": "student steps", "teacher_calls": "teacher calls", "seconds": "seconds"}


def mean_and_margin(values: Any) -> tuple[float, float | None]:
    """The mean, and half the width of its 95% t interval. A single value has none."""
    if len(values) < 2:
        return float(values[0]), None
    return float(np.mean(values)), float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))


@dataclass(frozen=True)
class Comparison:
    """For each arm, a curve for each seed. The last point of a curve is the finished student."""

    metric: str
    curves: Mapping[str, Sequence[Sequence[Mapping[str, float]]]]
    #: By input, how many test rows also occur in it.
    test_overlap: Mapping[str, int] = field(default_factory=dict)

    def finals(self, arm: str, key: str | None = None) -> np.ndarray:
        """Each seed's last value of the metric, or of another key."""
        return np.array([curve[-1][key or self.metric] for curve in self.curves[arm]])

    @property
    def table(self) -> list[dict[str, Any]]:
        """A row for each arm. `gain` is its lead over the first arm, paired by seed."""
        control, rows = self.finals(next(iter(self.curves))), []
        for arm in self.curves:
            row: dict[str, Any] = {"arm": arm, "seeds": len(control)}
            row[self.metric], row["margin"] = mean_and_margin(self.finals(arm))
            row["gain"], row["gain_margin"] = mean_and_margin(self.finals(arm) - control)
            rows.append(row | {cost: float(self.finals(arm, cost).mean()) for cost in COSTS})
        return rows

    def plot(self) -> Figure:
        """The metric against each cost, with its interval as a band."""
        figure = Figure(figsize=(13, 4.4), layout="constrained")
        for axes, (cost, title) in zip(
            figure.subplots(1, 3, sharey=True), COSTS.items(), strict=True
        ):
            lines = []
            for number, seeds in enumerate(self.curves.values()):
                points = list(zip(*seeds, strict=True))
                costs = [np.mean([seed[cost] for seed in point]) for point in points]
                scores = [mean_and_margin([seed[self.metric] for seed in p]) for p in points]
                means, margins = np.array([(mean, margin or 0) for mean, margin in scores]).T
                lines += axes.plot(costs, means, "osD^"[number // 10 % 4] + "-", markersize=4)
                axes.fill_between(costs, means - margins, means + margins, alpha=0.15)
            axes.set_xlabel(title)
        figure.axes[0].set_ylabel(self.metric)
        # An arm's name is the user's text, and never a formula.
        for text in figure.legend(lines, self.curves, loc="outside right upper").get_texts():
            text.set_parse_math(False)
        return figure

    def save(self, folder: Path) -> None:
        write_records(self.table, folder / "table.csv")
        with atomic(folder / "plot.png") as partial:
            self.plot().savefig(partial, format="png", dpi=120)
        write_manifest(folder / "results.json", {"table": self.table, **vars(self)})
