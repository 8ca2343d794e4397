import json
import random

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from filelock import FileLock
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny import FILLERS, TOPICS, make_rows

import l2a
from l2a import L2AError
from l2a.distillation.learner import Learner
from l2a.models.encoders import load_student
from l2a.models.folding import fold
from l2a.options import make_job
from l2a.tasks import create_task


@pytest.fixture
def updates(monkeypatch):
    """The texts of every step, in a list for each model in the order that they train."""
    by_learner, update = {}, Learner.update

    def spy(self, batch, *rest):
        by_learner.setdefault(self, []).append(batch.texts)
        return update(self, batch, *rest)

    monkeypatch.setattr(Learner, "update", spy)
    return by_learner.values()


def flat(steps):
    return {text for texts in steps for text in texts}


def test_the_run_folder_holds_a_true_account(run, test_rows):
    entries = {
        "config.yaml",
        "metrics.json",
        "report.html",
        "samples.parquet",
        "selector",
        "student",
        "teacher",
        "tensorboard",
    }
    assert {path.name for path in run.folder.iterdir()} == entries
    metrics = json.loads((run.folder / "metrics.json").read_text())
    assert metrics == run.metrics and metrics["student"]["evaluated_on"] == "test"
    assert (
        metrics["student"]["accuracy"] == l2a.load(run.folder).evaluate(test_rows)["accuracy"] > 0.8
    )
    assert metrics["student"]["parameters"] < metrics["teacher"]["parameters"]
    samples = pd.read_parquet(run.folder / "samples.parquet")
    assert (samples.kept.sum(), (~samples.kept).sum()) == (metrics["kept"], metrics["dropped"])
    assert set(samples.teacher_label) == set(TOPICS) and samples.reward.notna().any()


def test_tensorboard_gets_curves_and_examples(run):
    events = EventAccumulator(str(run.folder / "tensorboard")).Reload()
    wanted = {
        "teacher_loss/total",
        "student_loss/logits",
        "validation/accuracy",
        "selector/reward",
        "selector/keep_rate",
    }
    assert wanted <= set(events.Tags()["scalars"])
    assert [event.step for event in events.Scalars("student_loss/total")] == list(range(1, 21))
    assert set(events.Tags()["tensors"]) == {
        "examples/kept/text_summary",
        "examples/dropped/text_summary",
    }


def test_one_seed_gives_one_student_and_the_saved_config_repeats_it(run, tmp_path):
    for seed in (0, 1):
        l2a.distill(config=run.folder / "config.yaml", seed=seed, out=tmp_path / str(seed))
    first, again, other = (
        (folder / "student/model.safetensors").read_bytes()
        for folder in (run.folder, tmp_path / "0", tmp_path / "1")
    )
    assert first == again != other


def test_test_rows_touch_nothing_but_the_score(run, rows, tiny):
    other = l2a.distill(rows, test=make_rows(2, random.Random(9)), settings=tiny)
    texts = [row["text"] for row in rows]
    assert np.array_equal(other.student.predict_proba(texts), run.student.predict_proba(texts))


def test_held_out_rows_train_nothing_until_they_have_given_their_estimate(rows, tiny, updates):
    result = l2a.distill(rows, settings=tiny | {"student.steps": 40, "student.batch_size": 32})
    teacher, baseline, student = updates
    texts = {row["text"] for row in rows}
    held_out = texts - flat(teacher)
    assert result.metrics["evaluated_on"] == "held_out"
    assert len(held_out) == result.metrics["student"]["rows"] == 9
    assert not held_out & flat(baseline + student[:40])
    assert texts <= flat(student)
    low, high = result.metrics["student"]["interval"]
    assert low < result.metrics["student"]["accuracy"] <= high


def test_validation_rows_count_as_labels_for_all_three_models(rows, test_rows, tiny, updates):
    l2a.distill(
        rows[::2], validation=rows[1::2], test=test_rows, settings=tiny | {"student.batch_size": 32}
    )
    teacher, baseline, student = updates
    validation = {row["text"] for row in rows[1::2]}
    assert validation <= flat(teacher) & flat(baseline) & flat(student[2:])
    assert not validation & flat(student[:2])


