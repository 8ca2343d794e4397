import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import l2a
from l2a import L2AError

ODD_TEXTS = ["my [MASK] <mask> invoice", "", "Café 😀", "late parcel " * 90]


@pytest.fixture(scope="module")
def exports(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    for name in ("float32", "int8"):
        l2a.export(run.folder, folder / name, int8=name == "int8")
    return folder


@pytest.fixture(scope="module")
def texts(test_rows):
    return [row["text"] for row in test_rows] + ODD_TEXTS


@pytest.mark.parametrize(("name", "tolerance"), [("float32", 0.005), ("int8", 0.05)])
def test_an_export_answers_like_its_student_whatever_shares_the_batch(
    run, exports, texts, name, tolerance
):
    exported = l2a.load(exports / name)
    together = exported.predict_proba(texts)
    assert together == pytest.approx(run.student.predict_proba(texts), abs=tolerance)
    alone = np.concatenate([exported.predict_proba([text]) for text in texts])
    assert alone == pytest.approx(together, abs=2e-3)
    assert exported.evaluate(run.config.data.test) == run.student.evaluate(run.config.data.test)


def test_the_graph_drops_the_averaging_layer_and_names_no_path(exports):
    operators = [node.op_type for node in onnx.load(exports / "int8/model.onnx").graph.node]
    assert (operators.count("Softmax"), operators.count("MatMulInteger")) == (2, 12)
    assert b"site-packages" not in (exports / "float32/model.onnx").read_bytes()


@pytest.mark.parametrize("kind", ["byte_level", "sentencepiece", "mpnet"])
def test_other_architectures_and_tokenizers_export(rows, tiny, models, texts, tmp_path, kind):
    settings = tiny | {"student.model": models[kind], "student.steps": 5, "teacher.steps": 5}
    student = l2a.distill(rows, selector="all", settings=settings).student
    assert l2a.export(student, tmp_path)["texts"] == 46
    expected = student.predict_proba(texts)
    assert l2a.load(tmp_path).predict_proba(texts) == pytest.approx(expected, abs=0.005)


def test_an_export_that_answers_otherwise_is_not_kept(run, tmp_path, monkeypatch):
    monkeypatch.setattr("l2a.serving.int8._WEIGHT_LEVELS", 1000)
    with pytest.raises(L2AError, match=r"not kept.*without --int8"):
        l2a.export(run.folder, tmp_path / "out", int8=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["predict EXPORT tax", "evaluate EXPORT TEST"])
def test_an_export_is_used_without_torch(run, exports, command):
    names = {"EXPORT": exports / "int8", "TEST": run.config.data.test}
    script = "import sys, l2a.cli\ntry: l2a.cli.main()\nfinally: assert 'torch' not in sys.modules"
    words = [names.get(word, word) for word in command.split()]
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith(("Billing", "accuracy"))


def test_the_documented_server_needs_no_l2a(exports, texts, tmp_path, monkeypatch):
    page = (Path(__file__).parent.parent / "docs/deployment.md").read_text(encoding="utf-8")
    (code,) = [c for c in re.findall(r"(?s)```python\n(.*?)```", page) if "onnxruntime" in c]
    shutil.copytree(exports / "int8", tmp_path / "exports/tickets")
    monkeypatch.chdir(tmp_path)
    exec(code, names := {})
    assert not re.search(r"(import|from) (l2a|torch|transformers)", code)
    assert names["classify"](texts) == l2a.load(exports / "int8").predict(texts)


@pytest.mark.parametrize("damaged", ["model.onnx", "tokenizer.json", "l2a.json"])
def test_a_damaged_export_says_so(exports, tmp_path, damaged):
    folder = shutil.copytree(exports / "int8", tmp_path / "copy")
    manifest = json.loads((folder / "l2a.json").read_text())
    (folder / damaged).write_text(json.dumps(manifest | {"labels": ["one"]}))
    with pytest.raises(L2AError, match="is damaged"):
        l2a.load(folder)


def test_export_replaces_nothing_and_takes_no_export(cli, run, exports):
    assert "already exists" in cli("export", run.folder, "--output", exports / "int8")[2]
    assert "an export already" in cli("export", exports / "int8", "--output", "new")[2]
