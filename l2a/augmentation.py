"""New rows for a file. They inherit their row's label, unless a teacher labels them."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from l2a.data.columns import Columns, match_column
from l2a.data.corpus import Corpus
from l2a.data.records import Row, sides
from l2a.data.sampling import by_label
from l2a.data.tables import Data, Table, read_table
from l2a.data.writers import beside
from l2a.errors import L2AError, listing
from l2a.fitting import fit_task, without_generators
from l2a.generators.checked import CheckedGenerator, create_generators
from l2a.generators.guard import Guard
from l2a.generators.protocol import Request, Variant
from l2a.language import fit_language, generator_models, training_models
from l2a.models.manifest import read_manifest
from l2a.models.predictor import MANIFEST
from l2a.options import Job, Options, StrPath, make_job, preset_settings
from l2a.progress import bar, say, shown
from l2a.randomness import generator_for
from l2a.tasks import stored_task
from l2a.tasks.inputs import read_first, read_further

_PER_ROW, _ROWS_A_CALL = 4, 128
# Where variants are dropped or a class is to be filled, rows are asked again this often.
_ROUNDS = 4


class Offer(NamedTuple):
    #: Its place among its row's offers, in which the generators take turns.
    rank: int
    row: Row
    generator: str
    variant: Variant
    label: str | None


def augment(
    data: Data,
    *,
    per_row: int | None = None,
    balance: bool = False,
    run: StrPath | None = None,
    progress: bool = False,
    **options: Unpack[Options],
) -> "Records":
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
    table = read_table(data)
    if run:
        job = _with_run(job, Path(run).expanduser(), table)
    columns, reading = read_first(table, job.config, need_label=balance)
    job = _for_task(job, columns, judged=judged, light=light)
    further = [
        read_further(texts, origin, columns, list(reading.label_counts), job.config)
        for origin, texts in job.inputs.items()
        if origin in ("unlabeled", "source")
    ]
    rows, searched = reading.rows, [row for one in further for row in one.rows]
    quota = _Quota(rows, per_row or (None if balance else _PER_ROW), balance)
    with shown(progress):
        job, notices = fit_language(
            job, rows, searched, used=training_models if judged else generator_models
        )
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
        maker = _Maker(create_generators(job, columns=columns), request, job.config.seed)
        judge: Callable[[list[Offer]], list[Offer]] = list
        if judged:
            from l2a.selection.judge import Judge

            chosen = Judge(job, Corpus(columns, rows, unlabeled=searched), trained=bool(run))
            judge, columns = _judging(chosen.labels), replace(columns, form=chosen.form)
        for _ in range(_ROUNDS if judged or balance else 1):
            quota.fill(judge(maker.offers(quota, spare=2 if judged else 1)))
        for notice in maker.barren() + quota.shortfall():
            say(notice)
    return _records(table, columns, quota.taken)


class Records(list[dict[str, Any]]):
    """The new rows, which know their first columns even if there are none."""

    columns: tuple[str, ...]


def _records(table: Table, columns: Columns, taken: Sequence[Offer]) -> Records:
    records, form, texts = Records(), columns.form, ("text", "text_pair")[: 1 + bool(columns.pair)]
    records.columns = (*texts, *form.written_as, "parent", "generator")
    # The input's other ways of writing its text or tags would not fit the new text.
    restated = (column for column in table.columns if form.restates(column, table.records[0]))
    stale = {*columns.used, *restated}
    names = beside(records.columns, (column for column in table.columns if column not in stale))
    for _, row, name, variant, label in sorted(taken, key=lambda offer: offer.row.index):
        new: dict[str, Any] = dict(zip(texts, sides(variant.text), strict=False))
        new |= form.written(variant.text, label) | {"parent": row.index, "generator": name}
        own = table.records[row.index]
        records.append(new | {names[k]: v for k, v in own.items() if k in names} if names else new)
    return records


def _for_task(job: Job, columns: Columns, *, judged: bool, light: bool) -> Job:
    """A teacher is trained by the task's recipe, and light edits stay light."""
    if not light:
        trained = fit_task(job, columns)
        labelled = judged or (columns.form.classes and not columns.pair)
        return trained if labelled else without_generators(trained, {"lm", "recombine"})
    gentle = fit_task(job, columns, "gentle")
    edits = gentle.config.model_dump(include={"generation", "mlm"})
    return replace(job, config=fit_task(job, columns).config.changed(edits)) if judged else gentle


