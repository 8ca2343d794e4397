"""Reading entities, pairs, scores and label sets, and inferring which a file holds."""

import json
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from l2a import Config, L2AError
from l2a.data.opening import read_table
from l2a.data.records import sides
from l2a.tasks.entities.tagged import Tagged
from l2a.tasks.inputs import read_corpus, read_first

TOKENS = ["Ann", "Lee", "Bob", "left", "the", "U.S.", "Navy", "#"]
SCHEMES = {
    "IOB2": "B-PER I-PER B-PER O O B-ORG I-ORG O",
    "IOB1": "I-PER I-PER B-PER O O I-ORG I-ORG O",
    "BIOES": "B-PER E-PER S-PER O O B-ORG E-ORG O",
    "BMES": "B-PER M-PER S-PER O O B-ORG E-ORG O",
    "BILOU": "B-PER L-PER U-PER O O B-ORG L-ORG O",
}
ENTITIES = [("PER", "Ann Lee"), ("PER", "Bob"), ("ORG", "U.S. Navy")]


def read(data, /, **settings):
    return read_first(read_table(data), Config().changed(settings))


def entities(data, **settings):
    columns, reading = read(data, **settings)
    assert columns.form.task == "entities"
    found = (Tagged.of(row.text, row.label) for row in reading.rows)
    return [[(m.type, tagged.surface(m)) for m in tagged.mentions] for tagged in found]


@pytest.fixture
def saved(tmp_path):
    def save(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    ("name", "line", "encoding"),
    [
        ("a.conll", "{}\t{}\n", "utf-8"),
        ("a.txt", "{} NNP I-NP {}\r\n", "utf-8-sig"),
        ("eng.train", "{}  X {} \n", "utf-16"),
        ("a.tsv", "{}\t{}\t\n", "utf-8"),
    ],
)
def test_every_conll_form_gives_the_same_entities(scheme, name, line, encoding, saved):
    sentence = "".join(map(line.format, TOKENS, SCHEMES[scheme].split(), strict=True))
    content = f"-DOCSTART- -X- O O\n\n# text = So do I\n{sentence}\n \n"
    content += f"-DOCSTART- (7)\n{sentence.rstrip()}"
    assert entities(saved(name, content, encoding)) == [ENTITIES] * 2


def test_tokens_and_spans_in_any_container_give_the_same_entities(saved):
    tags, text = SCHEMES["IOB2"].split(), " ".join(TOKENS)
    spans = [[text.index(s), text.index(s) + len(s), t] for t, s in ENTITIES]
    named = [dict(zip(("start", "end", "label"), span, strict=True)) for span in spans]
    frame = pd.DataFrame([{"tokens": np.array(TOKENS), "ner_tags": np.array(tags)}])
    labelled = datasets.Dataset.from_list([{"tokens": TOKENS, "ner_tags": tags}])
    names = datasets.List(datasets.ClassLabel(names=sorted(set(tags))))
    for data in (
        [{"tokens": TOKENS, "tags": tags}],
        [{"text": text, "labels": tags}],
        [{"text": text, "spans": named[::-1], "tokens": [{"id": 0}]}],
        [{"text": text, "label": spans}],
        saved("a.jsonl", json.dumps({"text": text, "entities": named})),
        saved("a.csv", frame.to_csv()),
        saved("b.csv", f"text,tags\n{text},{' '.join(tags)}"),
        frame,
        labelled.cast_column("ner_tags", names),
    ):
        assert entities(data) == [ENTITIES]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.conll", "a O\nb B-X\n\nc B_X\n", "line 4: 'B_X' is no tag"),
        ("a.txt", "a O\nb B-X\nd O\n\nc PER\n", "line 5: 'PER' is no tag"),
        ("a.conll", "a O\nb B-\n", "line 2: 'B-' is no tag"),
        ("a.conll", "a N B-NP O\nb N B-NP\n", "line 2: expected 4 columns"),
        ("a.conll", "a O\nb B-X c O\n", "line 2: expected 2 columns"),
        ("a.jsonl", '{"tokens": ["ab", "c"], "spans": [[1, 2, "X"]]}', "no text in which to count"),
        ("a.csv", "text;label\na;27\nb;2\nc;14\nd;8,20\ne;0,15", "may hold scores"),
        ("a.conll", "a O\nb\n", "line 2: expected 2 columns"),
        (
            "a.jsonl",
            '\n\n{"tokens": ["a", "b"], "tags": ["B-X"]}',
            "line 3: there are 2 tokens and 1",
        ),
        (
            "a.jsonl",
            '{"tokens": ["a"], "tags": ["B-X"]}\n{"tokens": ["a"], "tags": []}',
            "line 2: th",
        ),
        ("a.jsonl", '{"tokens": ["a", "b"], "tags": ["X", "O"]}', "line 1: 'X' is no tag"),
        ("a.jsonl", '{"tokens": ["a", "b"], "ner_tags": [0, 3]}', "Replace numbers"),
        ("a.jsonl", '{"text": "a b", "spans": [[0, 9, "X"]]}', "line 1: the span from 0 to 9"),
        ("a.jsonl", '{"text": "a b", "spans": [[0, 3, "X"], [2, 3, "Y"]]}', "overlap"),
        ("a.jsonl", '{"text": "a b", "spans": [[1, 2, "X"]]}', "holds no word"),
        ("a.jsonl", '{"text": "a b", "spans": [{"start": 0}]}', "a start, an end and a label"),
        (
            "a.csv",
            "text,score\n" + "a,1.5\nb,2\nc,3\n" * 3 + "d,high",
            "line 11: expected a number",
        ),
        ("a.csv", 'text,score\na,"1,200"\nb,"2,350"\nc,800', "thousands or decimals"),
        ("a.csv", "text;label\na;1,2\nb;2\nc;1\nd;2,3\ne;3", "--task regression or --task multi"),
    ],
)
def test_a_malformed_row_is_named(name, content, message, saved):
    with pytest.raises(L2AError, match=message):
        read(saved(name, content))


