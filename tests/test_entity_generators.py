"""Tags stay aligned under every generator, and pairs are edited on either side."""

import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import make_tagged, make_task_rows

import l2a
from l2a.data.columns import Columns
from l2a.data.records import Row
from l2a.generators.checked import CheckedGenerator, create_generators
from l2a.generators.entities.daga import linear, parse
from l2a.generators.entities.editing import scripts_of
from l2a.generators.entities.melm import Sentence
from l2a.generators.pairs import mirrored
from l2a.generators.protocol import Request, Variant
from l2a.options import make_job
from l2a.randomness import generator_for
from l2a.tasks import form_of
from l2a.tasks.entities.tagged import Mention, Tagged

FORM = form_of("entities")
COLUMNS = Columns(("text",), "tags", form=FORM)
OWN = [
    "token-replace",
    "mention-replace",
    "entity-synonym",
    "segment-shuffle",
    "mlm-entity",
    "melm",
]
ON_CONTEXT = ["mlm", "eda", "aeda", "tfidf"]


def row_of(tokens, tags, index=0):
    tagged = Tagged.from_tokens(tokens, tags)
    return Row(tagged.text, tagged.label, index=index, classed=False)


ROWS = [row_of(**row, index=i) for i, row in enumerate(make_tagged(20, random.Random(0)))]
ROWS += [row_of(list("这家店很好"), ["O", "B-post", "I-post", "O", "B-money"], 20)]
words = st.sampled_from("the Parcel box late U.S. 's , 17 é 家 店 好吃 😀 [MASK] not".split())
tags = st.sampled_from(["O", "O", "B-post", "I-post", "B-money"])
rows = st.lists(st.tuples(words, tags), min_size=1, max_size=40).map(
    lambda pairs: row_of(*zip(*pairs, strict=True))
)


@pytest.fixture(scope="module")
def make(tiny, models):
    made = {}

    def make(name, model="wordpiece", **changes):
        own = {"melm": {"steps": 2, "tagger_steps": 0}, "mlm.model": models[model]}
        if (key := (name, model, *changes)) not in made:
            job = make_job(None, tiny, own, generator=name, settings=changes)
            made[key] = create_generators(job, columns=COLUMNS)[0]
        return made[key]

    return make


def vary(generator, rows, count=4):
    request = Request(rows, count, generator_for(0, ""), keep_label=True, examples=ROWS)
    made = zip(rows, generator.generate(request), strict=True)
    return [(row, one.text, generator.label_of(row, one)) for row, own in made for one in own]


def mentions(text, label):
    return [(m.type, text[m.start : m.end]) for m in Tagged.of(text, label).mentions]


@pytest.mark.parametrize(
    "which",
    [
        *([name] for name in OWN + ON_CONTEXT),
        ["melm", "sentencepiece"],
        ["mlm-entity", "byte_level"],
    ],
    ids="-".join,
)
@settings(max_examples=25)
@given(row=rows)
def test_entities_stay_aligned_apart_whole_and_in_their_script(make, which, row):
    generator, before = make(*which), mentions(row.text, row.label)
    for _, text, label in vary(generator, [row]):
        if label is None:
            assert which[0] in ON_CONTEXT
            continue
        assert FORM.fits(text, label)
        after = mentions(text, label)
        assert [kind for kind, _ in after] == [kind for kind, _ in before]
        for (_, old), (_, new) in zip(before, after, strict=True):
            assert new == new.strip() != ""
            assert not any(mark in new for mark in ("##", "▁", "Ġ", "[UNK]", "<unk>"))
            assert scripts_of(new) <= (scripts_of(old) or scripts_of(row.text))
            assert new == old or which[0] in OWN


@pytest.mark.parametrize("name", OWN + ON_CONTEXT)
def test_each_generator_makes_tagged_variants_and_repeats_with_its_seed(name, make):
    made = vary(make(name), ROWS)
    assert sum(bool(label) for *_, label in made) >= 20
    assert made == vary(make(name), ROWS)
    changed = any(mentions(r.text, r.label) != mentions(t, label) for r, t, label in made if label)
    assert changed == (name in OWN)


