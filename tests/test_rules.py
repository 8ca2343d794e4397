"""Span edits, the guard, and what each rule-based generator does."""

import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypinyin import Style, lazy_pinyin

import l2a
from l2a import L2AError
from l2a.config import GenerationSettings
from l2a.data.records import Row
from l2a.generators import spans
from l2a.generators.aeda import AEDA
from l2a.generators.eda import Deletion, SentenceDeletion, SentenceSwap, Swap
from l2a.generators.guard import Guard, count_negations
from l2a.generators.protocol import Request

TWENTY = " ".join(letter * 3 for letter in "abcdefghijklmnopqrst")
PIECES = [
    "not",
    "Red",
    "wine",
    "red wine",
    "café",
    "isn't",
    "A-17",
    "😀",
    "(so)",
    "好吃",
    "不贵",
    "end.",
]
texts = st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from([" ", "\n", "  "]))).map(
    lambda pairs: "".join(piece + gap for piece, gap in pairs)
)


def vary(text, generator, count=50, **settings):
    rows = [{"text": text, "label": "a"}]
    return [
        new["text"]
        for new in l2a.augment(rows, generator=generator, per_row=count, settings=settings)
    ]


@given(st.text("ab ('\".,!-1\n\t\x1c", max_size=20))
def test_the_fast_path_for_ascii_finds_the_same_words(text):
    assert spans.free_words(text) == spans.free_words(text + " é")[:-1]


@given(texts, st.sampled_from([Swap, Deletion, AEDA, SentenceSwap, SentenceDeletion]))
def test_no_rule_touches_what_is_protected(text, kind):
    guard = Guard.of(GenerationSettings(protect=["RED wine", "好吃"], protect_patterns=[r"A-\d+"]))
    request = Request([Row(text)], 5, np.random.default_rng(0), True, protected=guard)
    for variant in kind(0.5).generate(request)[0]:
        assert variant.strip() and count_negations(variant) == count_negations(text)
        assert all(
            variant.count(p) >= text.count(p) for p in ("red wine", "Red wine", "A-17", "好吃")
        )


def test_a_protected_word_is_matched_whole_and_in_any_case():
    assert set(vary("Cat catalog", "delete", **{"generation.protect": ["cat"]})) == {"Cat"}
    with pytest.raises(L2AError, match="not valid"):
        vary("a b", "swap", **{"generation.protect_patterns": ["("]})


def test_negations_are_protected_only_where_labels_are_inherited_and_unless_switched_off():
    assert set(vary("not good", "delete")) == {"not"}
    assert set(vary("not good", "delete", **{"generation.protect_negations": False})) == {
        "not",
        "good",
    }
    assert {new["text"] for new in l2a.augment(["not good"], generator="delete")} == {"not", "good"}


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("it isn’t, and I CAN'T", 2),
        ("does n't", 1),
        ("note a knot", 0),
        ("非常特别好吃", 0),
        ("nessuna risposta", 1),
        ("不好，没来", 2),
        ("高くない", 1),
    ],
)
def test_negations_are_counted(text, count):
    assert count_negations(text) == count


def test_swap_moves_as_many_pairs_as_the_rate_says():
    for variant in vary(TWENTY, "swap"):
        assert sorted(variant.split()) == TWENTY.split()
        assert sum(a != b for a, b in zip(variant.split(), TWENTY.split(), strict=True)) == 4


def test_delete_drops_words_at_the_rate_and_leaves_clean_spacing():
    lengths = [
        len(variant.split(" ")) for variant in vary(TWENTY, "delete", 400, **{"eda.rate": 0.4})
    ]
    assert np.mean(lengths) == pytest.approx(12, abs=0.4)
    assert set(vary('"Very good" wine.\nYes', "delete", 99, **{"eda.rate": 0})) == {
        '"good" wine.\nYes',
        '"Very" wine.\nYes',
        '"Very good".\nYes',
        '"Very good" wine.\n',
    }


def test_aeda_puts_one_to_seven_marks_before_twenty_words():
    variants = [variant.split() for variant in vary(TWENTY, "aeda", 300)]
    assert {len(words) - 20 for words in variants} == set(range(1, 8))
    assert all(
        [w for w in words if w not in list(".,!?;:")] == TWENTY.split() for words in variants
    )
    assert all(words[-1] == "ttt" for words in variants)


def test_sentences_are_split_at_their_ends_and_not_at_abbreviations():
    text = ' Dr. Li paid $3.50 in the U.K. today. "Why?" 好吃。很贵\n\nBye '
    assert [text[a:b] for a, b in spans.sentences(text)] == [
        "Dr. Li paid $3.50 in the U.K. today.",
        '"Why?"',
        "好吃。",
        "很贵",
        "Bye",
    ]
    assert vary("One here. Two there!", "swap-sentences") == ["Two there! One here."]
    assert vary("It came. It is not wet.", "delete-sentences") == ["It is not wet."]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("服务态度很好", ["服务态度", "很", "好"]),
        ("東京でラーメンを食べた", ["東京", "ラーメン"]),
    ],
)
def test_text_without_spaces_is_edited_by_words(text, expected):
    assert [text[a:b] for a, b in spans.words(text)] == expected
    shorter = {text.replace(word, "") for word in expected}
    assert set(vary(text, "delete", 99, **{"eda.rate": 0})) == shorter
    assert not any(" " in new for name in ("swap", "aeda") for new in vary(text, name))


