"""Progress and notices on standard error. Silent unless a caller asks for them."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# The plain bar needs no widgets, so it also works in any notebook.
from tqdm import tqdm

_shown = ContextVar("shown", default=False)
_COUNTING = "{desc} {percentage:3.0f}% |{bar:24}| {elapsed}, {remaining} left"


@contextmanager
def shown(enabled: bool = True) -> Iterator[None]:
    """Show progress and notices inside this block."""
    token = _shown.set(enabled or _shown.get())
    try:
        yield
    finally:
        _shown.reset(token)


def say(message: str) -> None:
    """Show one line."""
    if _shown.get():
        tqdm.write(message, file=sys.stderr)


@contextmanager
def bar(description: str, total: int | None = None) -> Iterator[Callable[[int], object]]:
    """Show a bar with the time left, and yield a function that advances it. A log gets one line."""
    if _shown.get() and (sys.stderr.isatty() or _in_notebook()):
        layout = _COUNTING if total else "{desc}..."
        with tqdm(desc=description, total=total, bar_format=layout, leave=bool(total)) as display:
            yield display.update
        return
    if total:
        say(description)
    yield lambda _: None


def _in_notebook() -> bool:
    return type(sys.stderr).__module__.startswith("ipykernel")


class Stopwatch:
    """Seconds by stage. Time in a nested stage counts for that stage alone."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start, counted = time.perf_counter(), sum(self.seconds.values())
        try:
            yield
        finally:
            nested = sum(self.seconds.values()) - counted
            self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - start - nested
