"""Words under any tokenizer, windows, decoding, the CRF and entity F1."""

import itertools
import json
import random

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import f1_score, precision_score, recall_score
from tiny import make_tagged

import l2a
from l2a.data.words import spaced, word_bounds
from l2a.models.encoders import load_encoder
from l2a.models.storage import load_classifier, save_network
from l2a.models.windows import cut_windows
from l2a.tasks import create_task

TAGS = ["O", "B-a", "I-a", "B-b", "I-b"]
TASK = create_task("entities", TAGS)
CONFIG = l2a.Config(device="cpu", precision="float32")
pieces = st.sampled_from(
    [
        *"the parcel Xq é 好吃 家 7 , ' [MASK] <s> 😀 ﬁ".split(),
        " ",
        "\n",
        "\u200b",
        "\ufffd",
        "\u0301",
    ]
)
texts = st.lists(pieces, max_size=90).map("".join)


@pytest.fixture(scope="module", params=["wordpiece", "byte_level", "sentencepiece"])
def tagger(request, models):
    return load_encoder(models[request.param], len(TAGS), CONFIG, shape="words")


@pytest.fixture(scope="module")
def trained(tiny, models, tmp_path_factory):
    """The teacher has another tokenizer than the student."""
    changes = {"teacher.model": models["byte_level"], "student.steps": 60, "teacher.steps": 60}
    # The tiny language model is untrained, so its sentences must not fill the pool.
    changes["generation.weights"] = {"lm": 1}
    out = tmp_path_factory.mktemp("entities") / "run"
    return l2a.distill(make_tagged(80, random.Random(0)), out=out, settings=tiny | changes)


@given(st.lists(texts, min_size=1, max_size=3))
def test_each_word_is_read_at_its_own_token_in_some_window(tagger, texts):
    texts = [spaced(text) for text in texts]
    encodings = tagger.tokenizer(texts, verbose=False).encodings
    sequences, owners, positions = cut_windows(texts, encodings, 12)
    assert max(map(len, sequences)) <= 12
    for text, encoding, windows, places in zip(texts, encodings, owners, positions, strict=True):
        words = word_bounds(text)
        assert (windows >= 0).sum() == len(words)
        for (start, end), window, place in zip(words, windows, places, strict=False):
            pairs = zip(encoding.ids, encoding.offsets, strict=True)
            own = [token for token, (a, b) in pairs if a < end and b > start]
            assert not own or sequences[window][place] in own


@given(st.lists(texts, min_size=1, max_size=3))
def test_a_text_has_the_same_logits_in_any_company(tagger, texts):
    together = tagger.infer(texts).logits
    for text, row in zip(texts, together, strict=True):
        assert len(word_bounds(spaced(text))) == len(word_bounds(text)) == row.any(dim=1).sum()
        alone = tagger.infer([text]).logits[0]
        assert torch.allclose(row[: len(alone)], alone, atol=1e-4)


def test_a_word_takes_the_window_in_which_it_is_most_central(tagger):
    text = " the" * 100
    _, owners, positions = cut_windows([text], tagger.tokenizer([text]).encodings, 22)
    assert set(positions[0, 10:-10]) == set(range(6, 16))
    assert list(owners[0]) == sorted(owners[0])


def valid_paths(length):
    paths = itertools.product(range(len(TAGS)), repeat=length)
    return [p for p in paths if all(TASK.allowed[a, b] for a, b in itertools.pairwise((0, *p)))]


@given(st.integers(0, 999))
def test_decoding_gives_the_best_valid_tags(seed):
    logits = np.random.default_rng(seed).normal(size=(2, 4, 5)).astype(np.float32)
    logits[1, 2:] = 0
    for row, label, length in zip(logits, TASK.decode(logits), (4, 2), strict=True):
        best = max(valid_paths(length), key=lambda path, row=row: row[range(len(path)), path].sum())
        assert label.split("\t") == [TAGS[index] for index in best]


def test_the_crf_matches_a_sum_over_all_paths():
    crf, generator = TASK.chain(), torch.Generator().manual_seed(0)
    crf.scores.data.normal_(0, 0.1, generator=generator)
    logits = torch.randn(2, 4, 5, generator=generator)
    logits[1, 3:] = 0
    paths, steps = torch.tensor(valid_paths(3)), 10 * crf.scores
    scores = logits[1, range(3), paths].sum(1) + steps[-1, paths[:, 0]]
    chances = (scores + steps[paths[:, :-1], paths[:, 1:]].sum(1)).softmax(0)
    marginals = (chances[:, None, None] * torch.eye(5)[paths]).sum(0)
    assert torch.allclose(
        TASK.soften(crf(logits))[1], torch.cat([marginals, torch.zeros(1, 5)]), atol=1e-5
    )
    loss = crf.label_loss(logits, TASK.targets(["O\tO\tO\tO", "O\tO\tO"]))
    assert 16 * loss[1].item() == pytest.approx(-chances[0].log().item(), rel=1e-4)


def test_a_saved_teacher_keeps_its_crf(tagger, tmp_path):
    tagger = tagger.clone()
    tagger.crf = TASK.chain()
    tagger.crf.scores.data.normal_()
    save_network(tagger, TASK, tmp_path)
    loaded = load_classifier(str(tmp_path), tagger.device)[0]
    assert torch.allclose(*(one.infer(["the box"]).logits for one in (tagger, loaded)), atol=1e-5)


@given(st.lists(st.lists(st.tuples(*[st.sampled_from(TAGS)] * 2), min_size=1), min_size=1))
def test_entity_scores_are_those_of_seqeval(sentences):
    gold, given = ([[pair[side] for pair in pairs] for pairs in sentences] for side in (0, 1))
    peers = {"f1": f1_score, "precision": precision_score, "recall": recall_score}
    expected = {name: score(gold, given, zero_division=0) for name, score in peers.items()}
    assert TASK.metrics(*(map("\t".join, one) for one in (given, gold))) == pytest.approx(expected)


def test_predict_gives_spans_of_raw_text_of_any_length(trained, cli):
    text = "please  help with my Invoice\nabout the parcel code card today " * 30
    (spans,) = trained.student.predict([text])
    expected = [("money", "Invoice"), ("post", "parcel code"), ("money", "card")]
    assert [(s["label"], text[s["start"] : s["end"]]) for s in spans] == expected * 30
    assert all(0 < span["confidence"] <= 1 for span in spans)
    assert trained.student.predict(["", "\u200b"]) == [[], []]
    cut = sorted(span["confidence"] for span in spans)[45] + 1e-4
    assert 0 < len(trained.student.predict([text], threshold=cut)[0]) <= 45
    assert json.loads(cli("predict", trained.folder, text)[1]) == spans


def test_the_student_is_a_stock_token_classifier(trained):
    folder = str(trained.folder / "student")
    stock = transformers.pipeline("token-classification", folder, aggregation_strategy="first")
    texts = [" ".join(row["tokens"]) for row in make_tagged(20, random.Random(5))]
    ours = [
        [(s["label"], s["start"], s["end"]) for s in own] for own in trained.student.predict(texts)
    ]
    assert [
        [(s["entity_group"], s["start"], s["end"]) for s in own] for own in stock(texts)
    ] == ours
    assert sum(map(len, ours)) > 20
