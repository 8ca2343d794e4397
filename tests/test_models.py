import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from tiny import TOPICS, make_episode

import l2a
from l2a import L2AError
from l2a.data.labels import CLASSES
from l2a.data.records import Row
from l2a.distillation.batch import Batch
from l2a.distillation.label_names import name_rows
from l2a.distillation.losses import PairwiseLoss
from l2a.models.adapters import adapted
from l2a.models.batching import lay_out
from l2a.models.device import Device
from l2a.models.encoders import load_encoder, load_small
from l2a.models.folding import fold
from l2a.models.teacher import load_tuned
from l2a.options import make_job

ODD_TEXTS = ["my [MASK] <mask> invoice", "", "Café 😀", "late parcel " * 12]


@pytest.mark.parametrize(
    ("kind", "settings", "layers"),
    [
        ("small", {}, 3),
        ("small", {"student.pooling": "first"}, 2),
        ("small", {"student.embedding_width": 16}, 3),
        ("small", {"student.embedding_width": 16, "student.pooling": "first"}, 2),
        ("wordpiece", {"student.layers": 1}, 2),
        ("byte_level", {}, 4),
        ("sentencepiece", {}, 2),
        ("sentencepiece", {"student.pooling": "first"}, 1),
        ("distilbert", {}, 3),
        ("electra", {}, 3),
        ("mpnet", {}, 2),
        ("modernbert", {"student.layers": 1}, 1),
        ("albert", {}, 2),
    ],
)
def test_a_saved_student_gives_the_same_answers_through_transformers(
    rows, test_rows, tiny, models, tmp_path, kind, settings, layers
):
    settings = tiny | settings | {"student.model": models[kind], "data.max_length": 16}
    student = l2a.distill(rows, test=test_rows, selector="all", settings=settings).student
    student.save(tmp_path)
    pipeline = transformers.pipeline("text-classification", str(tmp_path), device="cpu")
    texts = [row["text"] for row in test_rows] + ODD_TEXTS
    answers = pipeline(texts)
    assert (
        [a["label"] for a in answers] == student.predict(texts) == l2a.load(tmp_path).predict(texts)
    )
    assert [a["score"] for a in answers] == pytest.approx(
        student.predict_proba(texts).max(axis=1), abs=1e-3
    )
    assert pipeline.model.config.num_hidden_layers == layers
    assert set(student.predict(texts)) == {"Billing", "delivery", "log in"}
    long = "tax " * 200
    assert pipeline(long, truncation=True)[0]["label"] == student.predict([long])[0]


@pytest.mark.parametrize("kind", ["small", "byte_level", "distilbert", "electra"])
def test_folding_mean_pooling_keeps_the_logits(rows, tiny, models, kind):
    network = make_episode(rows, tiny, {"student.model": models[kind]}).learner.network
    texts = [row["text"] for row in rows]
    assert torch.allclose(fold(network).final_logits(texts), network.final_logits(texts), atol=0.03)


def test_special_token_text_is_ordinary_text(run):
    tokenizer = transformers.AutoTokenizer.from_pretrained(run.folder / "student")
    assert tokenizer.mask_token_id not in tokenizer("a [MASK] b")["input_ids"]


def test_batching_and_recomputation_change_neither_outputs_nor_gradients(models, rows, recomputes):
    network = load_encoder(
        models["small"], 3, make_job(None, settings={"precision": "float32"}).config
    )
    texts = [row["text"] * repeats for row in rows for repeats in (1, 9)]

    def run(parts):
        network.zero_grad()
        logits = torch.cat([network(part).logits for part in parts])
        logits.square().sum().backward()
        return logits, network.model.encoder.layer[0].output.dense.weight.grad.clone()

    for together, alone in zip(run([texts]), run([[text] for text in texts]), strict=True):
        assert torch.allclose(together, alone, atol=1e-4)


@pytest.mark.parametrize(
    "kind",
    [
        "small",
        "byte_level",
        "sentencepiece",
        "distilbert",
        "electra",
        "mpnet",
        "albert",
        "modernbert",
    ],
)
def test_texts_that_share_a_row_do_not_see_each_other(models, rows, kind):
    network = load_encoder(models[kind], 3, l2a.Config(device="cpu", precision="float32"))
    texts = [row["text"] for row in rows] + ODD_TEXTS
    with torch.no_grad():
        together = network(texts, states=True)
        for index, text in enumerate(texts):
            alone = network([text], states=True)
            assert torch.allclose(together.embeddings[index], alone.embeddings[0], atol=1e-5)
            assert torch.allclose(together.states[index], alone.states[0], atol=1e-4)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("kind", ["wordpiece", "mpnet", "albert", "modernbert"])
