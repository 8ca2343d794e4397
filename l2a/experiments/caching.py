"""Naming results by all that they depend on, so that a stopped job goes on and none is stale."""

import hashlib
import json
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from l2a import plugins
from l2a.data.records import Row
from l2a.errors import L2AError
from l2a.options import Job
from l2a.reporting.run_folder import LOCK, check_not_a_file, locked
from l2a.selection.policy import MANIFEST, WEIGHTS


def digest(*parts: Any) -> str:
    content = json.dumps([version("l2a"), parts], sort_keys=True, default=str)
    return hashlib.sha256(content.encode()).hexdigest()[:12]


def rows_digest(*groups: Iterable[Row]) -> str:
    return digest(
        [[(row.text, row.label or row.foreign_label, row.id) for row in rows] for rows in groups]
    )


def behind(job: Job, *names: str) -> list[Any]:
    """The state of the files that these models, policies or plug-ins are loaded from."""
    # Nothing shows whether a live object is the same as last time, so it never is.
    return [uuid.uuid4() if name in job.objects else _files_behind(name) for name in names]


def selection_files(job: Job) -> list[Any]:
    """The same for all that an episode loads besides its pool."""
    selection = job.config.selection
    named = selection.selector, selection.reward, selection.metric, *selection.features
    return behind(job, *filter(None, named), job.config.student.model)


def _files_behind(name: str) -> list[tuple[int, int]]:
    path = Path(name).expanduser()
    if not path.exists():
        path = plugins.source_file(name) or path
    path = path.parent if path.name in (MANIFEST, WEIGHTS) else path
    found = sorted(path.rglob("*")) if path.is_dir() else [path]
    files = [file.stat() for file in found if file.is_file()]
    return [(stat.st_size, stat.st_mtime_ns) for stat in files]


@contextmanager
def resumable(folder: Path, job: str) -> Iterator[None]:
    """Hold a folder that is empty, or that the same job has written to before."""
    marker = folder / ".job"
    check_not_a_file(folder)
    taken = {path.name for path in folder.glob("*")} - {LOCK, marker.name}
    if taken and not (marker.is_file() and marker.read_text() == job):
        raise L2AError(
            f"{folder} holds other files, or the work of other data or settings. Choose another"
            " --out."
        )
    with locked(folder):
        marker.write_text(job)
        yield
