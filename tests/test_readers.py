import csv
import io
import json
import tempfile
from pathlib import Path

import datasets
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from l2a import L2AError
from l2a.data.columns import find_columns
from l2a.data.opening import read_table, scan_table
from l2a.data.reading import read_rows
from l2a.data.writers import write_records

PAIRS = [
    ("Café crème, s’il vous plaît", "01"),
    ("NA", "1"),
    ('say "hi"\nnow', "None"),
    ("2024-01-02", "1"),
]
RECORDS = [{"text": text, "label": label} for text, label in PAIRS]


def read(data, text=(), label=None):
    table = read_table(data, columns=[*text, label])
    return [
        (row.text, row.label) for row in read_rows(table, find_columns(table, text, label)).rows
    ]


def delimited(delimiter=",", header=("text", "label"), **options):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter, **options).writerows([header, *PAIRS])
    return stream.getvalue()


@pytest.fixture
def saved(tmp_path):
    def save(name, content, encoding="utf-8"):
        (tmp_path / name).write_bytes(content.encode(encoding))
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("a.csv", delimited(), "utf-8"),
        ("a.CSV", delimited(lineterminator="\n"), "utf-8-sig"),
        ("a.csv", delimited(";"), "cp1252"),
        ("a.csv", "sep=;\r\n" + delimited(";"), "utf-8"),
        ("a.csv", delimited(header=(" Text ", "LABEL"), quoting=csv.QUOTE_ALL), "utf-8"),
        ("a.csv", delimited(header=("sentence", "intent")), "utf-8"),
        ("a.csv", "Ticket export\n,\n" + delimited() + "\n,\n", "utf-8"),
        ("a.csv", "Tickets, May\nBy,Ann,today\n" + delimited(), "utf-8"),
        ("a.tsv", delimited("\t"), "utf-16"),
        ("a.csv", f"```csv\n{delimited()}```\n", "utf-8"),
        ("a.jsonl", json.dumps(RECORDS), "utf-8"),
        ("a.csv", "Query,open\nCategory,all\n" + delimited() + "\ufeffTEXT,Label\n", "utf-8"),
        ("a.txt", "My reviews\n" + delimited(), "utf-8"),
        ("a.json", json.dumps({"message": "done", "rows": RECORDS}), "utf-8"),
        ("a.txt", delimited("\t"), "utf-16"),
        ("a.dat", delimited(header=("tweet", "topic")), "utf-8"),
        ("a.json", json.dumps(RECORDS, indent=1), "utf-16"),
        ("a.json", json.dumps({"version": 2, "data": RECORDS}), "utf-8"),
        ("a.json", "\n".join(map(json.dumps, RECORDS)), "utf-8"),
        *(
            ("a.json", pd.DataFrame(RECORDS).to_json(orient=orient), "utf-8")
            for orient in ("columns", "index", "split", "table")
        ),
        ("a.jsonl", "\r\n\r\n".join(map(json.dumps, RECORDS)), "utf-8-sig"),
    ],
    ids=lambda value: value[:24],
)
def test_files_as_people_save_them_give_the_same_rows(saved, name, content, encoding):
    assert read(saved(name, content, encoding)) == PAIRS


@pytest.mark.parametrize("kind", [list, pd.DataFrame, datasets.Dataset.from_list])
def test_data_in_memory_gives_the_same_rows(kind):
    assert read(kind(RECORDS)) == PAIRS


def test_class_labels_are_read_by_name_and_minus_one_is_no_label():
    features = datasets.Features(
        text=datasets.Value("string"), label=datasets.ClassLabel(names=["no", "yes"])
    )
    data = datasets.Dataset.from_dict({"text": ["a", "b"], "label": [1, -1]}, features)
    assert read(data) == [("a", "yes"), ("b", None)]


def test_a_missing_value_does_not_turn_integer_labels_into_floats():
    frame = pd.DataFrame({"text": ["a", "b", None], "label": [0, None, 1]})
    assert read(frame) == [("a", "0"), ("b", None)]


def test_stray_quotes_in_a_tsv_merge_no_rows(saved):
    path = saved("a.tsv", 'text\tlabel\n"open\ta\nplain\tb\nshut"\ta\n')
    assert read(path) == [('"open', "a"), ("plain", "b"), ('shut"', "a")]


@pytest.mark.parametrize("columns", [("text", "label"), ("label", "text"), ("id", "text", "label")])
@given(st.lists(st.sampled_from(['"so', 'so"', 'a "b', "so", '"a" b']), min_size=2, max_size=8))
def test_stray_quotes_in_a_csv_merge_no_rows(columns, typed):
    rows = [{"id": str(n), "text": text, "label": "ab"[n % 2]} for n, text in enumerate(typed)]
    rows += [{"id": "98", "text": "so", "label": "a"}, {"id": "99", "text": "so", "label": "b"}]
    lines = [columns, *([row[column] for column in columns] for row in rows)]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "a.csv")).write_text("\n".join(map(",".join, lines)))
        assert [text for text, _ in read(path)] == [row["text"] for row in rows]


