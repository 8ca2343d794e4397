"""What depends on the kind of task: labels, targets, losses, heads, metrics and answers.

Each kind has three parts: its `LabelForm`, its `Answers`, which need no torch, and its `Task`.
"""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from l2a.data.labels import LabelForm
from l2a.errors import L2AError, listing

if TYPE_CHECKING:
    from l2a.tasks.answers import Answers
    from l2a.tasks.task import Task

#: Each kind's package, with the names of its `Answers` and its `Task`.
BUILT_IN = {
    "classification": ("classification", "ClassAnswers", "Classification"),
    "multi-label": ("multi_label", "SetAnswers", "MultiLabel"),
    "regression": ("regression", "ScoreAnswers", "Regression"),
    "entities": ("entities", "TagAnswers", "Entities"),
}
_ALSO_CALLED = {"ner": "entities", "token-classification": "entities", "multilabel": "multi-label"}


def form_of(name: str) -> LabelForm:
    """The form of the labels of the task that the user names."""
    name = name.lower().replace("_", "-")
    if (name := _ALSO_CALLED.get(name, name)) not in BUILT_IN:
        raise L2AError(
            f"Unknown task {name!r}. Choose from {listing(BUILT_IN)}. For pairs of texts, name"
            " the second with --pair-column."
        )
    form: LabelForm = _part(name, "answers").form
    return form


def task_class(name: str) -> type[Task]:
    found: type[Task] = _part(name, "task")
    return found


def create_task(name: str, labels: Sequence[str], *, paired: bool = False) -> Task:
    """The task of a finished model whose outputs have these names."""
    return task_class(name)(labels, paired=paired)


def create_answers(name: str, labels: Sequence[str]) -> Answers:
    """Only the part of a task that reads a model's outputs."""
    answers: Answers = _part(name, "answers")(labels)
    return answers


def stored_task(name: str, folder: Path) -> str:
    if name not in list(BUILT_IN):
        raise L2AError(f"{folder} is for the unknown task {name!r}. Upgrade l2a.")
    return name


def task_of_model(architecture: Any) -> str:
    """The kind of task that a tuned transformers model was made for."""
    if any(one.endswith("ForTokenClassification") for one in architecture.architectures or ()):
        return "entities"
    if architecture.problem_type == "multi_label_classification":
        return "multi-label"
    return "regression" if architecture.num_labels == 1 else "classification"


def _part(name: str, module: str) -> Any:
    package, answers, task = BUILT_IN[name]
    return getattr(
        import_module(f"{__name__}.{package}.{module}"), task if module == "task" else answers
    )
