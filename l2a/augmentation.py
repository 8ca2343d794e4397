"""New rows from a generator alone, with no teacher: each variant inherits its row's label."""

from collections.abc import Iterator
from typing import Any, Unpack

from l2a.data.corpus import read_further
from l2a.data.reading import read_rows
from l2a.data.records import Row
from l2a.data.rows import find_columns
from l2a.data.sampling import by_label
from l2a.data.tables import Data, read_table
from l2a.data.writers import beside
from l2a.errors import L2AError
from l2a.generators.protocol import CheckedGenerator, Request, Variant, create_generators
from l2a.options import Options, make_job
from l2a.progress import bar, say, shown
from l2a.randomness import generator_for

COLUMNS = ("text", "label", "parent", "generator")
_ROWS_A_CALL = 128


def augment(
    data: Data, *, per_row: int = 4, progress: bool = False, **options: Unpack[Options]
) -> list[dict[str, Any]]:
    """Up to `per_row` new rows for each row, shared among the generators.

    Each has `text`, `label`, `parent` (the 0-based input row), `generator` and the input's other
    columns. No text repeats another or any text of the input. The default preset is `gentle`.
    """
    if not isinstance(per_row, int) or per_row < 1:
        raise L2AError(f"The variants per row must be a whole number from 1, found {per_row!r}.")
    options["preset"] = options.get("preset") or "gentle"
    job = make_job(None, **options)
    table, settings = read_table(data), job.config.data
    columns = find_columns(table, settings.text_columns, settings.label_column)
    reading, used = read_rows(table, columns), {*columns.text, columns.label}
    names = beside(COLUMNS, (column for column in table.columns if column not in used))
    further = [
        read_further(texts, origin, columns, list(reading.label_counts), job.config)
        for origin, texts in job.inputs.items()
        if origin in ("unlabeled", "source")
    ]
    corpus = [row for one in further for row in one.rows]
    keep_label, peers = columns.label is not None, by_label(reading.rows)
    rng = generator_for(job.config.seed, "augment")
    seen, records = {row.text for row in reading.rows}, []
    with shown(progress):
        for notice in (notice for one in (reading, *further) for notice in one.notices):
            say(notice)
        generators = create_generators(job)
        with bar("Generating", len(reading.rows)) as advance:
            for start in range(0, len(reading.rows), _ROWS_A_CALL):
                rows = reading.rows[start : start + _ROWS_A_CALL]
                request = Request(rows, per_row, rng, keep_label, peers=peers, corpus=corpus)
                for row, name, variant in _new_variants(generators, request, seen):
                    values = (variant.text, variant.parents(row)[0].label, row.index, name)
                    new = dict(zip(COLUMNS, values, strict=True))
                    own = table.records[row.index]
                    records.append(new | {names[k]: v for k, v in own.items() if k in names})
                advance(len(rows))
    return records


def _new_variants(
    generators: list[CheckedGenerator], request: Request, seen: set[str]
) -> Iterator[tuple[Row, str, Variant]]:
    outputs = [generator.generate(request) for generator in generators]
    for position, row in enumerate(request.rows):
        # Generators take turns, and a different one starts for each row.
        offers = sorted(
            (rank, (number - row.index) % len(generators), generators[number].name, variant)
            for number, output in enumerate(outputs)
            for rank, variant in enumerate(output[position])
        )
        room = request.per_row
        for _, _, name, variant in offers:
            if room and variant.text not in seen:
                seen.add(variant.text)
                room -= 1
                yield row, name, variant
