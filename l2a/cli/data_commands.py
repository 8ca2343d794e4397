"""`l2a augment`, `l2a generators`, `l2a clean` and `l2a inspect`."""

import json
import textwrap
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from l2a import progress
from l2a.cli import flags
from l2a.errors import L2AError

File = Annotated[Path, Argument(help=f"Rows or texts: {flags.FORMATS}")]


def augment(
    file: File,
    output: Annotated[Path, Option(help="The new rows, as CSV, TSV, xlsx, JSONL or CoNLL.")],
    generators: flags.Generators = None,
    unlabeled: Annotated[Path | None, Option(help="Texts for retrieval to search.")] = None,
    per_row: Annotated[
        int | None, Option(help="The most new rows for each row. By default 4.")
    ] = None,
    balance: Annotated[
        bool, Option("--balance", help="Fill each class up to the size of the largest.")
    ] = False,
    protect: flags.Protect = None,
    protect_patterns: flags.ProtectPatterns = None,
    run: Annotated[
        Path | None, Option(help="A run whose teacher labels and whose selector keeps.")
    ] = None,
    teacher: flags.Teacher = None,
    selector: flags.Selector = None,
    preset: Annotated[str | None, Option(metavar="NAME", help="By default gentle.")] = None,
    text_columns: flags.TextColumns = None,
    pair_column: flags.PairColumn = None,
    label_column: flags.LabelColumn = None,
    task: flags.Task = None,
    config: flags.ConfigFile = None,
    settings: flags.Settings = None,
    seed: flags.Seed = None,
) -> None:
    """Write variants of each row, with the row's label or a teacher's."""
    from l2a.data.writers import CONLL, check_output, write_records
    from l2a.options import make_job, parse_assignments

    changes = parse_assignments(settings or [])
    job = make_job(None, unlabeled=unlabeled, config=config, settings=changes)
    for source in filter(None, (file, job.config.synonym.dictionary, *job.inputs.values())):
        check_output(output, Path(str(source)).expanduser(), [CONLL])
    if output.suffix.lower() == CONLL and not run:
        from l2a.inspection import describe

        columns = text_columns or None
        found = describe(
            file,
            text_column=columns,
            label_column=label_column,
            task=task,
            config=config,
            settings=changes,
        )
        if found["task"] != "entities":
            raise L2AError(f"A CoNLL file holds tags, and {file} has none. Write JSONL or CSV.")

    from l2a import augmentation

    records = augmentation.augment(
        file,
        per_row=per_row,
        balance=balance,
        run=run,
        teacher=teacher,
        selector=selector,
        protect=protect or None,
        protect_patterns=protect_patterns or None,
        preset=preset,
        unlabeled=unlabeled,
        generator=generators or None,
        text_column=text_columns or None,
        pair_column=pair_column,
        label_column=label_column,
        task=task,
        config=config,
        settings=changes,
        seed=seed,
    )
    write_records(records, output, records.columns)
    progress.say(f"Wrote {len(records):,} new rows to {output}.")


def generators(
    names: Annotated[list[str] | None, Argument(help="Explain the settings of these.")] = None,
    as_json: flags.Json = False,
) -> None:
    """List the generators with their settings."""
    from l2a.generators.catalogue import describe

    described = describe(names or [])
    if as_json:
        print(json.dumps(described))
        return
    for name, entry in described.items():
        print(f"{name:<17} {entry['summary']}")
        pairs = {
            f"{k}={json.dumps(v['default'], separators=(',', ':'))}": v
            for k, v in entry["settings"].items()
        }
        lines = (
            [f"{pair}  {one['meaning']}" for pair, one in pairs.items()]
            if names
            else textwrap.wrap("  ".join(pairs), 80, break_long_words=False, break_on_hyphens=False)
        )
        for line in lines:
            print(f"{'':<20}{line}")


def clean(
    file: File,
    output: Annotated[Path, Option(help="The doubted rows, as CSV, TSV, xlsx or JSONL.")],
    teacher: Annotated[
        str | None, Option(metavar="MODEL", help="The encoder that reads the texts.")
    ] = None,
    text_columns: flags.TextColumns = None,
    label_column: flags.LabelColumn = None,
    task: flags.Task = None,
    preset: flags.Preset = "default",
    config: flags.ConfigFile = None,
    settings: flags.Settings = None,
    seed: flags.Seed = None,
) -> None:
    """List likely label errors, each with a suggested label. The file stays as it is."""
    from l2a.data.writers import check_output, write_records
    from l2a.options import parse_assignments

    check_output(output, file.expanduser())

    from l2a import cleaning

    records = cleaning.clean(
        file,
        teacher=teacher,
        text_column=text_columns or None,
        label_column=label_column,
        task=task,
        preset=preset,
        config=config,
        settings=parse_assignments(settings or []),
        seed=seed,
    )
    write_records(records, output, cleaning.COLUMNS)
    progress.say(f"Listed {len(records):,} likely label errors in {output}.")


def inspect(
    file: File,
    text_columns: flags.TextColumns = None,
    pair_column: flags.PairColumn = None,
    label_column: flags.LabelColumn = None,
    task: flags.Task = None,
    as_json: flags.Json = False,
) -> None:
    """Show how a file is read: rows, columns, labels and problems."""
    from l2a.cli.summary import description_lines
    from l2a.inspection import describe

    description = describe(
        file,
        text_column=text_columns or None,
        pair_column=pair_column,
        label_column=label_column,
        task=task,
    )
    print(json.dumps(description) if as_json else "\n".join(description_lines(description)))
