import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny import CHINESE, FILLERS

from l2a import L2AError
from l2a.data.records import Row
from l2a.generators.mlm import MaskedLMGenerator
from l2a.generators.protocol import Request
from l2a.generators.spans import edit_rate
from l2a.options import make_job

KINDS = ["wordpiece", "byte_level", "sentencepiece"]


def create(model, **settings):
    settings = {
        "device": "cpu",
        "precision": "float32",
        "mlm": {"model": model, "top_k": 200, **settings},
    }
    return MaskedLMGenerator.from_config(make_job(None, settings=settings).config)


def vary(generator, text, count=20, keep_label=False, seed=0):
    return generator.generate(Request([Row(text)], count, np.random.default_rng(seed), keep_label))[
        0
    ]


@pytest.fixture(scope="module", params=KINDS)
def generator(request, models):
    return create(models[request.param], edit_rate=(0.2, 1))


@pytest.mark.parametrize(
    "fixed",
    [
        "U.S.A. O'Neil's don't e-mail",
        "€12,50 (v3.0.1) https://shop.example/p?q=my&r=2 kim@shop.example",
        "\r\n\t  \u00a0",
        "👩‍🔧 ❤️ 🧾🧾",
        "[MASK] <mask> [SEP] </s>",
        "ze\u200bro \u200b",
        "=HYPERLINK(B2) <img/src=x>",
    ],
)
def test_all_outside_an_edit_stays_byte_for_byte(generator, fixed):
    variants = vary(generator, f"parcel {fixed} invoice")
    assert len(variants) == 20
    for variant in variants:
        first, found, last = variant.partition(f" {fixed} ")
        assert found and first.isalpha() and last.isalpha()
    assert {variant.split(" ")[0] for variant in variants} > {"parcel"}
    assert {variant.split(" ")[-1] for variant in variants} > {"invoice"}


def test_replacements_are_words_that_the_tokenizer_knows_whole(generator):
    tokenizer = generator._builder.tokenizer
    words = {
        word for variant in vary(generator, "help with my parcel", 400) for word in variant.split()
    }
    assert len(words) > 15
    assert all(word.isalpha() and len(tokenizer.tokenize(f" {word}")) == 1 for word in words)
    assert not words & {"ing", "ed", "isn", "ll", "xq", "mask", "unk", *CHINESE}


def test_case_follows_the_replaced_word_and_untouched_accents_stay(generator):
    variants = [variant.split() for variant in vary(generator, "Parcel TAX café late", 50)]
    assert all(a.istitle() and b.isupper() and c.islower() for a, b, c, _ in variants)
    assert "café" in {words[2] for words in variants}


def test_a_short_text_gives_fewer_rows_and_no_copy_or_repeat(models):
    variants = vary(create(models["wordpiece"], top_k=5), "Help", 50)
    assert 0 < len(variants) <= 5
    assert len({variant.casefold() for variant in variants} - {"help"}) == len(variants)


@pytest.mark.parametrize("text", ["020 7946 0000", "?!", "\u200b", "🙂"])
def test_nothing_to_edit_gives_no_rows(generator, text):
    assert vary(generator, text) == []


@pytest.mark.parametrize("kind", ["wordpiece", "sentencepiece"])
def test_chinese_is_edited_with_no_spaces_added(models, kind):
    variants = vary(create(models[kind]), "这家店很好吃，下次再来 2024")
    assert len(variants) == 20
    for variant in variants:
        assert variant.endswith(" 2024") and set(variant[:-5]) - set(CHINESE) == {"，"}


def test_negations_neither_go_nor_come_where_the_label_is_inherited(generator):
    def negations(keep_label):
        variants = vary(generator, "the parcel was not late", 300, keep_label)
        return {
            tuple((i, w) for i, w in enumerate(v.split()) if w in ("not", "never"))
            for v in variants
        }

    assert negations(keep_label=True) == {((3, "not"),)}
    assert len(negations(keep_label=False)) > 1


