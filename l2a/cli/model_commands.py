"""`l2a predict` and `l2a evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from l2a.cli import flags
from l2a.errors import L2AError


def predict(
    run: flags.Run,
    texts: Annotated[list[str] | None, Argument(help="Texts to label.")] = None,
    source: Annotated[Path | None, Option("--input", help="A file of texts to label.")] = None,
    output: Annotated[
        Path | None, Option(help="Write prediction, confidence and the input's columns here.")
    ] = None,
    text_columns: flags.TextColumns = None,
) -> None:
    """Label texts, and print one label a line."""
    from l2a.data.tables import read_table
    from l2a.data.writers import check_output, write_records

    if bool(texts) == bool(source):
        raise L2AError("Give either texts to label or a file with --input.")
    if output:
        check_output(output, source)
    table = read_table(source or texts or [], "the texts")

    from l2a.models.student import load

    records = load(run).label_table(table, text_columns or ())
    if output:
        write_records(records, output)
    else:
        print(*(record["prediction"] or "" for record in records), sep="\n")


def evaluate(
    run: flags.Run,
    file: Annotated[Path, Argument(help="Labelled rows: CSV, TSV or JSONL.")],
    text_columns: flags.TextColumns = None,
    label_column: flags.LabelColumn = None,
    as_json: flags.Json = False,
) -> None:
    """Score a student on labelled rows."""
    from l2a.models.student import load

    scores = load(run).evaluate(file, text_columns or (), label_column)
    lines = (f"{name:<10}{round(value, 4)}" for name, value in scores.items())
    print(json.dumps(scores) if as_json else "\n".join(lines))
