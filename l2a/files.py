"""Writing a file or a folder whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from l2a.errors import L2AError

#: Matches what a killed process was writing.
PARTIAL = ".*.partial"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Give a place for a file or a folder, which takes the name `path` once the block has ended."""
    # A folder that exists may be mounted or someone's working directory, so it is filled instead.
    filled = path.is_dir()
    partial = (path if filled else path.parent) / f".{path.name}.{os.getpid()}.partial"
    try:
        with writing(path):
            partial.parent.mkdir(parents=True, exist_ok=True)
            remove(partial)
            yield partial
            _settle(partial)
            # A JSON file is what says that the others are there.
            entries = sorted(partial.iterdir(), key=_is_json) if filled else [partial]
            for entry in entries:
                entry.replace(path / entry.name if filled else path)
    finally:
        remove(partial)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the path in a failure to write it."""
    try:
        yield
    except Exception as error:
        # Libraries written in Rust have no OSError, and say this instead.
        if isinstance(error, OSError) or "(os error" in str(error):
            reason = getattr(error, "strerror", None) or error
            raise L2AError(f"Cannot write {path}: {reason}.") from error
        raise


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace")


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def _is_json(path: Path) -> bool:
    return path.suffix == ".json"


def _settle(path: Path) -> None:
    """A disk may report that it is full only when a file is flushed."""
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        if file != path and file.suffix == ".safetensors":
            # That library leaves its files to their owner alone, which a server often is not.
            file.chmod(path.stat().st_mode & 0o666)
        with file.open("r+b") as opened:
            os.fsync(opened)
