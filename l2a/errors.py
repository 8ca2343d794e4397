"""The error that l2a raises for a user's mistake."""

from collections.abc import Iterable


class L2AError(ValueError):
    """Bad input or settings. The message says what was found and how to fix it."""


def listing(names: Iterable[object], most: int = 12) -> str:
    """Quote names for a message, cutting long names and long lists."""
    items = list(names)
    shown = ", ".join(repr(str(name)[:60]) for name in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"
