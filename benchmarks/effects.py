"""What each generator and training method does for the tiny student, on two tuning sets.

    python benchmarks/effects.py DATA PART... --out runs/effects

Each set has one teacher and three paired seeds. Finished arms are not run again.
"""

import json
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, get_args

import numpy as np
from measuring import parser_for, print_row
from selection import TINY
from splits import Split, draw, draw_skewed, labels, texts

import l2a
from l2a.distillation.supervised import train_on_labels
from l2a.environment.assembly import task_of
from l2a.environment.method_setup import method_setup
from l2a.models.encoders import load_encoder
from l2a.options import make_job
from l2a.reporting.comparison import mean_and_margin
from l2a.settings.methods import MethodName
from l2a.tasks.inputs import read_corpus

#: Labels a class, and classes.
SETS = {"subj": (30, None), "clinc150": (5, 60)}
SEEDS = 3
SHARED = TINY | {"data.max_length": 64, "generation.pool_size": 1000, "selection.selector": "all"}
FLAN = {"backtranslation.model": "google/flan-t5-base"}
GENERATORS = (
    "mlm+crossover mlm crossover eda synonym insert swap delete aeda tfidf cbert retrieval lm"
    " lm-tuned backtranslation"
).split()
MIXED = {"generation": {"parents": ["train"], "real": ["unlabeled"], "pool_size": 1600}}
LARGER = {
    "student.model": l2a.Config().student.model,
    "student.steps": 100,
    "student.learning_rate": l2a.Config().student.learning_rate,
    "generation.pool_size": 1500,
}
ALONE = {"learning_rate": 4e-4}
METHODS = {"none": {}} | {name: {"methods": [name]} for name in get_args(MethodName)}
SKEWED = ["tweet_offensive", "chemprot"]
_PLAIN = {"sampling": "natural", "class_weights": 0}
SKEW = {
    "unweighted": _PLAIN,
    "focal": _PLAIN | {"methods": ["focal"]},
    "class weights, the default": {},
    "over-sampling": {"sampling": "over", "class_weights": 0},
    "under-sampling and class weights": {"sampling": "under"},
    "over-sampling and class weights": {"sampling": "over"},
}


def unchanged(texts: list[str]) -> list[list[str]]:
    """The control: a pool that holds only the labelled rows."""
    return [[f"{text} ."] for text in texts]


def on_labels(split: Split, recipe: dict[str, Any], seed: int, **inputs: Any) -> dict[str, float]:
    """The scores of the tiny encoder under the baseline's recipe."""
    job = make_job(
        split.labelled, SHARED, seed=seed, settings={"baseline": ALONE | recipe}, **inputs
    )
    config, corpus = job.config, read_corpus(job.inputs, job.config)
    setup = method_setup(job, corpus, task := task_of(corpus))
    network, rng = (
        load_encoder(config.student.model, len(task.labels), config),
        np.random.default_rng(seed),
    )
    train_on_labels("baseline", network, setup, config.baseline, corpus.train, rng)
    return task.metrics(task.decode(network.infer(texts(split.test)).logits), labels(split.test))


