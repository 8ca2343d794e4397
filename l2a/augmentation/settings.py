"""Fitting an augmentation's settings to its task, and to a finished run."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from l2a.data.columns import Columns, match_column
from l2a.data.tables import Table
from l2a.errors import L2AError
from l2a.fitting import fit_task, without_generators
from l2a.models.manifest import read_manifest
from l2a.models.predictor import MANIFEST
from l2a.options import Job
from l2a.tasks import stored_task


def for_task(job: Job, columns: Columns, *, judged: bool, light: bool) -> Job:
    """A teacher is trained by the task's recipe, and light edits stay light."""
    if not light:
        trained = fit_task(job, columns)
        labelled = judged or (columns.form.classes and not columns.pair)
        return trained if labelled else without_generators(trained, {"lm", "recombine"})
    gentle = fit_task(job, columns, "gentle")
    edits = gentle.config.model_dump(include={"generation", "mlm"})
    return replace(job, config=fit_task(job, columns).config.changed(edits)) if judged else gentle


def with_run(job: Job, run: Path, table: Table) -> Job:
    """The run's own config.yaml is not read, as it may name plug-ins."""
    parts = {
        "teacher.model": "teacher",
        "student.model": "student",
        "selection.selector": "selector",
    }
    if not all((run / part).is_dir() for part in parts.values()):
        raise L2AError(f"{run} holds no finished run. Give a folder that `l2a train` wrote.")
    settings: dict[str, Any] = {name: run / part for name, part in parts.items()}
    if "selection.selector" in job.chosen:
        del settings["selection.selector"]
    stored = read_manifest(run / "student" / MANIFEST, "task", "label_column")
    settings["task"] = stored_task(stored["task"], run)
    label = job.config.data.label_column or match_column(table, stored["label_column"])
    settings["data.label_column"] = label
    return job.varied(settings=settings | {"teacher.retrain": False})
