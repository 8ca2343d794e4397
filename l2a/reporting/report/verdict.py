"""The top of the report: the answer, the scores behind it, and the reasons to doubt them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from l2a.reporting.scores import Scoreboard
from l2a.tasks.task import Task

# On fewer rows, an accuracy's interval is typically over ten points wide.
_ENOUGH_ROWS = 200
# On fewer, a bootstrap's interval is far too narrow.
_LEAST_ROWS = 20


class Verdict(NamedTuple):
    #: `good`, `open` or `bad`.
    tone: str
    headline: str
    detail: str = ""


def verdict(task: Task, metrics: Mapping[str, Any]) -> Verdict:
    if (gain := metrics["gain"]) is None:
        return Verdict("open", "Not measured", "There were no rows to score on. Pass --test.")
    low, high = gain["interval"]
    student, baseline = (task.shown(metrics[m][task.main_metric]) for m in ("student", "baseline"))
    scores = (
        f"The student's {task.main_metric} is {student}, against {baseline} for the same encoder on"
        " your labels alone."
    )
    percent = student.endswith("%")
    lead, least, most = (
        f"{100 * x:+.1f}" if percent else f"{x:+.3f}" for x in (gain["value"], low, high)
    )
    detail = (
        f"{scores} That is {lead}{' points' * percent}, with a 95% interval from {least} to {most}."
    )
    if metrics["delivered"] == "baseline":
        return Verdict("bad", "Distillation hurt, so the baseline was saved", detail)
    if metrics["student"]["rows"] < _LEAST_ROWS:
        return Verdict("open", "Too few rows to tell", f"{scores} Pass --test with more rows.")
    if high < 0 or metrics["distillation_hurt"]:
        return Verdict("bad", "Distillation hurt", f"{detail} The saved model is the student.")
    if low > 0:
        return Verdict("good", "Distillation helped", detail)
    if metrics["teacher"][task.main_metric] <= metrics["baseline"][task.main_metric]:
        detail += " The teacher is no better than the baseline, so it had little to teach."
    return Verdict("open", "No clear difference", detail)


def checks(task: Task, metrics: Mapping[str, Any]) -> list[Verdict]:
    """What speaks for the scores, and what against."""
    found, rows = [], metrics["student"].get("rows", 0)
    if any(metrics["test_overlap"].values()):
        found.append(Verdict("bad", "Some test texts also occur in the other inputs."))
    elif metrics["evaluated_on"] == "test":
        found.append(Verdict("good", f"The test rows ({rows:,}) served only these scores."))
        found.append(Verdict("good", "No test text occurs in the other inputs."))
    elif rows:
        estimate = (
            f"The scores are estimates on {rows:,} rows that were held out of all training. The"
            " saved model then learnt those too."
        )
        found.append(Verdict("good", estimate))
    if 0 < rows < _ENOUGH_ROWS:
        found.append(Verdict("open", "So few rows show only large differences."))
    if rows:
        found.append(Verdict("open", "The intervals cover the choice of rows, and not the seed."))
    if metrics["temperature"] is not None:
        found.append(Verdict("good", "Probabilities are calibrated on the held-out rows."))
    elif task.names:
        found.append(Verdict("open", "The outputs are not calibrated probabilities."))
    return found + [Verdict("open", notice) for notice in metrics["notices"]]


def models(board: Scoreboard) -> list[dict[str, Any]]:
    """Each model's entry with its speed, and where its score lies on an axis from 0 to 100."""
    if not board.rows:
        return [entry | {"name": name} for name, entry in board.entries.items()]
    metric = board.task.main_metric
    values = {name: (e[metric], *e["interval"]) for name, e in board.entries.items()}
    low, high = min(map(min, values.values())), max(map(max, values.values()))
    return [
        entry
        | {
            "name": name,
            "speed": len(board.rows) / board.details[name]["seconds"],
            "places": [3 + 94 * (value - low) / (high - low or 1) for value in values[name]],
        }
        for name, entry in board.entries.items()
    ]