def test_a_span_within_a_word_is_widened_with_a_notice():
    rows = [{"text": "two iPhones, (Bob)", "spans": [[4, 10, "X"], [14, 17, "x"]]}]
    assert entities(rows) == [[("X", "iPhones"), ("X", "Bob")]]
    assert "were widened to it: 1." in read(rows)[1].notices[-1]


def test_chinese_characters_join_without_spaces_and_keep_their_edges():
    row = {"tokens": list("高勇，AB19年"), "tags": "B-N E-N O S-X S-X B-D M-D E-D".split()}
    assert read([row])[1].rows[0].text == "高勇，A B 19年"
    assert entities([row]) == [[("N", "高勇"), ("X", "A"), ("X", "B"), ("D", "19年")]]


tokens = st.sampled_from(["a", "U.S.", "'s", "é", "北", "京大", "，", "7", "😀", "ไป", "서울", "-"])


@given(st.lists(st.tuples(tokens, st.sampled_from(["O", "B-a", "I-a", "B-b c"])), min_size=1))
def test_tokens_keep_their_entities_through_reading_and_writing(pairs):
    words, tags = map(list, zip(*pairs, strict=True))
    expected = []
    for word, tag, before in zip(words, tags, ["O", *tags], strict=False):
        if tag == "I-a" and before[2:] == "a":
            expected[-1][1] += word
        elif tag != "O":
            expected.append([tag[2:], word])
    columns, reading = read([{"tokens": words, "tags": tags}], task="entities")
    (row,) = reading.rows
    written = columns.form.written(row.text, row.label)
    for record in ({"text": row.text, "spans": written.pop("spans")}, written):
        (found,) = entities([record], task="entities")
        assert [[kind, text.replace(" ", "")] for kind, text in found] == expected


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        ([1, 2, 3, 4, 5], "classification"),
        ([1.0, 2.0, 3.0], "classification"),
        (["0.5", "1.5"], "classification"),
        (["1.1", "1.10", "2.1"] * 9, "classification"),
        (["Home, Garden", "Toys", "Home, Kitchen"], "classification"),
        (["billing|tax", "billing|refund", "billing", "post|late"], "classification"),
        (["[urgent]", "[later]"], "classification"),
        ([["a"], ["b"]], "classification"),
        (["['a']", "['b']"], "classification"),
        (["O", "B", "I"], "classification"),
        ([0.5, 2, 4.25], "regression"),
        (["0,5", "2", "4,25", "-1e-3"], "regression"),
        (["5,0", "3,8", "2,5", "0,3", "５"], "regression"),
        ([["a", "b"], ["b"]], "multi-label"),
        ([["a"], []], "multi-label"),
        ([["e-mail", "i-phone"], ["b-movie"]], "multi-label"),
        (["a|b", "a", "b", "c"], "multi-label"),
        (["a, b", "b, c", "a", "c"], "multi-label"),
        (["['a', 'b']", '["b"]'], "multi-label"),
    ],
)
def test_the_task_is_inferred(labels, task):
    assert read([{"text": "x", "label": label} for label in labels])[0].form.task == task


