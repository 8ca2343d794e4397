"""scikit-learn, calibration, the model card and progress."""

import io
import random
import sys

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from tiny import TOPICS, make_rows

import l2a
from l2a import progress
from l2a.fitting import read_fitted
from l2a.options import make_job
from l2a.tasks import create_task


@pytest.fixture
def estimator(tiny):
    elsewhere = {"data.train": "other.csv", "data.text_columns": ["body"]}
    return l2a.Classifier(selector="all", settings=tiny | elsewhere | {"baseline.steps": 1})


def test_the_estimator_cross_validates(estimator, rows):
    frame = pd.DataFrame(rows)
    assert cross_val_score(estimator, frame[["text"]], frame.label, cv=2).min() > 0.6
    with pytest.raises(NotFittedError):
        estimator.predict(["tax"])


@pytest.mark.parametrize("classes", [[10, 2, 1], ["a", "A", "1.5"]])
def test_the_estimator_answers_in_the_classes_that_it_was_given(estimator, rows, classes):
    texts, y = [r["text"] for r in rows], [classes[list(TOPICS).index(r["label"])] for r in rows]
    fitted = clone(estimator).fit(texts, y)
    assert fitted.classes_.tolist() == sorted(classes) and fitted.score(texts, y) > 0.9
    right = fitted.predict_proba(texts)[range(len(y)), np.searchsorted(fitted.classes_, y)]
    assert right.mean() > 0.6


@pytest.mark.parametrize("temperature", [0.5, 2.5])
def test_the_temperature_that_drew_the_labels_is_found(temperature):
    task, generator = create_task("classification", "abc"), torch.Generator().manual_seed(0)
    logits = 2 * torch.randn(1000, 3, generator=generator)
    drawn = torch.multinomial((logits / temperature).softmax(1), 1, generator=generator)
    labels = ["abc"[index] for index in drawn[:, 0]]
    assert task.temperature(logits, labels) == pytest.approx(temperature, rel=0.15)
    assert task.temperature(logits[:19], labels[:19]) is None


def test_calibration_is_in_the_saved_weights_and_on_the_card(tiny, tmp_path, monkeypatch):
    rows = make_rows(40, random.Random(0))
    temperature = l2a.distill(rows, out=tmp_path, settings=tiny).metrics["temperature"]
    monkeypatch.setattr("l2a.tasks.classification.task._LEAST_TO_CALIBRATE", 999)
    raw = l2a.distill(rows, settings=tiny).student.logits(["tax box"])
    stock = transformers.pipeline("text-classification", str(tmp_path / "student"), device="cpu")
    expected = torch.tensor(raw / temperature).softmax(1).max().item()
    assert abs(temperature - 1) > 0.1
    assert stock("tax box")[0]["score"] == pytest.approx(expected, abs=1e-3)
    assert "are calibrated" in (tmp_path / "student/README.md").read_text()


def test_the_card_has_the_scores_and_no_paths_and_follows_the_student(run, models, tmp_path):
    card = (run.folder / "student/README.md").read_text()
    assert f"| {run.metrics['student']['accuracy']:.1%} |" in card and "log in" in card
    assert "not calibrated" in card and models["small"].split("/")[-2] not in card
    l2a.load(run.folder).save(tmp_path)
    assert (tmp_path / "README.md").read_text() == card
    assert len({path.stat().st_mode for path in tmp_path.iterdir()}) == 1


@pytest.mark.parametrize(
    ("words", "settings", "window"),
    [(9, {}, 256), (300, {}, 302), (5000, {}, 1024), (300, {"data.max_length": 64}, 64)],
)
def test_the_window_grows_to_the_longest_text(rows, tiny, words, settings, window):
    job = make_job([*rows, rows[0] | {"text": "tax " * words}], settings=tiny | settings)
    assert read_fitted(job)[0].config.data.max_length == window


def test_predict_counts_the_texts_that_it_cuts(cli, run):
    assert "were cut: 1." in cli("predict", run.folder, "tax " * 99, "box")[2]


@pytest.mark.parametrize(("module", "redraws"), [("io", False), ("ipykernel.iostream", True)])
def test_a_notebook_gets_a_bar_and_a_log_one_line(monkeypatch, module, redraws):
    monkeypatch.setattr(sys, "stderr", type("Stream", (io.StringIO,), {"__module__": module})())
    with progress.shown(), progress.bar("Working", 3) as advance:
        advance(3)
    shown = sys.stderr.getvalue()
    assert ("\rWorking 100%" in shown if redraws else shown == "Working\n") and "\x1b" not in shown
