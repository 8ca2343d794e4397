"""New rows for a file. They inherit their row's label, unless a teacher labels them."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from l2a.augmentation.offers import Maker, Offer, Quota
from l2a.augmentation.records import Records, as_records
from l2a.augmentation.settings import for_task, with_run
from l2a.data.corpus import Corpus
from l2a.data.opening import read_table
from l2a.data.sampling import by_label
from l2a.data.tables import Data
from l2a.errors import L2AError
from l2a.fitting import fit_multilingual_teacher
from l2a.generators.checked import create_generators
from l2a.generators.guard import Guard
from l2a.generators.protocol import Request
from l2a.language import fit_language, generator_models, training_models
from l2a.options import Options, StrPath, make_job, preset_settings
from l2a.progress import say, shown
from l2a.randomness import generator_for
from l2a.tasks.inputs import read_first, read_further

_PER_ROW = 4
# Where variants are dropped or a class is to be filled, rows are asked again this often.
_ROUNDS = 4


def augment(
    data: Data,
    *,
    per_row: int | None = None,
    balance: bool = False,
    run: StrPath | None = None,
    progress: bool = False,
    **options: Unpack[Options],
) -> Records:
    """Up to `per_row` new rows for each row, by default 4, shared among the generators.

    Each has `text`, `label`, `parent` (the 0-based input row), `generator` and the input's other
    columns. No text repeats another or any text of the input. The default preset is `gentle`.
    `balance` makes only as many as bring each class to the size of the largest. With a `run` or a
    `teacher`, only what the selector keeps is returned, under the teacher's label.
    """
    if per_row is not None and (not isinstance(per_row, int) or per_row < 1):
        raise L2AError(f"The variants per row must be a whole number from 1, found {per_row!r}.")
    judged = bool(run or options.get("teacher"))
    if run and options.get("teacher"):
        raise L2AError("A run has its own teacher. Give --run or --teacher, not both.")
    if options.get("selector") is not None and not judged:
        raise L2AError("A selector needs a teacher's labels. Give --run or --teacher too.")
    # A language's preset only names models, so the edits stay light under it.
    light = options.get("preset") in (None, "multilingual", "chinese")
    job = make_job(None, preset_settings("gentle" if light else "default"), **options)
    table = read_table(data, columns=job.config.data.named_columns)
    if run:
        job = with_run(job, Path(run).expanduser(), table)
    columns, reading = read_first(table, job.config, need_label=balance)
    job = for_task(job, columns, judged=judged, light=light)
    further = [
        read_further(texts, origin, columns, list(reading.label_counts), job.config)
        for origin, texts in job.inputs.items()
        if origin in ("unlabeled", "source")
    ]
    rows, searched = reading.rows, [row for one in further for row in one.rows]
    quota = Quota(rows, per_row or (None if balance else _PER_ROW), balance)
    with shown(progress):
        job, notices = fit_language(
            job, rows, searched, used=training_models if judged else generator_models
        )
        job = fit_multilingual_teacher(job, columns)
        for notice in [*(n for one in (reading, *further) for n in one.notices), *notices]:
            say(notice)
        request = Request(
            rows,
            1,
            generator_for(job.config.seed, "augment"),
            keep_label=columns.label is not None and not judged,
            peers=by_label(rows),
            corpus=searched,
            examples=rows,
            protected=Guard.of(job.config.generation),
        )
        maker = Maker(create_generators(job, columns=columns), request, job.config.seed)
        judge: Callable[[list[Offer]], list[Offer]] = list
        if judged:
            from l2a.selection.judge import Judge

            chosen = Judge(job, Corpus(columns, rows, unlabeled=searched), trained=bool(run))
            judge, columns = _judging(chosen.labels), replace(columns, form=chosen.form)
        for _ in range(_ROUNDS if judged or balance else 1):
            quota.fill(judge(maker.offers(quota, spare=2 if judged else 1)))
        for notice in maker.barren() + quota.shortfall():
            say(notice)
    return as_records(table, columns, quota.taken)


def _judging(labels: Callable[..., list[str | None]]) -> Callable[[list[Offer]], list[Offer]]:
    def judge(offers: list[Offer]) -> list[Offer]:
        given = labels(
            [(o.generator, o.variant.text, o.variant.parents(o.row), o.label) for o in offers]
        )
        return [o._replace(label=label) for o, label in zip(offers, given, strict=True) if label]

    return judge
