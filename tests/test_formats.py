"""Workbooks, Parquet, folders and data sets."""

import datetime
import json
from pathlib import Path

import datasets
import openpyxl
import pandas as pd
import pytest
from test_readers import PAIRS, RECORDS, read

from l2a import L2AError
from l2a.data.opening import read_table
from l2a.data.writers import write_records
from l2a.options import make_job
from l2a.tasks.inputs import read_corpus


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


@pytest.fixture
def splits():
    features = datasets.Features(
        text=datasets.Value("string"), label=datasets.ClassLabel(names=["no", "yes"])
    )
    parts = {"train": (["a", "b", "c"], [1, 0, -1]), "test": (["d"], [0])}
    return datasets.DatasetDict(
        {
            name: datasets.Dataset.from_dict({"text": texts, "label": labels}, features)
            for name, (texts, labels) in parts.items()
        }
    )


def test_a_sheet_is_read_as_it_is_shown():
    rows = [
        ["Tickets"],
        [],
        [None, " Text", "LABEL"],
        [None, "NA", 1, None, "a note"],
        [],
        [None, 404, 1.0],
    ]
    book = workbook(tickets=[*rows, [None, datetime.date(2024, 1, 2), True]])
    book["tickets"]["C4"].number_format = "00"
    book.save("a.xlsx")
    assert read("a.xlsx") == [("NA", "01"), ("404", "1"), ("2024-01-02", "TRUE")]


def test_among_sheets_the_one_with_rows_is_found_or_must_be_named():
    one, other = [("text", "label"), *PAIRS], [("text", "label"), ("x", "y")]
    workbook(notes=[["Read me first"]], rows=one).save("a.xlsx")
    assert read("a.xlsx") == PAIRS and "'rows', and not 'notes'" in read_table("a.xlsx").notices[0]
    workbook(train=one, test=other).save("b.xlsx")
    assert read("b.xlsx#Test") == [("x", "y")]
    with pytest.raises(L2AError, match=r"sheets 'train', 'test'\. Name one, as in 'b\.xlsx#train'"):
        read("b.xlsx")


def test_a_written_sheet_holds_texts_as_text():
    texts = ["=1+1", "#N/A", "007", "a\r\nb\x01", "_x0041_"]
    write_records([{"text": text, "confidence": 0.5} for text in texts], Path("a.xlsx"))
    rows = list(openpyxl.load_workbook("a.xlsx").active.iter_rows(min_row=2))
    assert {(text.data_type, number.value) for text, number in rows} == {("s", 0.5)}
    assert [text for text, _ in read("a.xlsx")] == texts


def test_a_text_that_a_sheet_would_cut_is_refused():
    with pytest.raises(L2AError, match="32,767"):
        write_records([{"text": "a" * 40_000}], Path("a.xlsx"))
    assert not list(Path().iterdir())


def test_parquet_keeps_its_texts_and_the_names_of_its_classes(splits):
    pd.DataFrame(RECORDS).to_parquet("a.parquet")
    splits["train"].to_parquet("b.parquet")
    assert read("a.parquet") == PAIRS
    assert read("b.parquet") == [("a", "yes"), ("b", "no"), ("c", None)]


def test_dates_beside_the_texts_are_written_out(cli, run):
    pd.DataFrame({"text": ["tax"], "day": [datetime.date(2024, 1, 2)]}).to_parquet("a.parquet")
    assert cli("predict", run.folder, "--input=a.parquet", "--output=a.jsonl")[0] == 0
    assert json.loads(Path("a.jsonl").read_text())["day"] == "2024-01-02"


@pytest.mark.parametrize("name", ["saved", "someone/tickets"])
def test_each_input_takes_its_own_split_of_a_data_set(splits, monkeypatch, name):
    splits.save_to_disk("saved")
    monkeypatch.setattr("datasets.load_dataset", lambda *asked: {(name, None): splits}[asked])
    job = make_job(name, test=name)
    corpus = read_corpus(job.inputs, job.config)
    assert [(r.text, r.label) for r in corpus.train + corpus.test] == [
        ("a", "yes"),
        ("b", "no"),
        ("d", "no"),
    ]
    assert read(f"{name}#test") == [("d", "no")]
    with pytest.raises(L2AError, match="splits 'train', 'test', and no 'dev'"):
        read(f"{name}#dev")


def test_only_a_name_that_is_no_path_is_looked_for_on_the_hub():
    Path("data").mkdir()
    for name in ("data/tickets", "gone/tickets.csv", "tickets", "a/b/c"):
        with pytest.raises(L2AError, match=f"{name} does not exist"):
            read(name)
    with pytest.raises(L2AError, match="cannot be loaded as a data set"):
        read("gone/tickets")


def test_a_folder_for_each_class():
    files = {
        "README.txt": b"about",
        "01/a.txt": "Café crème\r\nnow\r\n".encode("cp1252"),
        "01/.DS_Store": b"\0\1",
        "01/logo.png": b"\0\1",
        "spam/old/0007": "win".encode("utf-16"),
        "unsup/a.txt": b"hm",
    }
    for name, content in files.items():
        (path := Path("mail/Training", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    assert read("mail") == [("Café crème\nnow", "01"), ("win", "spam"), ("hm", None)]
    assert "'01/logo.png', 'README.txt'" in read_table("mail/Training").notices[0]


def test_inspect_shows_balance_lengths_and_problems(cli):
    Path("a.csv").write_text("text,label\none two,a\nOne  two,b\n,a\nthree,A \nfour,\nfive,a\n")
    found = json.loads(cli("inspect", "a.csv", "--json")[1])
    counts = [found[key] for key in ("rows", "unlabeled", "skipped", "duplicates", "conflicts")]
    assert (counts, found["words"]["max"]) == ([5, 1, 1, 1, 1], 2)
    shown = cli("inspect", "a.csv")[1]
    assert "75.0%" in shown and "another spelling: 'A'" in shown and "one row" in shown
