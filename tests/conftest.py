"""Tiny models built on the spot, so that the tests need no download."""

import csv
import os
import random

os.environ.setdefault("HF_HUB_OFFLINE", "1")

import pytest
import torch
from hypothesis import settings
from tiny import build_models, make_rows

import l2a
from l2a.cli import main

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
# Tiny models only lose time to a second thread.
torch.set_num_threads(1)


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    return build_models(tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="session")
def tiny(models):
    """Settings for a run of about a second."""
    return {
        "device": "cpu",
        "precision": "float32",
        "teacher.model": models["wordpiece"],
        "teacher.steps": 30,
        "teacher.learning_rate": 5e-4,
        "baseline.steps": 10,
        "student.model": models["small"],
        "student.steps": 20,
        "student.learning_rate": 5e-4,
        "student.samples": 8,
        "mlm.model": models["wordpiece"],
        "lm": {"model": models["llama"], "most_tokens": 6},
        "synonym": {"source": "vectors", "model": models["small"], "threshold": -1},
        "generation.pool_size": 400,
        "selection.offered": 32,
    }


@pytest.fixture(scope="session")
def rows():
    return make_rows(15, random.Random(0))


@pytest.fixture(scope="session")
def test_rows():
    return make_rows(20, random.Random(1))


@pytest.fixture(scope="session")
def run(tmp_path_factory, tiny, rows, test_rows):
    """One finished run, trained from files."""
    folder = tmp_path_factory.mktemp("run")
    for name, records in (("train", rows), ("test", test_rows)):
        with (folder / f"{name}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, ["text", "label"])
            writer.writeheader()
            writer.writerows(records)
    return l2a.distill(
        folder / "train.csv", test=folder / "test.csv", out=folder / "out", settings=tiny
    )


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder, and return its exit code, output and errors."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return invoke


@pytest.fixture
def never_trains(monkeypatch):
    """Fail the test if any model takes a step."""

    def refuse(*_):
        pytest.fail("training started before the input was refused")

    monkeypatch.setattr("l2a.distillation.learner.Learner.update", refuse)


@pytest.fixture
def recomputes(monkeypatch):
    """Even a tiny model recomputes a batch that takes several calls."""
    monkeypatch.setattr("l2a.models.device._CPU_BYTES", 0)