def test_the_faster_products_give_the_same_outputs(models, rows, kind, monkeypatch):
    monkeypatch.setattr("torch.backends.cpu.get_cpu_capability", lambda: "AVX512")
    network = load_encoder(models[kind], 3, l2a.Config(device="cpu", precision="float32"))
    texts = [row["text"] for row in rows] + ODD_TEXTS
    with torch.profiler.profile() as calls:
        fast = network.infer(texts).embeddings
    assert "mkldnn::_linear_pointwise" in {event.name for event in calls.events()}
    assert (plain := network(texts).embeddings).requires_grad
    assert torch.allclose(fast, plain, atol=1e-5)


@given(st.lists(st.integers(1, 512), max_size=200), st.booleans())
def test_sheets_hold_every_sequence_once_with_little_padding(lengths, pack):
    sequences = [[index + 1] * length for index, length in enumerate(lengths)]
    model = SimpleNamespace(config=transformers.BertConfig(), base_model=None)
    found = {}
    for sheet in lay_out(sequences, model, 0, Device(torch.device("cpu")), pack=pack):
        found |= {i: sheet.ids[row, start:stop].tolist() for i, row, start, stop in sheet.places}
        tokens = int(sheet.ids.count_nonzero())
        assert tokens <= 2048
        assert sheet.ids.numel() <= (2 * tokens if pack else tokens + 103)
    assert found == dict(enumerate(sequences))


def test_sentences_of_uneven_length_fill_their_rows():
    sequences = [[1] * length for length in np.random.default_rng(0).integers(18, 50, 36)]
    model = SimpleNamespace(config=transformers.BertConfig(), base_model=None)
    (sheet,) = lay_out(sequences, model, 0, Device(torch.device("cpu")), pack=True)
    assert sheet.ids.count_nonzero() > 0.92 * sheet.ids.numel()


@pytest.fixture
def tuned(models, tmp_path):
    names = ["LOG IN", "other", "billing", "Delivery"]
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        models["byte_level"], id2label=dict(enumerate(names))
    )
    model.half().save_pretrained(tmp_path / "tuned")
    transformers.AutoTokenizer.from_pretrained(models["byte_level"]).save_pretrained(
        tmp_path / "tuned"
    )
    return model.float(), str(tmp_path / "tuned")


def test_a_tuned_teacher_is_used_as_it_is_with_labels_matched_by_name(tuned, rows, tiny, tmp_path):
    model, folder = tuned
    result = l2a.distill(rows, out=tmp_path / "run", settings=tiny | {"teacher.model": folder})
    config = make_job(None, teacher=result.folder / "teacher", settings={"device": "cpu"}).config
    network = load_tuned(config, result.student.task)
    expected = model(**network.tokenizer(["late parcel"], return_tensors="pt")).logits[:, [2, 3, 0]]
    assert torch.allclose(network.final_logits(["late parcel"]), expected, atol=1e-5)


def test_a_tuned_teacher_with_other_labels_needs_a_map_or_retraining(tuned, rows, tiny):
    rows = [row | {"label": row["label"].replace("Billing", "money")} for row in rows]
    settings = {"teacher.model": tuned[1]}
    with pytest.raises(L2AError, match="but not 'money'"):
        make_episode(rows, tiny, settings)
    mapped = make_episode(rows, tiny, settings | {"teacher.label_map": {"money": "billing"}})
    assert torch.equal(
        mapped.teacher.network.head.weight, tuned[0].classifier.out_proj.weight[[3, 0, 2]]
    )
    retrained = make_episode(rows, tiny, settings | {"teacher.retrain": True})
    logits = retrained.teacher.label([row["text"] for row in rows]).logits
    assert retrained.task.decode(logits) == [row["label"] for row in rows]


def test_the_teacher_of_a_run_serves_again(run, rows, test_rows, tiny):
    again = l2a.distill(
        rows, test=test_rows, settings=tiny | {"teacher.model": run.folder / "teacher"}
    )
    assert np.array_equal(
        again.student.predict_proba(ODD_TEXTS), run.student.predict_proba(ODD_TEXTS)
    )


