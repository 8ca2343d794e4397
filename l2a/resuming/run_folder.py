"""Claiming a folder for a job, so that nothing in it is overwritten and a stopped one goes on."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from l2a.data.locations import locate
from l2a.errors import L2AError, listing
from l2a.files import PARTIAL, remove, write_text
from l2a.options import Job
from l2a.progress import say

METRICS, REPORT, CHECKPOINTS = "metrics.json", "report.html", "checkpoints"
_RESULTS = (REPORT, "samples.parquet", "selector", "student", "teacher", "tensorboard", METRICS)
#: A project may have a folder of that name too, so only files that end like this are a run's.
CHECKPOINT_ENDING = ".l2a.safetensors"
_UNFINISHED, _LOCK = ".unfinished", ".lock"


def check_free(folder: Path, job: Job, command: str) -> None:
    """Refuse a folder with a finished or a live run, or with files that a run would replace."""
    _check_not_a_file(folder)
    if _is_held(folder):
        raise _held(folder)
    _check_unused(folder, command)
    config = job.config
    data = [os.fspath(one) for one in job.inputs.values() if isinstance(one, str | os.PathLike)]
    for given in (*data, config.teacher.model, config.student.model, config.selection.selector):
        path = locate(given).path.resolve()
        if path.exists() and any(path.is_relative_to((folder / n).resolve()) for n in _RESULTS):
            raise L2AError(f"A run in {folder} would overwrite its input {given}. Move that first.")
        if given in data and path.is_dir() and folder.resolve().is_relative_to(path):
            raise L2AError(f"{folder} lies within the input {given}. Choose another --out.")


@contextmanager
def claimed(folder: Path, command: str) -> Iterator[None]:
    """Hold the folder for a run. Of an unfinished one, only the checkpoints stay."""
    with _locked(folder):
        _check_unused(folder, command)
        # First, so that a full disk has room again.
        for path in [*(folder / name for name in _RESULTS), *_partial_files(folder)]:
            remove(path)
        write_text(folder / _UNFINISHED, command)
        try:
            yield
        except BaseException:
            if _checkpoints(folder):
                say(
                    "The finished stages are kept. The same command resumes, and so does one with"
                    f" other settings and --out {shlex.quote(str(folder))}."
                )
            raise
        (folder / _UNFINISHED).unlink()
        for path in _checkpoints(folder):
            path.unlink()
        with suppress(OSError):
            (folder / CHECKPOINTS).rmdir()


@contextmanager
def resumable(folder: Path, job: str) -> Iterator[None]:
    """Hold a folder that is empty, or that the same job has written to before."""
    marker = folder / ".job"
    _check_not_a_file(folder)
    taken = set(folder.glob("*")) - {folder / _LOCK, marker, *folder.glob(PARTIAL)}
    if taken and not _says(marker, job):
        raise L2AError(
            f"{folder} holds other files, or the work of other data or settings. Choose another"
            " --out."
        )
    with _locked(folder):
        for path in _partial_files(folder):
            remove(path)
        write_text(marker, job)
        yield


def default_folder(wanted: Path, command: str) -> Path:
    """Of `wanted`, `wanted-2` and so on, the first that is new or where this command stopped."""
    numbered = (wanted.with_name(f"{wanted.name}-{n}") if n > 1 else wanted for n in count(1))
    return next(
        folder
        for folder in numbered
        if not folder.exists() or (_says(folder / _UNFINISHED, command) and not _is_held(folder))
    )


def _check_not_a_file(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise L2AError(f"{folder} is a file. Give a folder as --out.")


def _check_unused(folder: Path, command: str) -> None:
    if _says(marker := folder / _UNFINISHED, command):
        return
    if (folder / METRICS).exists():
        raise L2AError(f"{folder} already holds a finished run. Choose another --out.")
    # An empty marker is from a run that would not have written a report.
    foreign = [REPORT] * _says(marker, "") if marker.exists() else ["config.yaml", *_RESULTS]
    if taken := [name for name in foreign if os.path.lexists(folder / name)]:
        raise L2AError(f"A run would overwrite {listing(taken)} in {folder}. Choose another --out.")


def _says(marker: Path, content: str) -> bool:
    return marker.is_file() and marker.read_bytes() == content.encode()


def _checkpoints(folder: Path) -> list[Path]:
    return list((folder / CHECKPOINTS).glob(f"*{CHECKPOINT_ENDING}"))


def _partial_files(folder: Path) -> list[Path]:
    return [*folder.glob(PARTIAL), *(folder / CHECKPOINTS).glob(PARTIAL)]


def _held(folder: Path) -> L2AError:
    return L2AError(f"Another run is writing to {folder}. Wait for it, or choose another --out.")


def _is_held(folder: Path) -> bool:
    try:
        if (folder / _LOCK).exists():
            with FileLock(folder / _LOCK, timeout=0):
                pass
    except Timeout:
        return True
    return False


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Hold the folder for one process. The system frees the lock of one that is killed."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK).acquire(timeout=0.2)
    except Timeout:
        raise _held(folder) from None
    with lock:
        try:
            yield
        finally:
            # While it is held, or the next process could lock a file that is about to vanish.
            with suppress(OSError):
                (folder / _LOCK).unlink()
