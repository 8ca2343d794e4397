"""One resolver for every kind of plug-in: built-in name, entry point, module or file."""

import importlib
import importlib.util
import inspect
import sys
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from l2a.errors import L2AError, listing


def resolve(kind: str, reference: str, built_in: Mapping[str, str]) -> Any:
    """Import what `reference` names. Installed packages add names in the group `l2a.<kind>s`."""
    target = built_in.get(reference, reference)
    if ":" not in target:
        installed = {point.name: point.value for point in entry_points(group=f"l2a.{kind}s")}
        if target not in installed:
            raise L2AError(
                f"Unknown {kind} {reference!r}. Choose from {listing([*built_in, *installed], 30)},"
                " or give your own as module:Name or file.py:Name."
            )
        target = installed[target]
    location, _, name = target.rpartition(":")
    with blamed(f"Loading the {kind} {reference!r}"):
        return getattr(_import(location), name)


def create(kind: str, plugin: Any, built_in: Mapping[str, str], config: object) -> Any:
    """Turn a reference, class or ready object into an object.

    A class is built by its `from_config(config)` if it has one, and otherwise with no arguments.
    """
    found = resolve(kind, plugin, built_in) if isinstance(plugin, str) else plugin
    if not inspect.isclass(found):
        return found
    with blamed(f"Creating the {kind} {name_of(plugin)!r}"):
        return found.from_config(config) if hasattr(found, "from_config") else found()


def source_file(reference: str) -> Path | None:
    """The file behind `module:Name`, `file.py:Name` or the name of an installed plug-in."""
    installed = (p.value for p in entry_points(name=reference) if p.group.startswith("l2a."))
    location = next(installed, reference).rpartition(":")[0]
    with blamed(f"Loading {reference!r}"):
        file = getattr(_import(location), "__file__", None) if location else None
    return Path(file) if file else None


def name_of(plugin: Any) -> str:
    """The reference under which a plug-in is recorded in a run."""
    if isinstance(plugin, str | Path):
        return str(plugin)
    named = plugin if hasattr(plugin, "__qualname__") else type(plugin)
    return f"{named.__module__}:{named.__qualname__}"


@contextmanager
def blamed(action: str) -> Iterator[None]:
    """Report whatever a plug-in raises as an error that names the plug-in."""
    try:
        yield
    except L2AError:
        raise
    except Exception as error:
        raise L2AError(f"{action} failed with {type(error).__name__}: {error}") from error


def _import(location: str) -> ModuleType:
    if location.startswith("l2a."):
        return importlib.import_module(location)
    if not location.endswith(".py"):
        with _importable(Path.cwd()):
            return importlib.import_module(location)
    path = Path(location).expanduser().resolve()
    # Dataclasses need their module in sys.modules, where a file's own name could shadow another.
    name = f"l2a_plugin_{zlib.crc32(bytes(path))}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    with _importable(path.parent):
        spec.loader.exec_module(module)
    return module


@contextmanager
def _importable(folder: Path) -> Iterator[None]:
    """An installed command, unlike `python script.py`, does not look in the user's folder."""
    before = list(sys.path)
    sys.path.append(str(folder))
    try:
        yield
    finally:
        sys.path[:] = before