def test_loading_refuses_pickles_and_plug_in_names(run, tmp_path):
    folder = shutil.copytree(run.folder / "student", tmp_path / "student")
    torch.save(run.student.network.model.state_dict(), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(L2AError, match="Cannot load"):
        l2a.load(folder)
    manifest = json.loads((folder / "l2a.json").read_text())
    (folder / "l2a.json").write_text(json.dumps(manifest | {"task": "os:abort"}))
    with pytest.raises(L2AError, match="unknown task"):
        l2a.load(folder)


def test_predict_takes_any_list_of_texts_and_nothing_else(run):
    assert run.student.predict([]) == [] and run.student.predict_proba([]).shape == (0, 3)
    for wrong in ("one text", ["fine", None]):
        with pytest.raises(L2AError, match="Expected a"):
            run.student.predict(wrong)


def test_a_teacher_with_a_python_tokenizer_is_trained_and_saved(rows, tiny, models, tmp_path):
    folder = shutil.copytree(
        models["small"], tmp_path / "model", ignore=shutil.ignore_patterns("tok*")
    )
    vocabulary = transformers.AutoTokenizer.from_pretrained(models["small"]).get_vocab()
    (folder / "vocab.txt").write_text("\n".join(sorted(vocabulary, key=vocabulary.get)), "utf-8")
    tokenizer = transformers.BertJapaneseTokenizer(
        folder / "vocab.txt", word_tokenizer_type="basic"
    )
    tokenizer.save_pretrained(folder)
    l2a.distill(rows, out=tmp_path / "run", settings=tiny | {"teacher.model": folder})
    assert not transformers.AutoTokenizer.from_pretrained(tmp_path / "run/teacher").is_fast


@pytest.mark.parametrize("rank", [None, 16])
def test_training_is_undone_as_far_as_the_labels_stay_fitted(rank, rows, tiny, models):
    def trained(tolerated):
        episode = make_episode(
            rows, tiny, {"teacher": {"steps": 60, "tolerated_loss": tolerated, "rank": rank}}
        )
        network = episode.teacher.network
        batch = Batch.of_rows(episode.corpus.labelled, episode.task, torch.device("cpu"))
        loss = PairwiseLoss(episode.task)(network.infer(batch.texts), batch, None).mean()
        return network.model.encoder.layer[-1].output.dense.weight, loss.item()

    start = (
        transformers.AutoModel.from_pretrained(models["wordpiece"])
        .encoder.layer[-1]
        .output.dense.weight
    )
    (full, full_loss), (undone, loss) = trained(0), trained(0.05)
    share = ((undone - start).norm() / (full - start).norm()).item()
    assert full_loss < loss < 0.05 and 0 < share < 0.9
    assert rank or torch.allclose(undone, torch.lerp(start, full, share), atol=1e-5)


def test_a_model_with_no_dense_layers_is_tuned_whole_at_the_plain_rate(models):
    network = load_encoder(models["wordpiece"], 3, l2a.Config(device="cpu"))
    sizes = {"embedding_size": 48, "hidden_size": 48, "intermediate_size": 48}
    network.model = transformers.SqueezeBertModel(transformers.SqueezeBertConfig(**sizes))
    before = len(network.body_weights)
    with adapted(network.model, network.device, 4, 0.25) as factor:
        assert (factor, len(network.body_weights)) == (1, before)


def test_adapters_leave_the_function_that_they_learnt_in_plain_weights(models, rows):
    network = load_encoder(models["wordpiece"], 3, l2a.Config(device="cpu", precision="float32"))
    texts, before = [row["text"] for row in rows], network.clone()
    with adapted(network.model, network.device, 4, 0.25):
        assert sum(w.numel() for w in network.body_weights) < before.size / 5
        for weight in network.body_weights:
            weight.data += 0.01 * torch.randn(weight.shape, generator=torch.Generator())
        learnt = network.infer(texts).embeddings
    assert torch.allclose(network.infer(texts).embeddings, learnt, atol=1e-5)
    assert not torch.allclose(before.infer(texts).embeddings, learnt, atol=1e-2)
    assert len(network.body_weights) == len(before.body_weights)
    old, new = before.state_dict(), network.state_dict()
    changed = {
        name.split(".")[3] for name in old if "layer." in name and not old[name].equal(new[name])
    }
    assert changed == {"1", "2", "3"}


@pytest.mark.parametrize(
    ("names", "added"),
    [
        (
            ["Invoice_tax", "courierBox", "my-password"],
            ["invoice tax", "courier box", "my password"],
        ),
        (["courier box", "my password", "invoice tax"], []),
        (["0", "1", "2"], []),
        (["LABEL_0", "LABEL_1", "LABEL_2"], []),
    ],
)
def test_only_telling_label_names_become_rows(models, rows, names, added, monkeypatch):
    if names[0][-1].isdigit():
        # Codes must not get in by luck either.
        monkeypatch.setattr("l2a.distillation.label_names._TELLING", -1)
    network = load_encoder(models["wordpiece"], 3, l2a.Config(device="cpu"))
    renamed = dict(zip(TOPICS, names, strict=True))
    found = name_rows(network, [Row(row["text"], renamed[row["label"]]) for row in rows], CLASSES)
    assert [(row.text, row.label) for row in found] == list(zip(added, names, strict=False))


def test_factored_embeddings_keep_the_encoder_for_the_texts_that_guided_them(rows, tiny):
    texts = [row["text"] for row in rows]
    settings = [tiny | {"student.embedding_width": width} for width in (None, 31, 12)]
    whole, wide, narrow = (
        load_small(make_job(None, settings=one).config, 3, texts, "mean") for one in settings
    )

    def cosine(network):
        return (network.infer(texts).embeddings * whole.infer(texts).embeddings).sum(dim=1).mean()

    assert cosine(wide) > 0.98 and cosine(wide) > cosine(narrow) > 0.7
    assert narrow.model.get_input_embeddings().embedding_dim == 12