def test_label_sets_are_the_same_however_they_are_written(saved):
    expected = [["a", "b c"], ["a"], ["b c"]]
    for cells in (
        expected,
        ["a|b c", "A ", "b c|"],
        ["b c; a", "a", "b c"],
        ["['a' 'b c']", "['a']", "['b c']"],
    ):
        columns, reading = read([{"text": "x", "labels": c} for c in cells], task="multi_label")
        assert [columns.form.value(row.label) for row in reading.rows] == expected
    path = saved("cooking.txt", "__label__a __label__b one\n__label__a two\n\nthree\n")
    assert [(row.text, row.label) for row in read(path)[1].rows] == [
        ("one", '["a", "b"]'),
        ("two", '["a"]'),
        ("three", None),
    ]
    with pytest.raises(L2AError, match="holds 0s and 1s"):
        read([{"text": "x", "labels": [0, 1, 1]}])


def test_pairs_are_found_by_their_names_and_other_columns_are_joined():
    for names in (("text", "text_pair"), ("Premise", "Hypothesis"), ("sentence_A", "sentence_B")):
        rows = [dict(zip(names, ("a \ufdd0 b", "c"), strict=True)) | {"label": "x"}]
        for named in ([], list(names)):
            (row,) = read(rows, data={"text_columns": named})[1].rows
            assert sides(row.text) == ["a \ufffd b", "c"]
        assert read(rows, data={"text_columns": [names[0]]})[0].pair is None
    rows = [{"q": "a", "r": "b", "label": "x"}]
    assert read(rows, data={"text_columns": ["q", "r"]})[1].rows[0].text == "a\nb"
    assert sides(read(rows, data={"text_columns": ["q"], "pair_column": "r"})[1].rows[0].text) == [
        "a",
        "b",
    ]


def test_a_source_teaches_only_if_it_has_all_the_types():
    def row(*tags):
        return {"tokens": [tag.lower() for tag in tags], "tags": list(tags)}

    for source, taught in ((row("B-A", "O"), False), (row("B-A", "B-B", "B-C"), True)):
        corpus = read_corpus({"train": [row("B-A", "B-B")], "source": [source]}, Config())
        assert bool(corpus.source[0].label) == taught


def test_the_bundled_entities_are_read_whole():
    train = Path(__file__).parent.parent / "l2a/demo/orders_train.jsonl"
    records = [json.loads(line) for line in train.read_text().splitlines()]
    expected = [
        [(s["label"], r["text"][s["start"] : s["end"]]) for s in r["spans"]] for r in records
    ]
    assert entities(train) == expected


def test_spans_count_in_the_written_text_when_training_had_tokens():
    text = "Well, yes, ok, so, Bob met Ann"
    test = [{"text": text, "tokens": text.replace(",", " ,").split(), "spans": [[27, 30, "A"]]}]
    corpus = read_corpus({"train": [{"tokens": ["a"], "tags": ["B-A"]}], "test": test}, Config())
    tagged = Tagged.of(corpus.test[0].text, corpus.test[0].label)
    assert list(map(tagged.surface, tagged.mentions)) == ["Ann"]


def test_columns_that_only_look_like_another_task_are_left_alone(saved):
    survey = {"text": "a", "Question 1": "b", "Question 2": "c", "label": "x"}
    assert read([survey])[0].all_text == ("text",)
    for extra in ({"score": 17}, {"entities": {"hashtags": []}}):
        assert read([{"text": "a"} | extra])[0].label is None
    assert read(saved("a.tsv", "text\tlabel\na\tO\nb\tB\nc\tI\n"))[0].form.task == "classification"


@pytest.mark.parametrize(("yes", "no"), [(1, 0), ("1.0", "0.0"), ("TRUE", "False"), (" x", "")])
def test_a_column_for_each_label_reads_as_lists_do(yes, no, saved):
    cells = [(yes, no), (yes, yes), (no, yes), ("", "")]
    lines = "".join(f"{n},text {n},{late},{wet}\n" for n, (late, wet) in enumerate(cells))
    file = saved("a.csv", "id,text,late,wet\n" + lines)
    with pytest.raises(L2AError, match="'late', 'wet' is a label, pass --task multi-label"):
        read_corpus({"train": file}, Config())
    corpus = read_corpus({"train": file, "test": pd.read_csv(file)}, Config(task="multi-label"))
    for rows in corpus.train, corpus.test:
        assert [json.loads(row.label) for row in rows] == [["late"], ["late", "wet"], ["wet"]]
    assert [row.text for row in corpus.unlabeled] == ["text 3"]


def test_a_stray_cell_among_ticks_is_refused_with_its_line(saved):
    file = saved("a.csv", "text,late,wet\n" + "a,1,0\n" * 2 + "b,0,2\n")
    with pytest.raises(L2AError, match="line 4: expected 0 or 1 for the label 'wet', found '2'"):
        read(file, task="multi-label")