@pytest.mark.parametrize(("long_text", "sizes"), [(None, [32, 32, 20]), (16, [16, 16, 10])])
def test_long_texts_get_smaller_batches_and_a_smaller_pool(
    long_text, sizes, rows, test_rows, tiny, updates
):
    # Thirty words and two special tokens.
    long = [{**row, "text": " ".join((row["text"].split() * 6)[:30])} for row in rows]
    settings = tiny | {"data.long_text": long_text, "generation.pool_size": 100}
    result = l2a.distill(long, test=test_rows, settings=settings)
    assert [len(steps[0]) for steps in updates] == sizes
    assert result.metrics["teacher_calls"] <= len(rows) + (50 if long_text else 100)
    # As given, or a run from the stored settings would shrink them again.
    assert result.config.teacher.batch_size == 32


def test_no_baseline_is_trained_with_no_rows_to_score_it(rows, tiny, updates):
    result = l2a.distill(rows, settings=tiny | {"data.held_out_share": 0})
    assert [len(steps) for steps in updates] == [30, 20]
    assert result.metrics["baseline"]["parameters"] == result.metrics["student"]["parameters"]


def test_matching_source_labels_train_the_teacher_and_not_the_baseline(
    rows, test_rows, tiny, updates
):
    source = [{"text": "tax due", "label": "billing"}, {"text": "goal", "label": "sport"}]
    l2a.distill(rows, source=source, test=test_rows, settings=tiny)
    teacher, baseline, _ = updates
    assert flat(teacher) & {"tax due", "goal"} == {"tax due"} and "tax due" not in flat(baseline)


@pytest.mark.parametrize(("with_test", "delivered"), [(False, "baseline"), (True, "student")])
def test_the_baseline_is_delivered_only_when_held_out_rows_show_harm(
    tiny, test_rows, tmp_path, with_test, delivered
):
    ruinous = {"student.learning_rate": 1, "baseline.steps": 30, "baseline.learning_rate": 5e-4}
    rows = make_rows(60, random.Random(3))
    result = l2a.distill(
        rows, test=test_rows if with_test else None, out=tmp_path, settings=tiny | ruinous
    )
    assert result.metrics["student"]["accuracy"] < 0.7 < result.metrics["baseline"]["accuracy"]
    assert result.metrics["delivered"] == delivered
    assert result.metrics["distillation_hurt"] is (None if with_test else True)
    assert (l2a.load(tmp_path).evaluate(test_rows)["accuracy"] > 0.9) == (delivered == "baseline")


def test_the_library_is_silent_and_leaves_global_random_state_alone(
    rows, tiny, capfd, tmp_path, monkeypatch
):
    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    monkeypatch.chdir(tmp_path)
    before = states()
    l2a.distill(rows, settings=tiny)
    assert states() == before
    assert tuple(capfd.readouterr()) == ("", "") and not list(tmp_path.iterdir())


def test_a_class_with_one_row_is_trained(rows, tiny):
    result = l2a.distill([*rows, {"text": "zzz qqq", "label": "rare"}], settings=tiny)
    assert result.student.predict(["zzz qqq"]) == ["rare"]
    assert "'rare'" in result.metrics["notices"][0]


def test_two_classes_train_in_mixed_precision(rows, test_rows, tiny, monkeypatch):
    monkeypatch.setattr("l2a.models.device._gains_from_bfloat16", lambda _: True)
    result = l2a.distill(rows[:30], test=test_rows[:40], settings=tiny | {"precision": "auto"})
    assert result.metrics["student"]["accuracy"] > 0.85


def test_the_compact_preset_fits_the_default_student_into_15_million_parameters(
    rows, tiny, models, tmp_path
):
    shape = {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}
    transformers.BertModel(transformers.BertConfig(**shape)).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(models["wordpiece"]).save_pretrained(tmp_path)
    config = make_job(None, preset="compact", student=tmp_path).config
    student = fold(
        load_student(
            config, create_task("classification", range(77)), [row["text"] for row in rows]
        )
    )
    assert 14e6 < student.size < 15e6


