"""What depends on the kind of task: targets, losses, heads, metrics and measures of certainty."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from l2a import plugins
from l2a.data.records import Row
from l2a.errors import L2AError

if TYPE_CHECKING:
    from l2a.tasks.protocol import Answers, Task

BUILT_IN = {"classification": "l2a.tasks.classification:Classification"}
_ANSWERS = {"classification": "l2a.tasks.class_answers:ClassAnswers"}


def infer_task(rows: Sequence[Row]) -> str | None:
    """The kind of task that the rows' labels suggest. Integer labels are classes."""
    return "classification" if any(row.label for row in rows) else None


def create_task(name: str, labels: Sequence[str]) -> "Task":
    """Build the task called `name` over these labels."""
    task: Task = plugins.resolve("task", name, BUILT_IN)(labels)
    return task


def create_answers(name: str, labels: Sequence[str]) -> "Answers":
    """Build only the part of a built-in task that reads a model's outputs."""
    answers: Answers = plugins.resolve("task", name, _ANSWERS)(labels)
    return answers


def stored_task(name: str, folder: Path) -> str:
    """The name, if it is built in. Resolving a stored one as a plug-in would import code."""
    if name not in list(BUILT_IN):
        raise L2AError(f"{folder} is for the unknown task {name!r}. Upgrade l2a.")
    return name
