"""`crossover`, `retrieval` and `lm`, and how the pool draws on any generator."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny import TOPICS, make_episode

import l2a
from l2a import L2AError
from l2a.data.records import Row
from l2a.generators.cbert import ConditionalGenerator
from l2a.generators.crossover import CrossoverGenerator
from l2a.generators.lm import LanguageModelGenerator
from l2a.generators.protocol import Request
from l2a.generators.retrieval import RetrievalGenerator
from l2a.options import make_job


def crossed(rows, keep_label=False):
    return CrossoverGenerator().generate(Request(rows, 4, np.random.default_rng(0), keep_label))


def whole_pool(episode):
    pool, index = episode.stream.pool, 0
    while pool.chunk(index):
        index += 1
    return [candidate for chunk in pool.chunks for candidate in chunk]


def numbered(texts):
    return [[f"{text} {np.random.randint(10**9)}" for _ in range(8)] for text in texts]


@given(st.lists(st.tuples(st.text("ab 好吃\n👩", max_size=14), st.sampled_from("xy")), max_size=6))
def test_crossover_joins_a_start_and_an_end_of_rows_with_one_label(pairs):
    rows = [Row(text, label, index=i) for i, (text, label) in enumerate(pairs)]
    for row, variants in zip(rows, crossed(rows), strict=True):
        for variant in variants:
            (peer,), text = variant.others, variant.text
            assert peer.label == row.label
            assert any(
                first.text.startswith(text[:cut]) and second.text.endswith(text[cut:])
                for first, second in ((row, peer), (peer, row))
                for cut in range(1, len(text))
            )


def test_crossover_cuts_between_words_and_leaves_negations_alone_where_labels_are_inherited():
    rows = [Row("very good food", "+"), Row("nice warm place", "+"), Row("it isn't bad", "+")]
    words = {word for row in rows for word in row.text.split()}
    assert all(set(v.text.split()) <= words for variants in crossed(rows) for v in variants)
    assert crossed(rows)[2] and crossed(rows, keep_label=True)[0]
    made = [v.text for variants in crossed(rows, keep_label=True) for v in variants]
    assert not {"it", "isn't", "bad"} & {word for text in made for word in text.split()}


def test_retrieval_finds_near_texts_and_gives_them_no_label(rows, test_rows, tiny, models):
    settings = tiny | {"retrieval": {"model": models["small"], "neighbours": 2}}
    topic = {row["text"]: row["label"] for row in test_rows}
    found = l2a.augment(rows, generator="retrieval", unlabeled=list(topic), settings=settings)
    assert len(found) > 20 and {row["label"] for row in found} == {None}
    assert np.mean([topic[row["text"]] == rows[row["parent"]]["label"] for row in found]) > 0.7
    nearest = settings | {"retrieval.neighbours": 1}, settings | {"retrieval.neighbours": 9}
    options = {"generator": "retrieval", "unlabeled": list(topic), "per_row": 1}
    assert l2a.augment(rows, settings=nearest[0], **options) == l2a.augment(
        rows, settings=nearest[1], **options
    )
    strict = settings | {"retrieval.threshold": 1}
    assert not l2a.augment(rows, generator="retrieval", unlabeled=["zq xv"], settings=strict)
    with pytest.raises(L2AError, match="needs texts to search"):
        l2a.augment(rows, generator="retrieval", settings=settings)


@pytest.mark.parametrize("model", ["llama", "gpt2"])
def test_lm_writes_from_a_shared_cache_what_it_would_write_for_each_prompt_alone(
    models, tiny, rows, model
):
    settings = {"lm": {"model": models[model], "top_k": 1, "examples": 1, "most_tokens": 12}}
    generator = LanguageModelGenerator.from_config(make_job(None, tiny, settings=settings).config)
    parents = [Row(row["text"], row["label"]) for row in rows[::6]]
    # Common tokens end a line, so that lines leave the batch at different times.
    generator._ends = torch.arange(0, len(generator.tokenizer), 7)
    written = generator.generate(Request(parents, 2, np.random.default_rng(0)))
    lengths = set()
    for row, variants in zip(parents, written, strict=True):
        ids, new = generator._prompt([row]), []
        while len(new) < 12 and not (new and new[-1] % 7 == 0):
            new.append(int(generator.model(torch.tensor([ids + new])).logits[0, -1].argmax()))
        text = generator.tokenizer.decode(new, skip_special_tokens=True)
        assert [v.text for v in variants] == [text.split("\n")[0].rstrip("\ufffd").strip()] * 2
        lengths.add(len(new))
    # The random GPT-2 repeats one token, and is here for its absolute positions.
    assert len(lengths) > 1 or model == "gpt2"


@pytest.mark.parametrize(
    ("model", "message"), [("wordpiece", "no causal language model"), ("gpt2", "reads 66 tokens")]
)
def test_lm_refuses_a_model_that_cannot_serve(models, tiny, rows, model, message):
    with pytest.raises(L2AError, match=message):
        l2a.augment(rows, generator="lm", settings=tiny | {"lm": {"model": models[model]}})


def test_blends_record_all_their_parents_and_never_span_the_validation_split(rows, tiny, models):
    settings = {"lm": {"model": models["llama"], "most_tokens": 8}}
    episode = make_episode(rows, tiny, settings, generator=["lm", "crossover"])
    pool, validation = whole_pool(episode), set(episode.validation)
    assert {(c.generator, len(c.parents)) for c in pool} >= {("lm", 4), ("crossover", 2)}
    sides = Counter(frozenset(p in validation for p in c.parents) for c in pool)
    assert set(sides) == {frozenset([True]), frozenset([False])}
    assert all({parent.label for parent in c.parents} == {c.label} for c in pool)


def test_parents_are_capped_and_classes_take_turns(rows, tiny):
    skewed = rows[:15] + rows[15:18] + rows[30:33]
    pool = whole_pool(make_episode(skewed, tiny, {"generation.per_parent": 10}, generator=numbered))
    assert set(Counter(c.parents[0] for c in pool).values()) == {10} and len(pool) == 210
    many = [
        {"text": f"{row['text']} {n}", "label": row["label"]} for n in range(5) for row in skewed
    ]
    counts = Counter(c.label for c in whole_pool(make_episode(many, tiny, generator=numbered)))
    assert min(counts[label] for label in TOPICS) > 0.25 * counts.total()


def test_the_mix_follows_reward_per_cost_and_keeps_a_uniform_share(rows, test_rows, tiny):
    class Slow:
        cost = 9

        def generate(self, request):
            return numbered(request.texts)

    def last_chunk(reward, generator, key, **options):
        settings = {"generation.pool_size": 1024, "generation.real": []}
        episode = make_episode(rows, tiny, settings, generator=generator, reward=reward, **options)
        for _ in range(10):
            episode.apply([True, False, False, False] * 8)
        counts = Counter(map(key, episode.stream.pool.chunk(1)))
        return {name: count / 512 for name, count in counts.items()}

    def source_is_bad(proposal, episode):
        return 1 - 2 * proposal.features["from_source"]

    def heavy_is_good(proposal, episode):
        return [c.kind.band - 1 for c in proposal.candidates]

    by_origin = last_chunk(source_is_bad, numbered, lambda c: c.from_source, source=test_rows)
    assert by_origin[True] == pytest.approx(0.25 / 2, abs=0.04)
    by_band = last_chunk(heavy_is_good, "mlm", lambda c: c.kind.band)
    assert by_band[2] > 0.7 and by_band[0] > 0.04
    by_cost = last_chunk(lambda p, e: [0] * 32, [numbered, Slow()], lambda c: "Slow" in c.generator)
    assert by_cost[True] == pytest.approx(0.25 / 2 + 0.75 / 11, abs=0.05)


def test_bands_of_the_edit_rate_are_ordered(rows, tiny):
    episode = make_episode(rows, tiny, {"selection.offered": 256}, generator="mlm")
    proposal = episode.propose()
    bands = np.array([c.kind.band for c in proposal.candidates])
    light, medium, heavy = (proposal.features["edit_rate"][bands == b].mean() for b in range(3))
    assert light + 0.08 < medium < heavy - 0.08


@pytest.mark.parametrize("most_exact", [10_000, 10])
def test_a_saved_index_embeds_only_new_texts_and_finds_what_an_exact_search_does(
    rows, test_rows, tiny, models, tmp_path, monkeypatch, most_exact
):
    monkeypatch.setattr("l2a.generators.saved_index._MOST_EXACT", most_exact)
    monkeypatch.setattr("l2a.generators.saved_index._PROBED_SHARE", 1)
    embedded, embed = [], RetrievalGenerator._embed
    monkeypatch.setattr(
        RetrievalGenerator, "_embed", lambda g, t: embedded.extend(t) or embed(g, t)
    )
    texts = [row["text"] for row in test_rows]

    def search(corpus, index=None):
        embedded.clear()
        own = {"model": models["small"], "neighbours": 3, "index": index and str(index)}
        settings = tiny | {"retrieval": own, "data.most_unlabeled": 5}
        found = l2a.augment(rows[:1], generator="retrieval", unlabeled=corpus, settings=settings)
        return {new["text"] for new in found}, len(embedded) - 1

    assert search(texts[:50], tmp_path) == search(texts[:50])
    assert search(texts[:50], tmp_path)[1] == 0
    assert search(texts[20:], tmp_path) == (search(texts[20:])[0], 10)
    next(tmp_path.iterdir()).write_bytes(b"damaged")
    with pytest.raises(L2AError, match="is damaged"):
        search(texts, tmp_path)


def topical_share(made):
    words = [(word, new["label"]) for new in made for word in new["text"].split()]
    topical = [
        word in TOPICS[label] for word, label in words if any(word in t for t in TOPICS.values())
    ]
    return np.mean(topical) if topical else 0


def test_cbert_learns_to_follow_the_label(rows, tiny, monkeypatch):
    monkeypatch.setattr("l2a.generators.tuning._LEARNING_RATE", 4e-3)
    generator = ConditionalGenerator.from_config(make_job(None, tiny, {"cbert.steps": 150}).config)
    examples = [Row(TOPICS[label][0], label[0].lower()) for label in TOPICS]
    request = Request([Row("help", row.label) for row in examples], 1, np.random.default_rng(0))
    generator.learn_from(replace(request, examples=examples))
    generator.settings = generator.settings.model_copy(update={"temperature": 1e-3})
    assert generator.generate(request) == [[row.text] for row in examples]


def test_the_tuned_lm_writes_texts_of_the_label(rows, tiny, models, monkeypatch):
    monkeypatch.setattr("l2a.generators.tuning._LEARNING_RATE", 4e-3)
    lm = {"model": models["llama"], "most_tokens": 8, "steps": 80, "spare": 4, "top_k": 8}
    settings = tiny | {"lm": lm, "retrieval.model": models["small"]}
    made = l2a.augment(rows, generator="lm-tuned", per_row=2, settings=settings)
    assert len(made) > len(rows) and topical_share(made) > 0.7
    with pytest.raises(L2AError, match="learns from classes"):
        l2a.augment(["no label"], generator="lm-tuned", settings=settings)


def test_a_generator_learns_from_no_row_that_serves_the_reward(rows, tiny):
    class Learning:
        def learn_from(self, request):
            self.seen = request.examples

        def generate(self, request):
            return numbered(request.texts)

    episode = make_episode(rows, tiny, generator=(generator := Learning()))
    assert len(generator.seen) == 36 and not set(generator.seen) & set(episode.validation)
