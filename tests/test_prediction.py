import json
import random
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from l2a import L2AError
from l2a.data.columns import Columns
from l2a.models.predictor import Predictor
from l2a.tasks import create_answers


class Stated(Predictor):
    """Each text is its own probability of `yes`."""

    def __init__(self):
        super().__init__(create_answers("classification", ["no", "yes"]), Columns(("text",), None))

    def logits(self, texts):
        yes = np.array(list(map(float, texts)), np.float32)
        return np.log(np.stack([1 - yes, yes], axis=1))

    def count_cut(self, texts):
        return 0


@pytest.fixture
def stated(monkeypatch):
    monkeypatch.setattr("l2a.serving.opening.load", lambda _: Stated())
    monkeypatch.setattr("l2a.serving.opening.find_model", lambda _: (None, {}, Stated().columns))
    monkeypatch.setattr("l2a.models.grouping._TEXTS_AT_ONCE", 2)


def test_a_threshold_abstains_and_evaluate_counts_the_rest():
    texts = ["0.1", "0.4", "0.7", "0.95"]
    assert Stated().predict(texts, threshold=0.8) == ["no", None, None, "yes"]
    rows = [{"text": text, "label": "Yes"} for text in texts]
    scores = Stated().evaluate(rows, threshold=0.65)
    assert scores == pytest.approx(
        {"accuracy": 2 / 3, "macro_f1": 0.4, "rows": 3, "coverage": 0.75}
    )
    assert Stated().evaluate(rows, threshold=1) == {"rows": 0, "coverage": 0}
    with pytest.raises(L2AError, match="from 0 to 1, found 80"):
        Stated().predict(texts, threshold=80)


def test_predict_gives_probabilities_and_keeps_rows_in_line(cli, stated):
    Path("in.csv").write_text("text,confidence\n0.25,a\n0.9,b\n,c\n,d\n0.5,e\n")
    flags = "predict", "run", "--input", "in.csv", "--threshold", 0.7
    assert cli(*flags)[1].split("\n") == ["no", "yes", "", "", "", ""]
    printed = list(map(json.loads, cli(*flags, "--probabilities")[1].splitlines()))
    assert printed[0] == {
        "prediction": "no",
        "confidence": 0.75,
        "probability_no": 0.75,
        "probability_yes": 0.25,
        "text": "0.25",
        "input_confidence": "a",
    }
    assert [record["confidence"] for record in printed] == [0.75, 0.9, None, None, 0.5]
    cli(*flags, "--probabilities", "--output", "out.csv")
    assert list(pd.read_csv("out.csv").columns) == list(printed[0])


def test_a_bad_last_line_is_found_before_any_answer(cli, stated):
    Path("in.jsonl").write_text('{"text": "0.2"}\n' * 9 + '{"text": {"a": 1}}\n')
    code, out, err = cli("predict", "run", "--input", "in.jsonl")
    assert (code, out) == (2, "") and "line 10" in err


@pytest.mark.parametrize("command", ["predict run --output out.csv --input", "evaluate run"])
def test_memory_does_not_follow_the_size_of_the_file(cli, stated, monkeypatch, command):
    monkeypatch.setattr("l2a.data.formats.text._BLOCK_BYTES", 10_000)
    Path("in.tsv").write_text("text\tlabel\tnote\n" + f"0.2\tno\t{'x' * 20_000}\n" * 1000)
    tracemalloc.start()
    code = cli(*command.split(), "in.tsv")[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert code == 0 and peak < Path("in.tsv").stat().st_size / 5


def test_macro_f1_is_that_of_scikit_learn():
    rng = random.Random(0)
    predicted, labels = rng.choices("abc", k=50), rng.choices("bcd", k=50)
    found = create_answers("classification", "abcde").metrics(predicted, labels)["macro_f1"]
    assert found == pytest.approx(f1_score(labels, predicted, average="macro"))