@pytest.mark.parametrize("name", ["mention-replace", "mlm-entity", "melm"])
def test_the_words_around_entities_stay(name, make):
    def context(text, label):
        for mention in reversed(Tagged.of(text, label).mentions):
            text = f"{text[: mention.start]}*{text[mention.end :]}"
        return text

    for row, text, label in vary(make(name), ROWS):
        assert context(text, label) == context(row.text, row.label)


def test_replacements_come_from_the_same_tag_or_type(make):
    known = {pair for row in ROWS for pair in mentions(row.text, row.label)}
    assert {p for _, *new in vary(make("mention-replace"), ROWS) for p in mentions(*new)} <= known
    tagged = {p for row in ROWS[:20] for p in zip(row.text.split(), row.label.split(), strict=True)}
    for _, text, label in vary(make("token-replace"), ROWS[:20]):
        assert set(zip(text.split(), label.split(), strict=True)) <= tagged


def test_melm_marks_entity_words_and_learns_only_those(make):
    vary(checked := make("melm"), ROWS)
    melm, tagged = checked.generator, Tagged("my late box today", (Mention("post", 3, 11),))
    tokenizer, rng = melm._builder.tokenizer, generator_for(0, "")
    names = {index: tag for tag, index in melm._markers.id_of.items()}
    lessons = [melm._lesson(Sentence(tagged), rng) for _ in range(200)]
    shown = {
        " ".join(names.get(i) or tokenizer.decode([i]) for i in ids[1:-1]) for ids, _ in lessons
    }
    assert shown == {
        f"my B-post {first} B-post I-post {second} I-post today"
        for first in ("late", "[MASK]")
        for second in ("box", "[MASK]")
    }
    learnt = [token for _, targets in lessons for token in targets if token >= 0]
    assert set(tokenizer.convert_ids_to_tokens(learnt)) == {"late", "box"}
    assert len(learnt) / 400 == pytest.approx(0.7, abs=0.07)
    start = melm._markers._meaning("B-post")
    assert (
        0
        < (melm._markers.vectors[melm._markers.id_of["B-post"] - len(tokenizer)] - start).norm()
        < 0.1
    )


def test_melm_keeps_only_what_its_tagger_agrees_with(make):
    filtered = make("melm", melm={"tagger_steps": 60, "top_k": 30})
    kept, melm = vary(filtered, ROWS), filtered.generator
    assert 0 < len(kept) < len(vary(make("melm", **{"melm.top_k": 30}), ROWS))
    assert melm._tagger.labels([text for _, text, _ in kept], melm._task) == [k[2] for k in kept]


def test_code_mix_swaps_in_a_mention_of_the_other_language(make, models):
    english = "The driver said that the parcel would arrive with the others today".split()
    spanish = "El conductor dijo que el paquete llegaría hoy junto con todos".split()
    tags = ["O", "B-money", "O", "O", "O", "B-post", *"OOOOO"]
    both = [row_of(english[:11], tags), row_of(spanish, tags, 1)]
    generator = make("code-mix", **{"code_mix.model": models["small"]})
    request = Request(both, 4, generator_for(0, ""), examples=both[:1])
    with pytest.raises(l2a.L2AError, match="two languages"):
        generator.generate(request)
    made = generator.generate(replace(request, corpus=both[1:]))
    for row, other, (mixed, *rest) in zip(both, both[::-1], made, strict=True):
        assert set(mentions(mixed.text, mixed.label)) & set(mentions(other.text, other.label))
        assert mixed.text.split()[2:5] == row.text.split()[2:5]
        assert rest
        assert all(FORM.fits(one.text, one.label) for one in rest)
    assert {"en", "es"} <= generator.generator._markers.id_of.keys()


@given(rows)
def test_daga_reads_back_what_it_writes(row):
    tagged, known = Tagged.of(row.text, row.label), {t: t for t in ("B-post", "I-post", "B-money")}
    if found := parse(linear(tagged), known):
        assert [m.type for m in found.mentions] == [m.type for m in tagged.mentions]
        assert found.text.replace(" ", "") == row.text.replace(" ", "")
    else:
        assert not tagged.mentions or any(
            not tagged.surface(m)[0].isalnum() for m in tagged.mentions
        )