def test_a_text_past_the_window_keeps_its_tail_and_is_edited_there_too(generator):
    words = FILLERS * 20 + ["courier"] * 10
    for variant in (variants := vary(generator, " ".join(words) + " #4711.", 5)):
        assert variant.endswith(" #4711.") and len(variant.split()) == len(words) + 1
    assert any(set(variant.split()[-11:-1]) != {"courier"} for variant in variants)


@given(
    data=st.lists(
        st.tuples(
            st.sampled_from([*FILLERS, "Ünï", "a1", "😀", "x.y", "[MASK]"]),
            st.text(" \n\t\u00a0", min_size=1, max_size=2),
        ),
        max_size=9,
    )
)
def test_spacing_and_non_words_survive_in_any_text(generator, data):
    text = "".join(word + gap for word, gap in data)
    for variant in vary(generator, text, 3):
        pairs = list(zip(data, variant.split(), strict=True))
        assert variant == "".join(new + gap for (_, gap), new in pairs) != text
        assert all(new == old for (old, _), new in pairs if not old.isalpha())


def test_edit_rates_spread_over_the_range(models):
    text = " ".join(FILLERS[:10])
    variants = vary(create(models["wordpiece"], edit_rate=(0.2, 0.6)), text, 200)
    changed = {sum(a != b for a, b in zip(text.split(), v.split(), strict=True)) for v in variants}
    assert changed == {2, 3, 4, 5, 6}


def test_the_table_holds_what_the_whole_model_predicts(models):
    generator = create(models["wordpiece"], passes=2)
    builder = generator._builder
    slot = builder.build(["help with my parcel", "a longer text with the new card"])[0][1]
    tokens = ["[CLS]", "help", "[MASK]", "my", "[MASK]", "[SEP]"]
    logits = builder.model(torch.tensor([builder.tokenizer.convert_tokens_to_ids(tokens)])).logits
    expected = logits[0, 2, builder.tokenizer.convert_tokens_to_ids(slot.words)]
    assert slot.logits == pytest.approx(expected.detach().numpy(), abs=1e-5)


def test_a_low_temperature_draws_the_best_word(models):
    generator = create(models["wordpiece"], temperature=1e-6)
    assert vary(generator, "help") == generator._builder.build(["help"])[0][0].words[:1]


def test_a_seed_fixes_the_variants(generator):
    first, again, other = (vary(generator, "help with my parcel", seed=seed) for seed in (1, 1, 2))
    assert first == again != other


def test_a_model_without_a_masked_lm_head_is_refused(models):
    with pytest.raises(L2AError, match="no trained masked-LM head"):
        create(models["small"])


def test_edit_rate_counts_words_and_chinese_characters():
    assert edit_rate("a b c d", "a x c d") == edit_rate("这家店好", "这家面好") == 0.25


def test_bpe_tokens_without_a_space_serve_only_where_no_space_precedes(models):
    generator = create(models["byte_level"], top_k=1)
    builder = generator._builder
    builder.model.lm_head.bias.data[builder.tokenizer.convert_tokens_to_ids("Thanks")] = 50
    builder.model.lm_head.bias.data[builder.tokenizer.convert_tokens_to_ids("Ġtax")] = 40
    assert [slot.words for slot in builder.build(["help please"])[0]] == [["Thanks"], ["tax"]]
    assert vary(generator, "help") == ["thanks"]


def test_in_training_no_edit_is_spent_past_the_window(models):
    request = Request([Row("help " * 50)], 5, np.random.default_rng(0), most_tokens=10)
    variants = create(models["wordpiece"]).generate(request)[0]
    assert [variant.split()[10:] for variant in variants] == [["help"] * 40] * 5


def test_a_word_in_place_of_i_has_a_capital_only_at_the_start_of_a_sentence(models):
    generator = create(models["wordpiece"], edit_rate=(1, 1))
    for words in map(str.split, vary(generator, "I help. I was late, I help")):
        assert [words[i].istitle() for i in (0, 2, 5)] == [True, True, False]
