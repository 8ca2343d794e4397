"""`l2a augment` and `l2a inspect`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from l2a import progress
from l2a.cli import flags

File = Annotated[Path, Argument(help="Rows as CSV, TSV or JSONL, or texts as TXT.")]


def augment(
    file: File,
    output: Annotated[Path, Option(help="Where to write the new rows: CSV, TSV or JSONL.")],
    generators: flags.Generators = None,
    unlabeled: Annotated[Path | None, Option(help="Texts for retrieval to search.")] = None,
    per_row: Annotated[int, Option(help="The most new rows for each row.")] = 4,
    text_columns: flags.TextColumns = None,
    label_column: flags.LabelColumn = None,
    config: flags.ConfigFile = None,
    settings: flags.Settings = None,
    seed: flags.Seed = None,
) -> None:
    """Write variants of each row, with the row's label."""
    from l2a.data.writers import check_output, write_records
    from l2a.options import make_job, parse_assignments

    changes = parse_assignments(settings or [])
    job = make_job(None, unlabeled=unlabeled, config=config, settings=changes)
    for source in (file, *job.inputs.values()):
        check_output(output, Path(str(source)).expanduser())

    from l2a import augmentation

    records = augmentation.augment(
        file,
        per_row=per_row,
        unlabeled=unlabeled,
        generator=generators or None,
        text_column=text_columns or None,
        label_column=label_column,
        config=config,
        settings=changes,
        seed=seed,
    )
    write_records(records, output, augmentation.COLUMNS)
    progress.say(f"Wrote {len(records):,} new rows to {output}.")


def inspect(
    file: File,
    text_columns: flags.TextColumns = None,
    label_column: flags.LabelColumn = None,
    as_json: flags.Json = False,
) -> None:
    """Show how a file is read: rows, columns, labels and problems."""
    from l2a.inspection import describe

    description = describe(file, text_columns or (), label_column)
    if as_json:
        print(json.dumps(description))
        return
    for name, value in description.items():
        items = [f"{k}: {v}" for k, v in value.items()] if isinstance(value, dict) else value
        for number, item in enumerate(items if isinstance(items, list) else [items]):
            print(
                f"{'' if number else name.replace('_', ' '):<15}{'none' if item is None else item}"
            )