class Effects:
    """Each public method is a part, which gives for each arm a function to its scores by seed."""

    def __init__(self, data: Path, out: Path) -> None:
        self._data, self._out = data, out

    def generators(self) -> dict[str, Callable[[str], list[float]]]:
        def run(generator: Any, settings: dict[str, Any], name: str) -> list[float]:
            searched = texts(self._split(name).rest[:4000]) if generator == ["retrieval"] else None
            settings = FLAN | {"generation.real": [], "generation.parents": ["train"]} | settings
            return self._distil(name, "pool", settings, generator=generator, unlabeled=searched)

        arms = {"none": partial(run, unchanged, {})}
        arms |= {mix: partial(run, mix.split("+"), {}) for mix in GENERATORS}
        return arms | {
            "synonym, from vectors": partial(run, "synonym", {"synonym.source": "vectors"})
        }

    def mixes(self) -> dict[str, Callable[[str], list[float]]]:
        """The best generator for the tiny student, tried with the default one."""

        def run(generators: list[str], name: str) -> list[float]:
            arm = {"generation.generators": generators}
            return self._distil(name, "larger", LARGER, arm, generator=["mlm", "crossover", "lm"])

        return {
            "+".join(mix): partial(run, mix)
            for mix in (["mlm", "crossover"], ["mlm", "crossover", "lm"])
        }

    def student(self) -> dict[str, Callable[[str], list[float]]]:
        def run(settings: dict[str, Any], name: str) -> list[float]:
            arm = {f"student.{key}": value for key, value in settings.items()}
            return self._distil(name, "mixed", MIXED, arm, **self._further(name))

        return {arm: partial(run, settings) for arm, settings in METHODS.items()}

    def labels(self) -> dict[str, Callable[[str], list[float]]]:
        """With no teacher, which is how the teacher itself is trained."""

        def run(settings: dict[str, Any], name: str) -> list[float]:
            split, further = self._split(name), self._further(name)
            return [
                on_labels(split, settings, seed, **further)["accuracy"] for seed in range(SEEDS)
            ]

        return {arm: partial(run, settings) for arm, settings in METHODS.items()}

    def skew(self) -> dict[str, Callable[[str], list[float]]]:
        """Macro-F1 with no teacher, on the sets in `SKEWED`, with a new split for each seed."""

        def run(settings: dict[str, Any], name: str) -> list[float]:
            splits = (draw_skewed(self._data / name, seed) for seed in range(SEEDS))
            return [on_labels(split, settings, s)["macro_f1"] for s, split in enumerate(splits)]

        return {arm: partial(run, settings) for arm, settings in SKEW.items()}

    def cost(self) -> None:
        """Prints each method's time for 100 student steps. Run nothing else beside it."""
        split, name = self._split("clinc150"), "clinc150"
        arms = {arm: {"student": recipe | {"steps": 100}} for arm, recipe in METHODS.items()}
        options = {"test": split.test[:10], "teacher": self._teacher(name), **self._further(name)}
        options |= {"settings": SHARED | MIXED, "out": self._out / f"mixed-{name}"}
        result = l2a.compare(split.labelled, arms=arms, seeds=1, points=1, **options)
        seconds = {arm: result.finals(arm, "student_seconds")[0] for arm in arms}
        for arm, spent in seconds.items():
            print_row(arm, f"{spent:.1f} s", f"{spent / seconds['none']:.1f} times")

    def _further(self, name: str) -> dict[str, Any]:
        """Unlabelled texts, and as base classes the intents of CLINC150 that neither set uses."""
        used = set(labels(self._split("clinc150").labelled))
        others = draw(self._data / "clinc150", 10, 0).labelled
        source = [row for row in others if row["label"] not in used]
        return {"unlabeled": texts(self._split(name).rest[:600]), "source": source}

    def _split(self, name: str) -> Split:
        per_class, classes = SETS[name]
        return draw(self._data / name, per_class, 0, classes)

    def _teacher(self, name: str) -> Path:
        folder = self._out / f"teacher-{name}"
        if not (folder / "pool.json").exists():
            small = {"generator": "crossover", "settings": {"generation.pool_size": 8}}
            l2a.record(self._split(name).labelled, out=folder, **small)
        return folder / "teacher"

    def _distil(
        self, name: str, pool: str, settings: dict[str, Any], arm: Any = None, **options: Any
    ) -> list[float]:
        split, out = self._split(name), self._out / f"{pool}-{name}"
        options |= {"test": split.test, "teacher": self._teacher(name), "out": out}
        result = l2a.compare(
            split.labelled,
            arms={"": arm},
            seeds=SEEDS,
            points=1,
            settings=SHARED | settings,
            **options,
        )
        if arm is None:
            shutil.rmtree(out)
        return result.finals("").tolist()


def scores(run: Callable[[str], list[float]], name: str, saved: Path) -> list[float]:
    if not saved.exists():
        saved.parent.mkdir(parents=True, exist_ok=True)
        saved.write_text(json.dumps(run(name)))
    return json.loads(saved.read_text())


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("parts", nargs="+", choices=[n for n in vars(Effects) if n[0] != "_"])
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    arguments = parser.parse_args()
    for part in arguments.parts:
        sets = SKEWED if part == "skew" else arguments.sets
        arms = getattr(Effects(arguments.data, arguments.out), part)() or {}
        print_row(part, *sets, "gain")
        control, folder = None, arguments.out / part
        for arm, run in arms.items():
            found = [scores(run, name, folder / f"{name} {arm}.json") for name in sets]
            points = 100 * np.array(found)
            control = points if control is None else control
            gain, margin = mean_and_margin((points - control).mean(axis=0))
            print_row(
                arm, *(f"{mean:.1f}" for mean in points.mean(axis=1)), f"{gain:+.1f} ± {margin:.1f}"
            )


if __name__ == "__main__":
    main()
