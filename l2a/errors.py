"""The error that l2a raises for a user's mistake."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class L2AError(ValueError):
    """Bad input or settings. The message says what was found and how to fix it."""


def diverged(model: str) -> L2AError:
    return L2AError(
        f"The {model}'s loss is no longer finite. Lower {model}.learning_rate, or set"
        " precision=float32."
    )


def listing(names: Iterable[object], most: int = 12) -> str:
    """Quote names for a message, cutting long names and long lists."""
    items = list(names)
    shown = ", ".join(repr(str(name)[:60]) for name in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"


@contextmanager
def needs_extra(extra: str, user: str) -> Iterator[None]:
    """Explain an import that fails because this extra of l2a is not installed."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise L2AError(
            f"{user} needs the package {error.name}. In a clone of l2a, run:"
            f' pip install ".[{extra}]"'
        ) from None
