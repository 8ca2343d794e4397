"""Thin commands over the Python API. Each imports what it needs when it runs."""

import io
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import typer

from l2a import progress
from l2a.cli import data_commands, experiment_commands, model_commands, train_commands
from l2a.errors import L2AError
from l2a.sharing import cluster

app = typer.Typer(
    help="Turn a few labelled texts into a small, accurate model.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _on_all_processes(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**arguments: Any) -> None:
        with cluster() as first:
            if first:
                command(**arguments)

    return run


for command in (
    _on_all_processes(train_commands.demo),
    _on_all_processes(train_commands.train),
    model_commands.predict,
    model_commands.evaluate,
    model_commands.export,
    _on_all_processes(data_commands.augment),
    data_commands.generators,
    data_commands.inspect,
    _on_all_processes(data_commands.clean),
    _on_all_processes(experiment_commands.compare),
    _on_all_processes(experiment_commands.train_selector),
    _on_all_processes(experiment_commands.record),
):
    app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake ends in one message and exit code 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Labels may hold characters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with progress.shown():
            app(arguments, prog_name="l2a")
    except (L2AError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
