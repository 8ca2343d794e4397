"""Entities, pairs, scores and label sets, against the same student on the labels alone.

    python benchmarks/other_tasks.py DATA PART... --out runs/tasks

The parts are the names in SETS, `generators` and `languages`. Finished cases are not run again.
"""

import random
import shutil
from pathlib import Path
from statistics import mean
from typing import Any

from measuring import Case, measure, parser_for, print_row
from splits import TEST_ROWS, Records, Split, draw

#: Each part's data, its labelled rows or rows a class, and its splits.
SETS = {
    "conll2003-100": ("conll2003", 100, 3),
    "conll2003-400": ("conll2003", 400, 3),
    "ncbi_disease": ("ncbi_disease", 200, 3),
    "snips_slots": ("snips_slots", 200, 3),
    "sick_nli": ("sick_nli", 40, 3),
    "stsb": ("stsb", 200, 3),
    "conll2002_es": ("conll2002_es", 100, 1),
    "zh_resume": ("zh_resume", 100, 1),
    "mrpc": ("mrpc", 100, 1),
    "cooking": ("fasttext_cooking.txt", 456, 1),
}
BY_CLASS = {"sick_nli", "mrpc"}
GENERATORS = ["mention-replace", "mlm-entity", "melm"]
MODELS = ("teacher", "baseline", "student")
#: For the parts that compare generators and languages, at about half the default's cost.
SHORT = {"student.steps": 150, "generation.pool_size": 1500}


def split_of(data: Path, count: int, seed: int) -> Split:
    """A single file is its own test set, less the labelled rows."""
    from l2a.data.opening import read_table

    if data.name in BY_CLASS:
        return draw(data, count, seed)

    def shuffled(path: Path, seed: int) -> Records:
        records = [dict(record) for record in read_table(path).records]
        random.Random(seed).shuffle(records)
        return records

    train = shuffled(data if data.is_file() else next(data.glob("train.*")), seed)
    test = train[count:] if data.is_file() else shuffled(next(data.glob("test.*")), 0)
    return Split(train[:count], train[count:], test[:TEST_ROWS])


def distill(case: Case) -> dict[str, Any]:
    """A whole run, as `l2a train --test` does it."""
    labelled, rest, test = split_of(Path(case.data), case.per_class, case.seed)
    result = _run(labelled, case, test=test, unlabeled=rest[: case.unlabeled] or None)
    metric = result.student.task.main_metric
    scores = {model: result.metrics[model][metric] for model in MODELS}
    return scores | {"metric": metric, "stages": result.metrics["seconds"]}


def generator(case: Case) -> dict[str, Any]:
    """One generator alone, with the teacher of the default run on the same split."""
    import pandas as pd

    import l2a

    labelled, _, test = split_of(Path(case.data), case.per_class, case.seed)
    default = Case("other_tasks:distill", case.data, case.per_class, case.seed)
    teacher = Path("..", default.name, "run", "teacher")
    settings = SHORT | {"data.held_out_share": 0}
    result = _run(labelled, case, teacher=teacher, settings=settings)
    made = l2a.augment(labelled, per_row=8, preset="default", seed=case.seed, **case.options)
    known = _entities(l2a.augment(labelled, generator=lambda texts: [[f"{t} ."] for t in texts]))
    return {
        "f1": result.student.evaluate(test)["f1"],
        "pool": pd.read_parquet("run/samples.parquet")["text"].nunique(),
        "variants": len(made),
        "new entities": len(_entities(made) - known),
    }


def languages(case: Case) -> dict[str, Any]:
    """Multilingual models on English rows, or on as many Spanish ones too.

    All three models are scored on Spanish, and the student on English too.
    """
    import l2a

    splits = {
        name: split_of(Path(case.data, folder), case.per_class, case.seed)
        for name, folder in (("English", "conll2003"), ("Spanish", "conll2002_es"))
    }
    options = dict(case.options)
    labelled = [row for name in options.pop("rows") for row in splits[name].labelled]
    english, spanish = (split.test[: TEST_ROWS // 2] for split in splits.values())
    result = l2a.distill(labelled, test=spanish, preset="multilingual", settings=SHORT, **options)
    scores = {model: result.metrics[model]["f1"] for model in MODELS}
    return scores | {"English": result.student.evaluate(english)["f1"]}


def _run(labelled: Records, case: Case, **options: Any) -> Any:
    import l2a

    shutil.rmtree("run", ignore_errors=True)
    return l2a.distill(labelled, out="run", seed=case.seed, **options | case.options)


def _entities(records: Records) -> set[str]:
    return {r["text"][s["start"] : s["end"]].lower() for r in records for s in r["spans"]}


def report_set(part: str, data: Path, out: Path, unlabeled: int, seeds: int | None) -> None:
    name, count, splits = SETS[part]
    found = [
        measure(Case("other_tasks:distill", str(data / name), count, seed, unlabeled), out)
        for seed in range(min(splits, seeds or splits))
    ]
    gains = [100 * (one["student"] - one["baseline"]) for one in found]
    scores = (f"{100 * mean(one[model] for one in found):.1f}" for model in MODELS)
    each = ", ".join(f"{gain:+.1f}" for gain in gains)
    stages = ("generation", "teacher", "labelling", "student")
    seconds = (f"{mean(one['stages'][stage] for one in found):.0f}" for stage in stages)
    print_row(part, found[0]["metric"], *scores, f"{mean(gains):+.1f}", each, *seconds)


def report_generators(data: Path, out: Path) -> None:
    rows = str(data / "conll2003"), 100
    measure(Case("other_tasks:distill", *rows), out)
    for name in GENERATORS:
        found = measure(Case("other_tasks:generator", *rows, options={"generator": name}), out)
        print_row(
            name,
            f"{100 * found['f1']:.1f}",
            found["pool"],
            found["variants"],
            found["new entities"],
        )


def report_languages(data: Path, out: Path) -> None:
    from l2a.tasks.defaults import task_settings

    both, usual = ["English", "Spanish"], task_settings("entities")["generation.generators"]
    edits = [name for name in usual if name != "lm"]
    for title, options in {
        "English": {"rows": ["English"]},
        "both, with code-mix": {"rows": both, "generator": [*edits, "code-mix"]},
    }.items():
        found = measure(Case("other_tasks:languages", str(data), 100, options=options), out)
        print_row(title, *(f"{100 * found[key]:.1f}" for key in (*MODELS, "English")))


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("parts", nargs="+", choices=[*SETS, "generators", "languages"])
    parser.add_argument("--unlabeled", type=int, default=0, help="unlabelled texts to add")
    parser.add_argument("--seeds", type=int, help="at most this many splits")
    asked = parser.parse_args()
    for part in asked.parts:
        if part in SETS:
            report_set(part, asked.data, asked.out, asked.unlabeled, asked.seeds)
        else:
            {"generators": report_generators, "languages": report_languages}[part](
                asked.data, asked.out
            )
