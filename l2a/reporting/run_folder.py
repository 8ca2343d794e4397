"""Claiming a folder for a run, so that nothing in it is overwritten."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from l2a.errors import L2AError, listing

METRICS = "metrics.json"
_ENTRIES = ("config.yaml", "samples.parquet", "selector", "student", "teacher", "tensorboard")
_UNFINISHED = ".unfinished"
LOCK = ".lock"


def check_not_a_file(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise L2AError(f"{folder} is a file. Give a folder as --out.")


def check_free(folder: Path) -> None:
    """Refuse a folder with a finished run, or with other files that a run would replace."""
    check_not_a_file(folder)
    if (folder / METRICS).exists():
        raise L2AError(f"{folder} already holds a finished run. Choose another --out.")
    taken = [name for name in _ENTRIES if os.path.lexists(folder / name)]
    if taken and not (folder / _UNFINISHED).exists():
        raise L2AError(f"A run would overwrite {listing(taken)} in {folder}. Choose another --out.")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder for one process."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout:
        raise L2AError(f"Another run is writing to {folder}. Choose another --out.") from None
    try:
        with lock:
            yield
    finally:
        (folder / LOCK).unlink(missing_ok=True)


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Hold the folder, and clear what an unfinished run left in it."""
    with locked(folder):
        check_free(folder)
        (folder / _UNFINISHED).touch()
        for path in (folder / name for name in _ENTRIES):
            if path.is_dir():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)
        yield
        (folder / _UNFINISHED).unlink()


def unused_folder(wanted: Path) -> Path:
    """`wanted`, or the first of `wanted-2`, `wanted-3` and so on that does not exist."""
    folder, number = wanted, 1
    while folder.exists():
        number += 1
        folder = wanted.with_name(f"{wanted.name}-{number}")
    return folder
