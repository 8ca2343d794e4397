"""The tables that commands print."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from l2a.experiments.policy_training import TrainedSelector
    from l2a.pipeline import Result
    from l2a.reporting.comparison import Comparison


def print_summary(result: Result) -> None:
    """Print each model's size and scores, and say which rows those come from."""
    metrics, task = result.metrics, result.student.task
    names = task.metric_names if metrics["evaluated_on"] else ()
    table = Table("model", box=box.SIMPLE_HEAD)
    for heading in ("parameters", *names, *[f"{task.main_metric}, 95% interval"] * bool(names)):
        table.add_column(heading, justify="right")
    for model in ("teacher", "baseline", "student"):
        entry = metrics[model]
        scores = [task.shown(entry[name]) for name in names]
        scores += [" to ".join(map(task.shown, entry["interval"]))] if names else []
        table.add_row(model, f"{entry['parameters'] / 1e6:.1f}M", *scores)
    Console().print(table)
    print(*_remarks(result), sep="\n")


def _remarks(result: Result) -> list[str]:
    from l2a.resuming.run_folder import REPORT

    metrics, rows = result.metrics, result.metrics["student"].get("rows")
    scored = {
        "test": f"Scored on {rows} test rows.",
        "held_out": f"Estimated on {rows} held-out rows, which the saved model then learnt.",
        None: "No rows could be held out, so there are no scores. Pass --test for some.",
    }
    lines = [
        scored[metrics["evaluated_on"]],
        "The baseline is the student's encoder on labels alone.",
    ]
    if metrics["delivered"] == "baseline":
        lines.append("Distillation clearly hurt here, so the baseline was saved as the student.")
    elif metrics["distillation_hurt"]:
        lines.append(
            "Distillation clearly hurt here, but this architecture cannot save the mean-pooled"
            " baseline in its place. Try a BERT-like student."
        )
    offered, seconds = metrics["kept"] + metrics["dropped"], sum(metrics["seconds"].values())
    return [
        *lines,
        f"The selector kept {metrics['kept']:,} of {offered:,} offers. Time: {seconds:.0f} s.",
        f"Report: {Path(str(result.folder), REPORT)}",
        f'Next: l2a predict {shlex.quote(str(result.folder))} "your text"'
        + ' "and its pair"' * result.student.task.paired,
    ]


def print_comparison(comparison: Comparison, folder: Path) -> None:
    """Print each arm's mean score, its lead over the first, and its costs."""
    rows, table = comparison.table, Table(box=box.SIMPLE_HEAD)
    table.add_column("arm", overflow="fold")
    for heading in (f"{comparison.metric}, %", "gain", "steps", "teacher calls", "seconds"):
        table.add_column(heading, justify="right")
    for row in rows:
        score = f"{100 * row[comparison.metric]:.1f}{_margin(row['margin'])}"
        gain = "" if row is rows[0] else f"{100 * row['gain']:+.1f}{_margin(row['gain_margin'])}"
        costs = f"{row['steps']:.0f}", f"{row['teacher_calls']:,.0f}", f"{row['seconds']:.1f}"
        table.add_row(Text(row["arm"]), score, gain, *costs)
    Console().print(table)
    print(f"Seeds: {rows[0]['seeds']}. Intervals are 95%, and gains are paired with the first arm.")
    print(f"The table, the plot and every curve are in {folder}.")


def print_trained_selector(trained: TrainedSelector) -> None:
    """Print the frozen policy's scores on the held-out tasks, beside random selection's."""
    metrics = trained.metrics
    print(f"Trained by {metrics['algorithm']} on {metrics['decisions']:,} decisions.")
    for task, scores in metrics["held_out"].items():
        both = (f"{name} {point['score']:.1%}" for name, point in scores.items())
        print(f"Held-out task {task}, one seed: {', '.join(both)}")
    print(f"Next: l2a train FILE --selector {shlex.quote(str(trained.folder))}")


def description_lines(description: Mapping[str, Any]) -> Iterator[str]:
    """What `inspect` found, with a bar for each label's share."""
    for name, value in description.items():
        if name == "labels":
            lines = _balance(value)
        elif name == "first_rows":
            lines = [" -> ".join(map(repr, filter(None, row.values()))) for row in value]
        elif isinstance(value, dict):
            lines = [", ".join(f"{key} {number}" for key, number in value.items())]
        else:
            lines = value if isinstance(value, list) else ["none" if value is None else value]
        for number, line in enumerate(lines):
            yield f"{'' if number else name.replace('_', ' '):<15}{line}"


def _balance(counts: Mapping[str, int]) -> list[str]:
    total, most = sum(counts.values()), max(counts.values(), default=1)
    return [
        f"{count:<7}{count / total:>6.1%} {'#' * round(20 * count / most):<20} {label}"
        for label, count in sorted(counts.items(), key=lambda pair: -pair[1])
    ]


def _margin(margin: float | None) -> str:
    return "" if margin is None else f" ± {100 * margin:.1f}"