def _with_run(job: Job, run: Path, table: Table) -> Job:
    """The run's own config.yaml is not read, as it may name plug-ins."""
    parts = {
        "teacher.model": "teacher",
        "student.model": "student",
        "selection.selector": "selector",
    }
    if not all((run / part).is_dir() for part in parts.values()):
        raise L2AError(f"{run} holds no finished run. Give a folder that `l2a train` wrote.")
    settings: dict[str, Any] = {name: run / part for name, part in parts.items()}
    if "selection.selector" in job.chosen:
        del settings["selection.selector"]
    stored = read_manifest(run / "student" / MANIFEST, "task", "label_column")
    settings["task"] = stored_task(stored["task"], run)
    label = job.config.data.label_column or match_column(table, stored["label_column"])
    settings["data.label_column"] = label
    return job.varied(settings=settings | {"teacher.retrain": False})


def _judging(labels: Callable[..., list[str | None]]) -> Callable[[list[Offer]], list[Offer]]:
    def judge(offers: list[Offer]) -> list[Offer]:
        given = labels(
            [(o.generator, o.variant.text, o.variant.parents(o.row), o.label) for o in offers]
        )
        return [o._replace(label=label) for o, label in zip(offers, given, strict=True) if label]

    return judge


class _Quota:
    """How many more new rows each row and each class may get."""

    def __init__(self, rows: Sequence[Row], per_row: int | None, balance: bool) -> None:
        self.rows, self.taken = rows, list[Offer]()
        self._sizes = Counter(row.label for row in rows if row.group)
        if balance and len(self._sizes) < 2:
            raise L2AError("Balancing needs labelled rows of at least two classes.")
        self._room = {row.index: per_row or len(rows) for row in rows}
        largest = max(self._sizes.values(), default=0)
        lacking = Counter[str | None]({k: largest - size for k, size in self._sizes.items()})
        self._lacking = lacking if balance else None

    def wanted(self, row: Row) -> int:
        room = self._room[row.index]
        if self._lacking is None:
            return room
        return min(room, math.ceil(self._lacking[row.label] / self._sizes.get(row.label or "", 1)))

    def fill(self, offers: list[Offer]) -> None:
        """Every row gets its first variant before any gets its second."""
        for offer in sorted(offers, key=lambda offer: offer.rank):
            if self._room[offer.row.index] and (
                self._lacking is None or self._lacking[offer.label]
            ):
                self.taken.append(offer)
                self._room[offer.row.index] -= 1
                if self._lacking is not None:
                    self._lacking[offer.label] -= 1

    def shortfall(self) -> list[str]:
        if not (short := +(self._lacking or Counter())):
            return []
        return [f"The classes {listing(short)} stay smaller, by {short.total():,} rows in all."]


class _Maker:
    """Asks the generators, each with random numbers of its own, and never offers a text twice."""

    def __init__(self, generators: list[CheckedGenerator], request: Request, seed: int) -> None:
        self._requests = {
            generator: replace(request, rng=generator_for(seed, f"augment {generator.name}"))
            for generator in generators
        }
        self._seen, self._asked, self._made = set(request.texts), False, set[str]()
        self._inherits = request.keep_label

    def offers(self, quota: _Quota, spare: int) -> list[Offer]:
        rows, offers = sorted(filter(quota.wanted, quota.rows), key=quota.wanted), list[Offer]()
        self._asked = self._asked or bool(rows)
        with bar("Generating", len(rows)) as advance:
            for count, alike in ((n, list(group)) for n, group in groupby(rows, quota.wanted)):
                for start in range(0, len(alike), _ROWS_A_CALL):
                    offers += self._for(part := alike[start : start + _ROWS_A_CALL], spare * count)
                    advance(len(part))
        return offers

    def barren(self) -> list[str]:
        """Notices about generators that made nothing. For a plug-in, that is an error."""
        for generator in self._requests:
            generator.require_output()
        names = [g.name for g in self._requests if self._asked and g.name not in self._made]
        return [f"The generator {name!r} made no new text from these rows." for name in names]

    def _for(self, rows: list[Row], count: int) -> Iterator[Offer]:
        outputs = [
            (generator, generator.generate(replace(request, rows=rows, per_row=count)))
            for generator, request in self._requests.items()
        ]
        for position, row in enumerate(rows):
            # Generators take turns, and a different one starts for each row.
            first, rank = row.index % len(outputs), 0
            own = [(one, output[position]) for one, output in outputs[first:] + outputs[:first]]
            turns = ((one, made[t]) for t in range(count) for one, made in own if t < len(made))
            for generator, variant in turns:
                label = generator.label_of(row, variant)
                # With no teacher, an edit whose label cannot be known is of no use.
                if self._inherits and not label and variant.parents(row)[0].label:
                    continue
                self._made.add(generator.name)
                if rank < count and variant.text not in self._seen:
                    self._seen.add(variant.text)
                    yield Offer(rank := rank + 1, row, generator.name, variant, label)
