"""Every built-in generator passes `check_generator`, and that check finds each kind of fault."""

import itertools
import random
import unicodedata

import pytest
from tiny import make_episode

from l2a.generators.catalogue import ENTRIES
from l2a.generators.protocol import Variant
from l2a.testing import check_generator

# Back-translation needs a model that translates. It and those for other tasks have their own tests.
FOR_TEXTS = [name for name, entry in ENTRIES.items() if not entry.home.startswith(("ent", "pairs"))]
OFFLINE = [name for name in FOR_TEXTS if name != "backtranslation"]


@pytest.fixture(scope="module")
def settings(tiny, models):
    lm = {"model": models["llama"], "most_tokens": 6, "steps": 2}
    return tiny | {"lm": lm, "cbert.steps": 2, "retrieval.model": models["small"]}


@pytest.mark.parametrize("name", OFFLINE)
def test_a_built_in_generator_keeps_the_contract(name, settings):
    check_generator(name, settings)


TAGGING = [name for name, entry in ENTRIES.items() if entry.home.startswith("entities")]


@pytest.mark.parametrize("name", [*(n for n in TAGGING if n not in ("code-mix", "daga")), "mlm"])
def test_a_generator_for_entities_keeps_the_contract(name, settings):
    check_generator(name, settings | {"task": "entities", "melm": {"steps": 2, "tagger_steps": 0}})


def test_tags_that_do_not_fit_their_text_are_named():
    class Careless:
        tags = True

        def generate(self, request):
            return [[Variant(f"oh {row.text}", label=row.label)] for row in request.rows]

    with pytest.raises(AssertionError, match="does not fit it"):
        check_generator(Careless(), {"task": "entities"})


def test_all_generators_mix_in_one_run(settings, rows, test_rows):
    rows = [row | {"text": f"{row['text']}. 很好吃。please help"} for row in rows]
    changes = {"language": "en", "generation.parents": ["train"], "generation.real": []}

    episode = make_episode(rows, settings, changes, generator=OFFLINE, unlabeled=test_rows)
    assert {c.generator for c in episode.stream.pool.chunk(0)} == set(OFFLINE)
    assert episode.apply([True] * 32).losses


def each(change):
    return lambda texts: [[change(text)] for text in texts]


class Unguarded:
    guards = True

    def __init__(self, word):
        self.word = word

    def generate(self, request):
        return [[text.replace(self.word, "")] for text in request.texts]


counter = itertools.count()
FAULTS = [
    (each(str.lower), "case, accents or spacing of 'eBook'"),
    (each(lambda text: unicodedata.normalize("NFD", text).replace("\u0308", "")), "'Müller'"),
    (each(lambda text: text.replace(".", " . ")), "'€12.50'"),
    (each(lambda text: " ".join(text.split())), "spacing of '17"),
    (each(lambda text: text.replace("🧾", "[UNK]")), "tokenizer's symbol"),
    (each(lambda text: text.replace("，", "， ")), "Spaces were added"),
    (each(lambda text: f"{text} {next(counter)}"), "same seed"),
    (each(lambda text: text), "no variant"),
    (each(lambda text: text + 1 / len(text.split()[1:]) * ""), "TypeError on row train:0"),
    (each(lambda text: text.replace("shop.", "shp.")), "was respelt"),
    (Unguarded("not "), "negation"),
    (Unguarded("parcel"), "protected word"),
]


@pytest.mark.parametrize(("generator", "message"), FAULTS)
def test_a_fault_is_named(generator, message):
    with pytest.raises(AssertionError, match=message):
        check_generator(generator)


def test_a_plain_function_that_draws_from_the_global_generator_passes():

    check_generator(each(lambda text: text + random.choice("!?.")))