def test_homophones_sound_the_same_in_the_reading_of_their_word():
    variants = vary("去银行取钱 OK", "homophone", 99)
    sounds = ["qu4", "yin2", "hang2", "qu3", "qian2"]
    assert len(variants) > 10 and "去银航取钱 OK" in variants
    for variant in variants:
        (at,) = [at for at in range(5) if variant[at] != "去银行取钱"[at]]
        assert lazy_pinyin(variant[at], Style.TONE3) == [sounds[at]] and variant.endswith(" OK")
    assert vary("plain English", "homophone") == []


def test_tfidf_keeps_the_telling_word_and_replaces_common_ones_most():
    rare = ["parcel", "invoice", "card", "depot", "code", "price"]
    rows = [
        f"the {word} is late" if at % 2 else f"the {word} is new" for at, word in enumerate(rare)
    ]
    made = l2a.augment(rows, generator="tfidf", per_row=8)
    pairs = [(rows[new["parent"]].split(), new["text"].split()) for new in made]
    changed = Counter(at for old, new in pairs for at in range(4) if old[at] != new[at])
    assert changed[1] == 0 < changed[3] < changed[0] + changed[2]
    assert not {word for _, new in pairs for word in new[::2]} & set(rare)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("separator", [", ", "\t", ";"])
def test_a_dictionary_replaces_phrases_in_their_case(tmp_path, encoding, separator):
    groups = [
        ["credit card", "Visa"],
        ["parcel", "box", ""],
        [],
        ["好吃", "美味"],
        ["late", "not on time"],
    ]
    (file := tmp_path / "words.txt").write_text("\r\n".join(map(separator.join, groups)), encoding)
    text = "Parcel by credit card, late: x.com/parcel 很好吃"
    assert set(vary(text, "synonym", **{"synonym.dictionary": file})) == {
        text.replace("Parcel", "Box"),
        text.replace("credit card", "Visa"),
        text.replace("好吃", "美味"),
    }
    inserted = vary("my parcel", "insert", **{"synonym.dictionary": file})
    assert set(inserted) == {"box my parcel", "my box parcel"}


def test_a_dictionary_with_no_group_is_refused(tmp_path):
    (file := tmp_path / "words.txt").write_text("parcel box\n")
    with pytest.raises(L2AError, match="holds no synonyms"):
        vary("my parcel", "synonym", **{"synonym.dictionary": file})


def test_word_vectors_give_near_words_but_no_opposite_or_other_form(tmp_path):
    near = ["good 1 0", "fine 1 0.2", "bad 1 0.1", "goods 1 0", "ungood 1 0", "the 1 0", "box 0 1"]
    (file := tmp_path / "words.vec").write_text("\n".join(["7 2", *near]))
    settings = {"synonym": {"source": "vectors", "model": str(file)}}
    assert vary("a good unknown box", "synonym", **settings) == ["a fine unknown box"]
    kinds = {len(variant.split()) for variant in vary("a good unknown box", "eda", **settings)}
    assert kinds >= {3, 4, 5}


def write_wordnet(folder):
    """One noun synset, in the files of WordNet's own format."""
    (home := folder / "corpora" / "wordnet").mkdir(parents=True)
    names = [
        f"{kind}.{part}" for kind in ("data", "index") for part in ("noun", "verb", "adj", "adv")
    ]
    files = dict.fromkeys([*names, "noun.exc", "verb.exc", "adj.exc", "adv.exc", "index.sense"], "")
    files["lexnames"] = "00 noun.artifact 1\n"
    files["data.noun"] = "00000000 00 n 03 parcel 0 care_package 0 UPS 0 000 | a thing sent\n"
    files["index.noun"] = "".join(
        f"{w} n 1 0 1 0 00000000\n" for w in ("care_package", "parcel", "ups")
    )
    for name, content in files.items():
        (home / name).write_text(content)


def test_wordnet_is_read_through_nltk_and_rules_import_no_torch(tmp_path):
    write_wordnet(tmp_path)
    program = (
        "import l2a, sys; rows = l2a.augment(['the parcels came'], generator='synonym');"
        "print([row['text'] for row in rows], 'torch' in sys.modules)"
    )
    environment = os.environ | {"NLTK_DATA": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, text=True
    )
    assert done.stdout.strip() == "['the care package came'] False", done.stderr


def test_without_wordnet_auto_takes_vectors_and_wordnet_is_refused(tiny, monkeypatch):
    monkeypatch.setitem(sys.modules, "nltk.corpus", None)
    assert vary("my parcel is late", "synonym", **tiny, **{"synonym.source": "auto"})
    with pytest.raises(L2AError, match=r"\.\[wordnet\]"):
        vary("my parcel", "synonym", **{"synonym.source": "wordnet"})


def test_a_protected_word_must_stay_a_word_of_its_own():
    guard = Guard.of(GenerationSettings(protect=["gift card"]))
    assert guard.kept("my Gift\n card", "a Gift\n card!")
    assert not guard.kept("my Gift\n card", "my card") and not guard.kept(
        "gift card", "gift cardigan"
    )


def test_no_edit_cuts_an_address_or_another_rows_protected_phrase():
    rows = ["one my gift card two", "a b c d e", "看 https://例子店很好吃啊", "好，张三@例子.com"]
    made = l2a.augment(rows, generator=["crossover", "swap"], protect="gift card", per_row=99)
    for text in (new["text"] for new in made):
        assert ("gift" in text) == ("card" in text) == ("gift card" in text)
        assert ("https" in text) == (rows[2][2:] in text) and ("@" in text) == (rows[3][2:] in text)
    assert len(made) > 10
