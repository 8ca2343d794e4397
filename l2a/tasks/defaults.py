"""What each task changes from the default settings, as defaults.yaml lists it."""

from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from l2a.config import LabelRecipe
from l2a.options import merged


def task_settings(*names: str, use: str = "train") -> dict[str, Any]:
    """The defaults of these entries, by dotted name. Later ones win."""
    return merged([_task_defaults()[use].get(name, {}) for name in names])


def task_recipe(task: str, steps: int) -> LabelRecipe:
    """The task's recipe for a small model on labels alone, in this many steps."""
    return LabelRecipe(**_task_defaults()["train"][task]["baseline"] | {"steps": steps})


@cache
def _task_defaults() -> dict[str, dict[str, Any]]:
    return dict(yaml.safe_load((files("l2a.tasks") / "defaults.yaml").read_bytes()))
