"""A run's curves, as coordinates for the page to draw."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from l2a.reporting.recorder import Recorder

Points = Sequence[tuple[float, float]]
# The plot's corners within a picture of 320 by 170.
_LEFT, _RIGHT, _TOP, _BOTTOM = 42, 306, 10, 148
_MOST_POINTS = 60


class Chart(NamedTuple):
    title: str
    note: str
    lines: dict[str, list[tuple[float, float]]]
    #: Each tick's place and text.
    across: list[tuple[float, str]]
    up: list[tuple[float, str]]


def run_charts(recorder: Recorder, metric: str) -> list[Chart]:
    outcomes = recorder.outcomes
    losses = {name: _totals(steps) for name, steps in recorder.losses.items()}
    distilled = _totals([terms for outcome in outcomes for terms in outcome.losses])
    validation = [(step, scores[metric]) for step, scores in recorder.validation.items()]
    rewards = [(o.step, float(o.paid.mean())) for o in outcomes if o.rewards is not None]
    rates = [(outcome.step, float(outcome.kept.mean())) for outcome in outcomes]
    charts = [
        _chart("Loss on the labels", "By step.", losses),
        _chart("The student's loss", "On labels and kept samples.", {"student": distilled}),
        _chart(
            f"Validation {metric}",
            "Only until these rows start to train the student.",
            {"student": validation},
        ),
        _chart("Reward", "The mean for a decision, while it is paid.", {"student": rewards}),
        _chart("Keep rate", "The share of each round.", {"student": rates}, (0, 1)),
    ]
    return [chart for chart in charts if chart]


def _totals(steps: Sequence[Mapping[str, float]]) -> Points:
    return [(step, terms["total"]) for step, terms in enumerate(steps, start=1)]


def _chart(
    title: str, note: str, series: Mapping[str, Points], span: tuple[float, float] | None = None
) -> Chart | None:
    lines = {name: _averaged(points) for name, points in series.items() if points}
    if not lines:
        return None
    values = np.concatenate(list(lines.values()))[:, 1]
    last = max(points[-1][0] for points in series.values() if points)
    across = MaxNLocator(5, integer=True).tick_values(0, last)
    low, high = span or (values.min(), values.max())
    margin = 0.05 if np.isclose(low, high) else 0
    up = MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]).tick_values(low - margin, high + margin)

    def x(step: float) -> float:
        return round(float(np.interp(step, (across[0], across[-1]), (_LEFT, _RIGHT))), 1)

    def y(value: float) -> float:
        return round(float(np.interp(value, (up[0], up[-1]), (_BOTTOM, _TOP))), 1)

    return Chart(
        title,
        note,
        {name: [(x(step), y(value)) for step, value in line] for name, line in lines.items()},
        [(x(step), f"{step:.0f}") for step in across],
        [(y(value), f"{round(value, 9) + 0:.4g}") for value in up],
    )


def _averaged(points: Points) -> np.ndarray:
    """Means of neighbours, which keep a long run's line readable and the file small."""
    groups = np.array_split(np.array(points, float), min(len(points), _MOST_POINTS))
    return np.array([group.mean(axis=0) for group in groups])
