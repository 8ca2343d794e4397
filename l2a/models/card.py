"""The model card that stands beside each student."""

import re
from collections.abc import Mapping
from typing import Any

import yaml

from l2a.tasks.answers import Answers

CARD = "README.md"
_MOST_LABELS = 200
_MARKUP = re.compile(r"[\\`*_{}\[\]<>|&~$:@]")
_SCORED_ON = {
    "test": "test rows",
    "held_out": "rows held out of training, which this model then learnt",
}


def model_card(task: Answers, training: Mapping[str, Any], *, paired: bool, exported: bool) -> str:
    """`training` is empty for a student that no run described."""
    header: dict[str, Any] = {"tags": ["l2a", task.name]}
    header |= {"language": training["language"]} if training.get("language") else {}
    header |= {"base_model": training["encoder"]} if "/" in training.get("encoder", "") else {}
    names = [_plain(name) for name in task.names]
    more = f" and {len(names) - _MOST_LABELS} more" * (len(names) > _MOST_LABELS)
    example = '("a text", "its pair")' if paired else '"a text"'
    parts = [
        f"---\n{yaml.safe_dump(header)}---",
        f"# A small model for {task.name}{' of pairs of texts' * paired}",
        "Made with l2a." + " This is its ONNX export." * exported,
        f'```python\nimport l2a\n\nl2a.load("path/to/this/folder").predict([{example}])\n```',
        *([f"## Labels\n\nIt knows {', '.join(names[:_MOST_LABELS])}{more}."] if names else []),
        *(_training(task, training, exported) if training else []),
        "## Limits",
        "It knows only the labels and the kind of text that it was trained on, and answers for any"
        " other text all the same. It has not been checked for bias. The licences of its encoder,"
        " teacher and data apply to it.",
    ]
    return "\n\n".join(parts) + "\n"


def _training(task: Answers, training: Mapping[str, Any], exported: bool) -> list[str]:
    further = training["unlabeled_rows"]
    distilled = (
        f", and from generated texts{f' and {further:,} real ones' * bool(further)}, which the"
        f" teacher {_plain(training['teacher'])} labelled"
    )
    alone = " alone, since distillation made it worse"
    calibrated = training["temperature"] is not None
    parts = [
        "## Training",
        f"The encoder {_plain(training['encoder'])} learnt from {training['labelled_rows']:,}"
        f" labelled rows{distilled if training['delivered'] == 'student' else alone}. Its outputs"
        f" are {'calibrated on held-out rows' if calibrated else 'not calibrated'}.",
        "## Scores",
    ]
    own = training["scores"][training["delivered"]]
    if not own["evaluated_on"]:
        return [*parts, "There were no rows to score it on."]
    lines = [f"| model | parameters | {task.main_metric} | 95% interval |", "|---|---|---|---|"]
    for name, entry in training["scores"].items():
        lines.append(
            f"| {name}{' (this model)' * (name == training['delivered'])}"
            f" | {entry['parameters']:,} | {task.shown(entry[task.main_metric])}"
            f" | {' to '.join(map(task.shown, entry['interval']))} |"
        )
    overlap = f" {training['test_overlap']:,} of them also occur in its other data."
    return [
        *parts,
        f"On {own['rows']:,} {_SCORED_ON[own['evaluated_on']]}{', before the export' * exported}."
        f"{overlap * bool(training['test_overlap'])} The baseline learnt from the labels alone.",
        "\n".join(lines),
    ]


def _plain(text: str) -> str:
    """Text that Markdown shows as it is."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