@pytest.mark.parametrize("text", ["Rooms 3,4\nwere dirty", "Two:\n1, slow\n2, wet", "Hi,\nbye"])
def test_a_cell_of_several_lines_is_never_split_on_a_guess(saved, tmp_path, text):
    rows = [(text, "1"), ("so, so", "4"), ("fine", "2")]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv(tmp_path / "a.csv")
    write_records([{"text": text, "label": "4"}], tmp_path / "b.csv")
    write_records([{"text": text.replace(",", "\t"), "label": "4"}], tmp_path / "d.tsv")
    assert read(tmp_path / "d.tsv") == [(text.replace(",", "\t"), "4")]
    typed = saved("c.csv", f'text,label\n"{text}",4\n')
    assert read(tmp_path / "a.csv") == rows
    assert read(tmp_path / "b.csv") == read(f"{typed}#quoted") == [(text, "4")]


@pytest.mark.parametrize(
    ("name", "content", "columns", "texts"),
    [
        (
            "a.csv",
            "text\nhi\nreview, comment, and share\n",
            (),
            ["hi", "review, comment, and share"],
        ),
        ("a.txt", "Review, comment, and share\nhi\n", (), ["Review, comment, and share", "hi"]),
        ("a.csv", "subject,type\nhi,a\nmessage,query\n", ["subject"], ["hi", "message"]),
        ("a.csv", "By Ann, in May\nsubject,type\nhi,a\n", ["subject"], ["hi"]),
        ("a.csv", "Was it any good?,Good\nyes,Good\n", ["Was it any good?"], ["yes"]),
        ("a.csv", "Feedback\nSlow, sadly\nOh, no\n", ["feedback"], ["Slow, sadly", "Oh, no"]),
        ("a.csv", "no label,\nso it goes,a\nok,a\n", (), ["no label", "so it goes", "ok"]),
    ],
)
def test_no_row_is_lost_as_a_title_or_a_header(saved, name, content, columns, texts):
    assert [text for text, _ in read(saved(name, content), columns)] == texts


def test_a_letter_in_a_cell_stays_one_text(saved):
    letter = "Hi, team\nit broke, again\nThanks, Ann"
    path = saved("a.csv", f'label,text\na,"{letter}"\nb,"{letter}"\na,fine\n')
    assert read(path) == [(letter, "a"), (letter, "b"), ("fine", "a")]


@pytest.mark.parametrize(
    ("name", "line"), [("a.csv", "{0},{1}"), ("a.txt", "{0}\t{1}"), ("a.tsv", "{1}\t{0}")]
)
def test_a_file_without_a_header_keeps_its_first_row(saved, name, line):
    pairs = [("the box was wet", "review"), ("it is fine", "b"), ("so so", "review")]
    assert read(saved(name, "\n".join(line.format(*pair) for pair in pairs))) == pairs


def test_a_doubtful_first_row_is_a_header_unless_the_name_says_otherwise(saved):
    path = saved("a.csv", "Body,Spam\nwin now,spam\nhello,ham\n")
    assert read(path, ["body"], "spam") == [("win now", "spam"), ("hello", "ham")]
    assert read(f"{saved('b.csv', '7,hi,a')}#no-header", ["2"], "3") == [("hi", "a")]


def test_too_many_rows_or_labels_are_refused(saved, monkeypatch):
    path = saved("a.csv", "text,label\n" + "".join(f"t,c{n}\n" for n in range(10_001)))
    with pytest.raises(L2AError, match="10,001 different labels"):
        read(path)
    monkeypatch.setattr("l2a.data.opening.MOST_ROWS", 10)
    with pytest.raises(L2AError, match="limit of 10 rows"):
        read(path)


def test_a_single_column_keeps_its_commas(saved):
    path = saved("a.csv", 'text\nHi, where is my order\n"Late, again"\nOh, no\n')
    assert [text for text, _ in read(path)] == ["Hi, where is my order", "Late, again", "Oh, no"]


def test_text_columns_are_joined_in_the_order_given():
    records = [
        {"body": "b", "subject": "s", "queue": "q"},
        {"body": "c", "subject": "", "queue": "r"},
    ]
    assert read(records, ["subject", "body"], "queue") == [("s\nb", "q"), ("c", "r")]


