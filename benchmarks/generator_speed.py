"""Variants a second from `l2a.augment`, and from nlpaug where it has the same operation.

    python benchmarks/generator_speed.py DATA [--models]

Run nothing else beside it. nlpaug needs NLTK's wordnet, punkt_tab and English tagger.
"""

import argparse
import time
from collections.abc import Callable
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nlpaug.augmenter.sentence as nas
import nlpaug.augmenter.word as naw
import nlpaug.model.word_stats as stats
from effects import FLAN
from measuring import print_row
from splits import Records, draw, texts

import l2a

PER_ROW = 4
#: The set that a generator runs on, if not SUBJ, and its rows a class.
INPUTS = {
    "homophone": ("zh_waimai", 1000),
    **dict.fromkeys(("swap-sentences", "delete-sentences"), ("amazon_electronics", 500)),
}
RULES = (
    "swap delete synonym insert eda tfidf aeda homophone swap-sentences delete-sentences".split()
)
MODELS = "mlm cbert backtranslation lm lm-tuned".split()


def tfidf(rows: list[str]) -> Any:
    model = stats.TfIdf()
    model.train([text.split() for text in rows])
    with TemporaryDirectory() as folder:
        model.save(folder)
        return naw.TfIdfAug(folder, aug_p=0.2)


PEERS: dict[str, Callable[[list[str]], Any]] = {
    "swap": lambda _: naw.RandomWordAug("swap", aug_p=0.1),
    "delete": lambda _: naw.RandomWordAug("delete", aug_p=0.1),
    "synonym": lambda _: naw.SynonymAug(aug_p=0.1),
    "tfidf": tfidf,
    "swap-sentences": lambda _: nas.RandomSentAug("random", aug_p=0.1),
}


def ours(name: str, rows: Records, settings: dict[str, Any] = FLAN) -> int:
    return len(l2a.augment(rows, generator=name, per_row=PER_ROW, settings=settings))


def theirs(name: str, rows: Records) -> int:
    augmenter = PEERS[name](texts(rows))
    return sum(len(set(augmenter.augment(text, n=PER_ROW)) - {text}) for text in texts(rows))


def rate(make: Callable[..., int], name: str, rows: Records, *more: Any) -> float:
    start = time.perf_counter()
    return make(name, rows, *more) / (time.perf_counter() - start)


def first_rate(make: Callable[..., int], name: str, rows: Records) -> float:
    """Once a few rows have had the libraries loaded, and before any cache holds the others."""
    make(name, rows[:3])
    return rate(make, name, rows[3:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", action="store_true", help="Time those that run a model.")
    arguments = parser.parse_args()
    if arguments.models:
        rows = draw(arguments.data / "subj", 30, 0).labelled
        ours("mlm", rows[:1])
        for name in MODELS:
            print_row(name, f"{rate(ours, name, rows):.1f}")
        vectors = rate(
            ours,
            "synonym",
            draw(arguments.data / "subj", 1000, 0).labelled,
            {"synonym.source": "vectors"},
        )
        print_row("synonym, from vectors", f"{vectors:.0f}")
        return
    for name in [*RULES, "crossover"]:
        source, per_class = INPUTS.get(name, ("subj", 1000))
        rows, rates = draw(arguments.data / source, per_class, 0).labelled, []
        for side in (ours, theirs) if name in PEERS else (ours,):
            with get_context("fork").Pool(1) as process:
                rates.append(process.apply(first_rate, (side, name, rows)))
        ratio = [f"{rates[0] / rates[1]:.1f} times"] if name in PEERS else []
        print_row(name, *(f"{one:,.0f}" for one in rates), *ratio)


if __name__ == "__main__":
    main()