@pytest.mark.parametrize(
    "line",
    [
        "B-a x",
        "x END",
        "x B-a END",
        "I-a x END",
        "B-a B-a x END",
        "B-z x END",
        "B-a x b-a y END",
        "B-a x END END",
        "B-a , END",
    ],
)
def test_daga_discards_an_ill_formed_line(line):
    assert parse("B-a x END", known := {"B-a": "B-a", "I-a": "I-a"})
    assert parse(line, known) is None


def test_daga_learns_to_write_a_tagged_sentence(make, models, monkeypatch):
    monkeypatch.setattr("l2a.generators.tuning._LEARNING_RATE", 5e-3)
    lm = {"model": models["llama"], "most_tokens": 16, "steps": 60, "top_k": 1}
    learnt, other = row_of(["my", "box"], ["O", "B-p"]), row_of(["tax"], ["O"], 1)
    request = Request([other], 2, generator_for(0, ""), examples=[learnt])
    assert make("daga", lm=lm).generate(request) == [[Variant("my box", label="O\tB-p")]]


def test_a_plug_ins_edit_inherits_tags_only_if_the_entities_survive():
    row = row_of("Ann met Ann Bob".split(), ["O", "O", "B-x", "B-x"])
    edits = ["so Ann saw Ann Bob", "met Ann Bob", "Ann met Ann Rob"]
    made = vary(CheckedGenerator("own", lambda _: [edits], columns=COLUMNS), [row])
    assert [label for *_, label in made] == ["O\tO\tO\tB-x\tB-x", None, None]
    with pytest.raises(l2a.L2AError, match="does not fit"):
        vary(
            CheckedGenerator("own", lambda _: [[Variant("a b", label="O")]], columns=COLUMNS), [row]
        )


def test_augment_writes_conll(cli, tmp_path):
    (tmp_path / "in.conll").write_text("Ann B-x\nleft O\n\nthe O\nU.S. B-x\nNavy I-x\n")
    assert (
        cli("augment", "in.conll", "--output", "o.conll", "--generator", "mention-replace")[0] == 0
    )
    assert (
        tmp_path / "o.conll"
    ).read_text() == "U.S.\tB-x\nNavy\tI-x\nleft\tO\n\nthe\tO\nAnn\tB-x\n\n"


def test_augment_leaves_out_what_only_fits_the_old_tokens():
    rows = [
        {"tokens": t.split(), "tags": tags, "pos": tags, "id": 1}
        for t, tags in (("a z", ["B-x", "O"]), ("b c", ["B-x", "I-x"]))
    ]
    new = l2a.augment(rows, generator="mention-replace")
    assert {key for record in new for key in record} == {
        "text",
        "spans",
        "tokens",
        "tags",
        "parent",
        "generator",
        "id",
    }


def test_either_side_of_a_pair_is_edited():
    rows = make_task_rows("pairs", 10, random.Random(0))
    made = l2a.augment(rows, generator=lambda texts: [[f"{text} !"] for text in texts])
    for parent, row in enumerate(rows):
        own = {(r["text"], r["text_pair"], r["label"]) for r in made if r["parent"] == parent}
        a, b, label = row.values()
        assert own == {(f"{a} !", b, label), (a, f"{b} !", label)}


def test_words_that_only_moved_leave_the_other_side_alone():
    row = {"text": "one two three four", "text_pair": "one three five", "label": "x"}
    for new in l2a.augment([row], generator="swap", per_row=8):
        assert new["text"] == row["text"] or new["text_pair"] == row["text_pair"]


def test_a_replaced_word_is_replaced_on_the_other_side_too():
    assert (
        mirrored("a man and a dog", "a boy and the dog", "Man, a cat, a dog")
        == "Boy, a cat, the dog"
    )


def test_recombined_pairs_name_their_parents_and_inherit_no_label():
    rows = [
        Row(f"{a} \ufdd0 {b}", "x", index=i)
        for i, (a, b) in enumerate([("a b", "c"), ("a d", "e")])
    ]
    job, columns = make_job(None, generator="recombine"), Columns(("text",), "label", "pair")
    (generator,) = create_generators(job, columns=columns)
    made = generator.generate(Request(rows, 4, generator_for(0, "")))[0]
    assert made == [Variant("c \ufdd0 a b"), Variant("a b \ufdd0 a d", (rows[1],))]
    assert generator.label_of(rows[0], made[0]) is None