def test_labels_that_are_typed_differently_are_one_class():
    records = [
        {"text": "t", "label": label} for label in ("Spam", "spam ", "spam", "spam.", "ｓｐａｍ")
    ]
    assert {label for _, label in read(records)} == {"spam"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "no rows"),
        ("a.csv", "body,queue\nx,y\n", "no column 'text'; it has 'body', 'queue'"),
        ("a.csv", "text,label\nok,a\nHi, there,b\n", "line 3: found 3 cells"),
        ("a.csv", 'text,label\n"open,a\n"so, next",b\n', "line 2.*stray double quote"),
        ("a.csv", 'text,label\n"x, y",b\n"open,a\nnext,b\nshut",a\n', "line 3.*several rows"),
        ("a.csv", 'id,text\n482,"Best phone\n91,only 5"\n7,ok\n', "line 2.*a.csv#unquoted"),
        ("a.tsv", 'text\tlabel\n"Wow\ta\nnone\n5"\tb\nok\ta\n', "line 2.*several rows"),
        ("a.csv", "text,label\n" + "x" * 200_000, "over the limit of 100,000"),
        ("a.txt", "x" * 10_000_001, "line 1 is over the limit"),
        ("a.csv", "1,the box was wet,a\n2,it is fine,a\n", "'column 3'. Pass --text-column"),
        ("a.json", '{"a": [{"text": "x"}], "b": [{"text": "y"}]}', "the keys 'a', 'b'"),
        ("a.json", '[{"text": "x"},\n{"text"]', "line 2: it is not JSON"),
        ("a.xlsx", "text,label", "no xlsx workbook"),
        ("a.parquet", "text,label", "no Parquet file"),
        ("a.csv", "text,label,text\na,b,c\n", "more than one column named 'text'"),
        ("a.csv", "text,intent,category\na,b,c\n", "Choose with --label-column"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "line 2"),
        ("a.jsonl", '{"text": "a", "label": ["x", "y"]}', "line 1: 'label' holds a list"),
        ("a.jsonl", json.dumps({"text": "a" * 100_001}), "over the limit"),
        ("a.csv", "thanks\nwhere is it\n", "a.csv#no-header"),
        ("a.csv", "text,label\nx\0,a\n", "NUL characters"),
        ("a.pdf", "x", "l2a reads CSV"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_files_name_the_cause(saved, name, content, message):
    with pytest.raises(L2AError, match=message):
        read(saved(name, content))


def test_an_unsupported_encoding_is_refused(saved):
    with pytest.raises(L2AError, match="Save it as UTF-8"):
        read(saved("a.csv", "text,label\n这家店的面很好吃,a\n下次还会再来,b\n", "gbk"))


texts = st.text("ab =+-@'\",;|\t\n\u00a0\u0085\u2028é中😀1", min_size=1, max_size=20).filter(
    str.strip
)


@given(
    st.lists(texts, min_size=1, max_size=6), st.sampled_from([".csv", ".tsv", ".jsonl", ".xlsx"])
)
def test_written_texts_read_back_unchanged(originals, suffix):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"rows{suffix}")
        write_records([{"text": text, "label": "x"} for text in originals], path)
        assert read(path) == [(text, "x") for text in originals]


def test_written_cells_cannot_run_as_formulas(tmp_path):
    write_records([{"text": "=SUM(A1:A9)", "label": "-1"}], tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == "'=SUM(A1:A9),-1"
    write_records([{"text": "a;=1+1;-)", "label": "=1"}], tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == "a;'=1+1;-),'=1"


@pytest.mark.parametrize(
    ("content", "column"),
    [
        (",text\n0,Box was wet\n1,ok; thanks\n2,fine\n", "text"),
        ("text\nBox was wet\nok; thanks\nfine\n", "text"),
        ("What went wrong?\nBox was wet\nok; thanks\nfine\n", "What went wrong?"),
    ],
)
def test_one_named_column_keeps_its_header(saved, content, column):
    rows = read(saved("a.csv", content), [column])
    assert [text for text, _ in rows] == ["Box was wet", "ok; thanks", "fine"]


@pytest.mark.parametrize("content", ['text\none\n""\n\ntwo\n', "id,text\n1,one\n,\n3,two\n,\n"])
def test_a_row_of_empty_cells_keeps_its_place(saved, content):
    assert [r["text"] for r in read_table(saved("a.csv", content)).records] == ["one", "", "two"]


def test_whole_numbers_saved_as_floats_join_their_class(saved):
    rows = read(saved("a.csv", "text,label\na,1\nb,1\nc,1.0\nd,10\n"))
    assert [label for _, label in rows] == ["1", "1", "1", "10"]


def test_a_guessed_encoding_is_reported(saved):
    table = read_table(saved("a.csv", delimited(), "cp1252"))
    assert "Windows-1252" in read_rows(table, find_columns(table)).notices[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_the_encoding_is_found_when_a_long_file_starts_plain(saved, monkeypatch, encoding):
    monkeypatch.setattr("l2a.data.formats.text._BLOCK_BYTES", 100)
    path = saved("a.csv", "text,label\n" + "plain,a\n" * 99 + "Café crème,b\n", encoding)
    assert read(path)[98:] == [("plain", "a"), ("Café crème", "b")]


def test_a_sample_of_a_large_file_keeps_its_positions_and_is_reported(saved):
    table = scan_table(saved("a.txt", "".join(f"line {index}\n" for index in range(1000))))
    reading = read_rows(table, find_columns(table), most=50)
    assert [row.text for row in reading.rows] == [f"line {row.index}" for row in reading.rows]
    assert len(reading.rows) == 50 and reading.rows[-1].index > 800
    assert reading.notices == [f"{table.name}: rows left out at random (data.most_unlabeled): 950."]