@pytest.mark.parametrize("train_words", [False, True])
def test_word_embeddings_change_only_when_asked(train_words, rows, tiny, models):
    student = l2a.distill(rows, settings=tiny | {"student.train_words": train_words}).student
    pair = student.network.model, transformers.AutoModel.from_pretrained(models["small"])
    assert torch.equal(*(model.get_input_embeddings().weight for model in pair)) != train_words


def test_holding_out_nothing_gives_the_student_of_a_run_with_test_rows(rows, test_rows, tiny):
    ways = {"test": test_rows, "settings": tiny}, {"settings": tiny | {"data.held_out_share": 0}}
    one, other = (l2a.distill(rows, **way).student.predict_proba(["tax box"]) for way in ways)
    assert np.array_equal(one, other)


@pytest.mark.parametrize("preset", ["quick", "default", "thorough", "paper"])
def test_every_preset_generates_selects_and_distils(rows, tiny, preset):
    result = l2a.distill(rows, preset=preset, settings=tiny)
    budget = make_job(None, preset=preset).config.student.steps
    assert (budget > l2a.Config().student.steps) == (preset in ("thorough", "paper"))
    assert result.metrics["kept"] > 0 < result.metrics["dropped"]
    assert (result.config.losses.attention > 0) == (preset == "paper")


def test_later_layers_of_settings_win(tmp_path):
    (tmp_path / "c.yaml").write_text("seed: 1\nstudent:\n  model: file\n  layers: 2\n")
    config = make_job(
        None,
        preset="quick",
        config=tmp_path / "c.yaml",
        student="flag",
        seed=2,
        settings={"seed": 3},
    ).config
    assert (config.seed, config.student.model, config.student.layers) == (3, "flag", 2)
    assert config.student.steps < l2a.Config().student.steps


def test_a_folder_is_reused_only_after_an_unfinished_run(rows, tiny, tmp_path):
    def interrupt(proposal, episode):
        raise KeyboardInterrupt

    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(KeyboardInterrupt):
        l2a.distill(rows, out=tmp_path, selector=interrupt, settings=tiny)
    with FileLock(tmp_path / ".lock"), pytest.raises(L2AError, match="Another run"):
        l2a.distill(rows, out=tmp_path, settings=tiny)
    l2a.distill(rows, out=tmp_path, settings=tiny)
    assert len(list((tmp_path / "tensorboard").iterdir())) == 1
    assert (tmp_path / "notes.txt").read_text() == "mine"
    (tmp_path / "metrics.json").unlink()
    with pytest.raises(L2AError, match="would overwrite"):
        l2a.distill(rows, out=tmp_path, settings=tiny)


@pytest.mark.parametrize(("keep", "lowest", "highest"), [(True, 0.9, 1), (False, 0, 0.6)])
def test_the_student_learns_from_kept_samples_what_the_labels_lack(
    run, tiny, keep, lowest, highest
):
    """Only the teacher and the unlabelled texts know the last four words of each topic."""
    rng = random.Random(4)

    def texts_of(part, count):
        return [
            {"text": " ".join(rng.sample(words[part], 2) + rng.sample(FILLERS, 2)), "label": label}
            for label, words in TOPICS.items()
            for _ in range(count)
        ]

    result = l2a.distill(
        texts_of(slice(2), 6),
        unlabeled=texts_of(slice(2, 6), 60),
        test=texts_of(slice(2, 6), 30),
        config={"generation.parents": []},
        selector=lambda proposal, episode: [keep] * len(proposal.candidates),
        settings=tiny | {"teacher.model": run.folder / "teacher", "student.steps": 200},
    )
    assert lowest <= result.metrics["student"]["accuracy"] <= highest
    assert result.metrics["baseline"]["accuracy"] < 0.6


def test_the_config_names_the_file_that_is_read():
    job = make_job("a.csv", test="b.csv", settings={"data.test": "c.csv"})
    assert job.inputs["test"] == job.config.data.test == "c.csv"
