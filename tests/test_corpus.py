from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from l2a import Config
from l2a.data.corpus import split_corpus
from l2a.data.records import Row
from l2a.data.sampling import RowSampler
from l2a.data.splits import set_aside, text_keys
from l2a.tasks.inputs import read_corpus


@given(
    st.lists(st.tuples(st.sampled_from("abcdefgHh"), st.sampled_from("xyz")), min_size=1),
    st.integers(0, 9),
)
def test_a_split_loses_nothing_shares_no_text_and_keeps_every_class(pairs, seed):
    rows = [Row(text, label, index=index) for index, (text, label) in enumerate(pairs)]
    rest, aside = set_aside(rows, 0.5, 100, np.random.default_rng(seed))
    assert Counter(rest + aside) == Counter(rows)
    assert not text_keys(rest) & text_keys(aside)
    assert {row.label for row in rest} == {row.label for row in rows}


def test_a_split_is_stratified():
    rows = [Row(f"text {i}", "big" if i < 80 else "small") for i in range(100)]
    _, aside = set_aside(rows, 0.2, 100, np.random.default_rng(0))
    assert Counter(row.label for row in aside) == {"big": 16, "small": 4}


def test_source_labels_count_only_where_they_match(rows):
    source = [{"text": "a", "label": "BILLING"}, {"text": "b", "label": "sport"}, {"text": "c"}]
    corpus = read_corpus({"train": rows, "source": source}, Config())
    assert [row.label for row in corpus.source] == ["Billing", None, None]


def test_rows_without_a_label_become_unlabelled_text(rows):
    corpus = read_corpus({"train": [*rows, {"text": "no label", "label": ""}]}, Config())
    assert [row.text for row in corpus.unlabeled] == ["no label"]
    assert len(corpus.train) == len(rows)


def test_test_rows_seen_elsewhere_are_counted(rows, test_rows):
    unlabeled = [row["text"].upper() for row in test_rows[:3]]
    corpus = read_corpus(
        {"train": rows, "test": test_rows + rows[:2], "unlabeled": unlabeled}, Config()
    )
    assert corpus.test_overlap == {"train": 2, "unlabeled": 3}
    assert sum("also occur" in notice for notice in corpus.notices) == 2


def test_copies_of_held_out_rows_do_not_come_back_as_unlabelled_or_source_text(rows):
    corpus = read_corpus(
        {"train": rows, "unlabeled": [*rows, {"text": "new"}], "source": rows}, Config()
    )
    corpus = split_corpus(corpus, Config(), estimate=True, validate=True)
    assert (len(corpus.held_out), len(corpus.validation), len(corpus.train)) == (9, 7, 29)
    assert [row.text for row in corpus.unlabeled + corpus.source] == ["new"]


@pytest.mark.parametrize("count", [2, 7, 32])
def test_batches_are_full_and_even_on_skewed_classes(count):
    rows = [Row(str(i), "rare" if i == 0 else "common") for i in range(100)]
    drawn = Counter(row.label for row in RowSampler(rows).draw(count, np.random.default_rng(0)))
    assert sorted(drawn.values()) == [count // 2, count - count // 2]


def test_further_inputs_need_not_have_every_text_column(rows):
    config = Config(data={"text_columns": ["subject", "text"]})
    train = [row | {"subject": "s"} for row in rows]
    corpus = read_corpus({"train": train, "unlabeled": ["a"], "source": [{"subject": "b"}]}, config)
    assert [row.text for row in corpus.unlabeled + corpus.source] == ["a", "b"]
