"""The closing table of a run."""

import shlex

from rich import box
from rich.console import Console
from rich.table import Table

from l2a.pipeline import Result


def print_summary(result: Result) -> None:
    """Print each model's size and scores, and say which rows those come from."""
    metrics, task = result.metrics, result.student.task
    names = task.metric_names if metrics["evaluated_on"] else ()
    table = Table("model", box=box.SIMPLE_HEAD)
    for heading in ("parameters", *names, *[f"{task.main_metric}, 95% interval"] * bool(names)):
        table.add_column(heading, justify="right")
    for model in ("teacher", "baseline", "student"):
        entry = metrics[model]
        scores = [f"{entry[name]:.1%}" for name in names]
        scores += ["{:.1%} to {:.1%}".format(*entry["interval"])] if names else []
        table.add_row(model, f"{entry['parameters'] / 1e6:.1f}M", *scores)
    Console().print(table)
    print(*_remarks(result), sep="\n")


def _remarks(result: Result) -> list[str]:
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
        f'Next: l2a predict {shlex.quote(str(result.folder))} "your text"',
    ]
