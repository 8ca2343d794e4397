"""A run of format version 1, as a released l2a wrote it in another folder, without its curves."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import l2a

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def stored(tmp_path, monkeypatch):
    def refuse(*_, **__):
        pytest.fail("something was unpickled")

    for module, name in ((pickle, "load"), (pickle, "loads"), (torch, "load")):
        monkeypatch.setattr(module, name, refuse)
    return shutil.copytree(STORED / "run-1", tmp_path / "moved")


def test_its_student_answers_as_it_did_and_can_be_saved_again(stored, tmp_path):
    answers = json.loads((STORED / "run-1-answers.json").read_text())
    l2a.load(stored).save(tmp_path / "again")
    for folder in (stored, tmp_path / "again"):
        found = l2a.load(folder).predict_proba(list(answers))
        assert np.allclose(found, list(answers.values()), atol=1e-3)


def test_its_config_teacher_and_policy_serve_a_new_run(stored, rows, test_rows, models):
    options = {"teacher": stored / "teacher", "student": models["small"], "selector": stored}
    options |= {"config": stored / "config.yaml", "settings": {"mlm.model": models["wordpiece"]}}
    assert l2a.distill(rows, test=test_rows, **options).metrics["student"]["accuracy"] > 0.8


def test_a_pickle_in_place_of_its_weights_is_never_read(stored, rows, tiny):
    for model in ("teacher", "student"):
        (stored / model / "model.safetensors").rename(stored / model / "pytorch_model.bin")
    with pytest.raises(l2a.L2AError, match="damaged, incomplete"):
        l2a.load(stored)
    with pytest.raises(l2a.L2AError, match="damaged, incomplete"):
        l2a.distill(rows, settings=tiny | {"teacher.model": stored / "teacher"})


def test_a_later_format_asks_for_an_upgrade(stored):
    manifest = stored / "student/l2a.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 2}))
    with pytest.raises(l2a.L2AError, match=r"format version 2.*Upgrade"):
        l2a.load(stored)
