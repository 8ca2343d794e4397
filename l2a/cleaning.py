"""Likely label errors: rows to which classifiers that never saw them all give one other label."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from l2a.data.opening import read_table
from l2a.data.records import Row, folded
from l2a.data.tables import Data
from l2a.data.writers import beside
from l2a.errors import L2AError, listing
from l2a.language import fit_language
from l2a.models.encoders import load_encoder
from l2a.models.network import Finished
from l2a.options import Options, make_job
from l2a.progress import bar, say, shown
from l2a.randomness import generator_for
from l2a.tasks.inputs import read_first

COLUMNS = ("row", "text", "label", "suggested_label", "confidence")
_FOLDS, _REPEATS, _TEXTS_A_CALL = 5, 3, 512
_PENALTY = 0.1
# With fewer texts, the others of a class say too little about what belongs to it.
_LEAST_TEXTS = 3


def clean(
    data: Data, *, progress: bool = False, **options: Unpack[Options]
) -> list[dict[str, Any]]:
    """The rows whose label is likely wrong, the surest first. The data is not changed.

    Each has `row` (0-based), `text`, `label`, `suggested_label`, that label's `confidence` and the
    input's other columns. The teacher's encoder embeds the texts, and is not trained.
    """
    job = make_job(None, **options)
    table = read_table(data, columns=job.config.data.named_columns)
    columns, reading = read_first(table, job.config, need_label=True)
    if columns.pair or not columns.form.classes:
        held = "pairs" if columns.pair else f"labels for {columns.form.task}"
        raise L2AError(
            f"Label errors are found in single texts with one class each; {table.name} has {held}."
        )
    sizes = Counter(label for label, _ in {(r.label, folded(r.text)) for r in reading.labelled})
    rows = [row for row in reading.labelled if sizes[row.label] >= _LEAST_TEXTS]
    if len(labels := sorted({str(row.label) for row in rows})) < 2:
        raise L2AError(
            f"Finding label errors needs two classes with {_LEAST_TEXTS} texts each, and"
            f" {reading.name} has {len(labels)}."
        )
    with shown(progress):
        job, notices = fit_language(job, rows, used=lambda c: {"teacher.model": c.teacher.model})
        if rare := sorted(str(label) for label, size in sizes.items() if size < _LEAST_TEXTS):
            notices.append(f"Classes with too few texts to check: {listing(rare)}.")
        for notice in reading.notices + notices:
            say(notice)
        config, parts = job.config, []
        encoder = Finished(load_encoder(config.teacher.model, 1, config))
        with bar("Reading the texts", len(rows)) as advance:
            for start in range(0, len(rows), _TEXTS_A_CALL):
                texts = [row.text for row in rows[start : start + _TEXTS_A_CALL]]
                parts.append(encoder.infer(texts).embeddings.cpu().numpy())
                advance(len(texts))
        rng = generator_for(config.seed, "clean")
        found = suspects(np.concatenate(parts), rows, config.clean.odds, rng)
    used = {*columns.text, columns.label}
    names = beside(COLUMNS, (column for column in table.columns if column not in used))
    return [
        dict(zip(COLUMNS, (row.index, row.text, row.label, label, round(sure, 4)), strict=True))
        | {names[k]: v for k, v in table.records[row.index].items() if k in names}
        for row, label, sure in found
    ]


def suspects(
    embeddings: NDArray[np.float32], rows: Sequence[Row], odds: float, rng: np.random.Generator
) -> list[tuple[Row, str, float]]:
    """Each doubted row with a likelier label and its probability."""
    names, given = np.unique([str(row.label) for row in rows], return_inverse=True)
    texts = np.unique(
        [hash(folded(row.text)) for row in rows], return_index=True, return_inverse=True
    )
    # Copies of a text share a fold, through the first of them.
    first, everyone = texts[1][texts[2]], np.arange(len(rows))
    doubted = np.zeros(len(rows), bool)
    # The second time, the classifiers do not learn from the rows that the first doubted.
    for repeats in (1, _REPEATS):
        folds = [_folds(given, first, rng) for _ in range(repeats)]
        chances = np.array([_out_of_fold(embeddings, given, one, ~doubted) for one in folds])
        mean, agreed = chances.mean(axis=0), np.ptp(chances.argmax(axis=2), axis=0) == 0
        doubted = agreed & (mean.max(axis=1) > odds * mean[everyone, given])
    order = [at for at in np.argsort(-mean.max(axis=1), kind="stable") if doubted[at]]
    return [(rows[at], str(names[mean[at].argmax()]), float(mean[at].max())) for at in order]


def _folds(given: NDArray[Any], first: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    """Deal each class's distinct texts out in turn."""
    distinct, folds = rng.permutation(np.unique(first)), np.zeros(len(given), int)
    folds[distinct[np.argsort(given[distinct], kind="stable")]] = np.arange(len(distinct)) % _FOLDS
    return np.asarray(folds[first])


def _out_of_fold(
    embeddings: NDArray[Any], given: NDArray[Any], folds: NDArray[Any], trusted: NDArray[Any]
) -> NDArray[np.float64]:
    """Probabilities by row. One whose class is missing from the other folds keeps its label."""
    chances = np.zeros((len(given), given.max() + 1))
    chances[np.arange(len(given)), given] = 1
    for fold in np.unique(folds):
        learnt = trusted & (folds != fold)
        judged = np.flatnonzero((folds == fold) & np.isin(given, known := np.unique(given[learnt])))
        if len(known) > 1 and len(judged):
            model = LogisticRegression(alpha=_PENALTY, class_weight="balanced", max_iter=300)
            model.fit(embeddings[learnt], given[learnt])
            chances[judged[:, None], known] = model.predict_proba(embeddings[judged])
    return chances
