"""Progress bars and notices on standard error. Silent unless a caller asks for them."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

_console: ContextVar[Console | None] = ContextVar("console", default=None)


@contextmanager
def shown(enabled: bool = True) -> Iterator[None]:
    """Show progress and notices inside this block."""
    token = _console.set(Console(stderr=True) if enabled else _console.get())
    try:
        yield
    finally:
        _console.reset(token)


def say(message: str) -> None:
    """Show one line, which may hold users' text and so is never read as markup."""
    if console := _console.get():
        console.print(message, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def bar(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show a bar with the time left, and yield a function that advances it."""
    console = _console.get()
    if console is None or not (total or console.is_terminal):
        yield lambda _: None
        return
    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    with Progress(*columns, console=console, redirect_stdout=False, transient=not total) as display:
        task = display.add_task(description, total=total)
        yield lambda amount: display.advance(task, amount)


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
