import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

import l2a


@pytest.fixture
def config(tmp_path, tiny):
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(tiny))
    return ["--config", tmp_path / "tiny.yaml"]


def test_the_demo_prints_its_table_and_never_reuses_a_folder(cli, config):
    for folder in ("runs/demo", "runs/demo-2"):
        code, out, err = cli("demo", *config, "--set=teacher.steps=2", "--set=student.steps=2")
        accuracy = json.loads(Path(folder, "metrics.json").read_text())["student"]["accuracy"]
        assert code == 0 and f"{accuracy:.1%}" in out and "120 test rows" in out
        assert "Training the teacher" in err and "Training" not in out


def test_predict_and_evaluate_remember_the_training_columns(cli, config, rows):
    frame = pd.DataFrame(
        {"subject": "help", "body": [r["text"] for r in rows], "queue": [r["label"] for r in rows]}
    )
    frame.to_csv("t.tsv", sep="\t", index=False)
    columns = ["--text-column", "subject", "--text-column", "body", "--label-column", "queue"]
    code, out, _ = cli(
        "train", "t.tsv", *columns, *config, "--set", "student.steps=25", "--out", "r"
    )
    assert code == 0 and "held-out" in out
    expected = l2a.load("r").predict("help\n" + frame.body)
    assert cli("predict", "r", "--input", "t.tsv")[1].splitlines() == expected
    scores = json.loads(cli("evaluate", "r", "t.tsv", "--json")[1])
    assert scores["accuracy"] == pytest.approx((frame.queue == expected).mean())
    assert cli("predict", "r", *("help\n" + frame.body[:20]))[1].splitlines() == expected[:20]


def test_predict_writes_a_row_for_every_input_row(cli, run):
    Path("in.csv").write_text("id,text\n007,tax invoice price\n008,\n009,courier depot box\n")
    assert cli("predict", run.folder, "--input", "in.csv", "--output", "out.jsonl")[0] == 0
    records = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert [(r["id"], r["prediction"]) for r in records] == [
        ("007", "Billing"),
        ("008", None),
        ("009", "delivery"),
    ]


def test_augment_writes_only_new_rows_with_their_parents(cli, config):
    Path("in.csv").write_text(
        "body,label,parent\n,a,x\nhelp with my card,a,y\n123,b,z\nlate parcel,b,w\n"
    )
    code, out, _ = cli(
        "augment", "in.csv", "--output", "out.csv", "--text-column", "body", "--per-row", 3, *config
    )
    written = pd.read_csv("out.csv")
    assert (code, out) == (0, "")
    assert list(written.columns) == ["text", "label", "parent", "generator", "input_parent"]
    assert (
        written.drop(columns="text").values.tolist()
        == [["a", 1, "mlm", "y"]] * 3 + [["b", 3, "mlm", "w"]] * 3
    )
    assert len(set(written.text) - {"help with my card", "late parcel"}) == 6


def test_generators_from_a_module_a_file_and_an_entry_point_share_the_rows(
    cli, monkeypatch, tmp_path
):
    Path("in.txt").write_text("one\n")
    Path("own_generators.py").write_text(
        "def upper(texts): return [[t.upper(), t.title()] for t in texts]\n"
        "def twice(texts): return [[t * 2] for t in texts]\n"
        "class Back:\n    def generate(self, request): return [[t[::-1]] for t in request.texts]\n"
    )
    (info := Path("own-1.dist-info")).mkdir()
    (info / "METADATA").write_text("Name: own\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[l2a.generators]\ntwice = own_generators:twice\n")
    monkeypatch.syspath_prepend(tmp_path)
    names = ["own_generators:upper", "own_generators.py:Back", "twice"]
    cli(
        "augment",
        "in.txt",
        "--output",
        "out.csv",
        "--per-row",
        3,
        *(f"--generator={name}" for name in names),
    )
    assert pd.read_csv("out.csv")[["text", "generator"]].values.tolist() == list(
        map(list, zip(["ONE", "eno", "oneone"], names, strict=True))
    )


def test_inspect_describes_a_file_without_importing_torch(run):
    script = "import sys, l2a.cli\ntry: l2a.cli.main()\nfinally: assert 'torch' not in sys.modules"
    command = [sys.executable, "-c", script, "inspect", run.config.data.train, "--json"]
    described = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert (described["rows"], described["task"]) == (45, "classification")
    assert described["labels"] == {"Billing": 15, "delivery": 15, "log in": 15}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train missing.csv", "missing.csv does not exist"),
        ("train one.csv", "at least two classes"),
        ("train two.csv", "too few distinct texts"),
        ("train TRAIN --label-column queue", "no column 'queue'"),
        ("train TRAIN --test one.csv", "has the labels 'a'"),
        ("train TRAIN --set student.stpes=3", "Did you mean 'student.steps'"),
        ("train TRAIN --set student.steps=0", "Bad setting student.steps"),
        ("train TRAIN --set student.steps", "key=value"),
        ("train TRAIN --set student.layers=9", "Cannot keep 9 layers"),
        ("train TRAIN --set selection.reward=metric --set selection.metric=auc", "Unknown metric"),
        ("train TRAIN --set selection.reward=metric --set selection.metric=os:getcwd", "TypeError"),
        ("train TRAIN --set device=cuda:99", "no device"),
        ("train TRAIN --preset fast", "Unknown preset"),
        ("train TRAIN --task poetry", "Unknown task"),
        ("train TRAIN --teacher no/such-model", "Cannot load the model 'no/such-model'"),
        ("train TRAIN --student .", "Cannot load the model"),
        ("train TRAIN --generator magic", "Unknown generator 'magic'"),
        ("train TRAIN --generator gone.py:f", "gone.py"),
        ("train TRAIN --selector runs/gone", "no saved policy"),
        ("train TRAIN --out RUN", "already holds a finished run"),
        ("train TRAIN --out one.csv", "is a file"),
        ("augment one.csv --output ./one.csv", "is the input"),
        ("augment one.csv --output new/../one.csv", "is the input"),
        ("augment one.csv --output o.csv --per-row 0", "whole number from 1"),
        ("predict RUN", "either texts"),
        ("predict . text", "no finished run"),
        ("evaluate RUN one.csv", "has the labels 'a'"),
    ],
)
def test_a_mistake_gets_one_message_before_any_training(
    cli, config, run, never_trains, arguments, message
):
    Path("one.csv").write_text("text,label\nx,a\ny,a\n")
    Path("two.csv").write_text("text,label\nx,a\ny,b\n")
    words = [
        {"TRAIN": run.config.data.train, "RUN": run.folder}.get(w, w) for w in arguments.split()
    ]
    code, out, err = cli(*words, *(config if words[0] == "train" else []))
    assert (code, out) == (2, "")
    assert message in err and len(err.splitlines()) == 1
    assert sorted(path.name for path in Path().iterdir()) == ["one.csv", "tiny.yaml", "two.csv"]


@pytest.mark.parametrize("flag", ["--unlabeled=more.csv", "--set=data.source=more.csv"])
def test_augment_never_writes_over_the_texts_that_it_searches(cli, flag):
    for name in ("rows.csv", "more.csv"):
        Path(name).write_text("text\nmy parcel is late\n")
    code, _, error = cli("augment", "rows.csv", "--generator=retrieval", flag, "--output=more.csv")
    assert code == 2 and "is the input" in error
