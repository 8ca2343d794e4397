"""Thin commands over the Python API. Each imports what it needs when it runs."""

import io
import sys

import typer

from l2a import progress
from l2a.cli import data_commands, experiment_commands, model_commands, train_commands
from l2a.errors import L2AError
from l2a.sharing import cluster

app = typer.Typer(
    help="Turn a few labelled texts into a small, accurate classifier.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    train_commands.demo,
    train_commands.train,
    model_commands.predict,
    model_commands.evaluate,
    model_commands.export,
    data_commands.augment,
    data_commands.inspect,
    experiment_commands.compare,
    experiment_commands.train_selector,
    experiment_commands.record,
):
    app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake ends in one message and exit code 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Labels may hold characters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with cluster() as first, progress.shown():
            if first:
                app(arguments, prog_name="l2a")
    except (L2AError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
