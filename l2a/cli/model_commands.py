"""`l2a predict`, `l2a evaluate` and `l2a export`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from l2a.cli import flags
from l2a.errors import L2AError

Model = Annotated[Path, Argument(help="A run folder, a student folder or an export.")]
Threshold = Annotated[
    float | None, Option(help="Give no label where its probability is under this.")
]


def predict(
    run: Model,
    texts: Annotated[
        list[str] | None, Argument(help="Texts to label. Of pairs, every two make one.")
    ] = None,
    source: Annotated[Path | None, Option("--input", help="A file of texts to label.")] = None,
    output: Annotated[
        Path | None, Option(help="Write prediction, confidence and the input's columns here.")
    ] = None,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add each label's probability. It prints JSON lines.")
    ] = False,
    threshold: Threshold = None,
    text_columns: flags.TextColumns = None,
    pair_column: flags.PairColumn = None,
) -> None:
    """Label texts, and print one answer a line."""
    from l2a.data.opening import scan_table
    from l2a.data.writers import check_output, write_records
    from l2a.models.predictor import check_threshold
    from l2a.serving.opening import find_model, load

    if bool(texts) == bool(source):
        raise L2AError("Give either texts to label or a file with --input.")
    check_threshold(threshold or 0)
    if output:
        check_output(output, source)
    named = text_columns or find_model(run)[2].text
    table = scan_table(source or texts or [], "the texts", "test", named)
    model = load(run)
    if texts and model.columns.pair:
        if len(texts) % 2:
            raise L2AError(
                f"This model reads pairs, so give an even number of texts, not {len(texts)}."
            )
        pairs = zip(texts[::2], texts[1::2], strict=True)
        table = scan_table([{"text": a, "text_pair": b} for a, b in pairs], "the texts")
    columns, records = model.label_table(
        table,
        text_columns or (),
        threshold or 0,
        pair_column=pair_column,
        probabilities=probabilities,
    )
    if output:
        write_records(records, output, columns)
        return
    for record in records:
        answer = record if probabilities else record["prediction"]
        print(answer or "" if isinstance(answer, str | None) else json.dumps(answer, default=str))


def evaluate(
    run: Model,
    file: Annotated[Path, Argument(help=f"Labelled rows: {flags.FORMATS}")],
    threshold: Threshold = None,
    text_columns: flags.TextColumns = None,
    pair_column: flags.PairColumn = None,
    label_column: flags.LabelColumn = None,
    as_json: flags.Json = False,
) -> None:
    """Score a student on labelled rows."""
    from l2a.serving.opening import load

    scores = load(run).evaluate(file, text_columns or (), label_column, threshold, pair_column)
    lines = (f"{name:<10}{round(value, 4)}" for name, value in scores.items())
    print(json.dumps(scores) if as_json else "\n".join(lines))


def export(
    run: Annotated[Path, Argument(help="A run folder, or a student folder.")],
    output: Annotated[Path, Option(help="A new folder for the model, tokenizer and labels.")],
    int8: Annotated[bool, Option("--int8", help="A quarter of the size, and faster.")] = False,
) -> None:
    """Write a student as ONNX, and check it against torch."""
    from l2a.serving.export import export

    found = export(run, output, int8=int8)
    print(
        f"Wrote {output}. It gave {found['agreement']:.1%} of the student's answers for"
        f" {found['texts']} checked texts, and its outputs moved by"
        f" {found['mean_difference']:.4f} on average."
    )
