import random
from collections import Counter
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import make_rows

import l2a
from l2a.environment.rounds import Outcome
from l2a.reporting.report.passages import edits
from l2a.reporting.report.selection import preferences
from l2a.reporting.report.verdict import verdict
from l2a.tasks import create_task

MARKUP = '<script>alert(1)</script><img src="x">{{ 7 * 7 }}[a](b)'


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.attributes, self.text = Counter(), set(), ""
        self.feed((folder / "report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_the_report_gives_the_runs_figures_and_needs_no_other_file(run):
    page = Page(run.folder)
    for model in ("teacher", "baseline", "student"):
        entry = run.metrics[model]
        assert "{:.1%} {:.1%} to {:.1%}".format(entry["accuracy"], *entry["interval"]) in page.text
    assert f"kept {run.metrics['kept']:,} of" in page.text
    assert page.tags["svg"] == 5 and page.tags["ins"] > 1 < page.tags["del"]
    assert not page.attributes & {"src", "href"}


def test_users_text_stays_text_in_the_report_and_the_card(tiny, tmp_path):
    rows = [{key: f"{MARKUP} {v}" for key, v in r.items()} for r in make_rows(9, random.Random(0))]
    wrong = [{"text": f"{MARKUP} same", "label": row["label"]} for row in rows[::9]]
    l2a.distill(rows, test=wrong, out=tmp_path, settings=tiny | {"teacher.steps": 2})
    page = Page(tmp_path)
    assert not page.tags.keys() & {"script", "img"} and page.text.count(f"{MARKUP} same") == 2
    card = (tmp_path / "student/README.md").read_text()
    assert (
        r"\<script\>" in card and "<script>" not in card and "same" not in card.split("## Lim")[0]
    )


@pytest.mark.parametrize(
    ("won", "lost", "headline"),
    [(12, 1, "Distillation helped"), (3, 0, "No clear difference"), (1, 12, "Distillation hurt")],
)
def test_the_verdict_follows_the_paired_interval(won, lost, headline):
    task, labels = create_task("classification", "ab"), "a" * 100
    student, baseline = "a" * won + "b" * lost, "b" * won + "a" * lost
    interval = task.lead_interval(student.ljust(100, "a"), baseline.ljust(100, "a"), labels)
    assert interval[0] < (won - lost) / 100 < interval[1]
    metrics = {
        model: {"accuracy": 0.5, "rows": 100} for model in ("teacher", "baseline", "student")
    }
    metrics |= {"gain": {"value": 0, "interval": interval}, "delivered": "student"}
    assert verdict(task, metrics | {"distillation_hurt": None}).headline == headline
    metrics["student"]["rows"] = 19
    assert verdict(task, metrics).headline == "Too few rows to tell"


@pytest.mark.parametrize(
    ("task", "outputs", "predicted", "labels", "expected"),
    [
        ("classification", "ab", "abb", "aab", ["a a", "a b", "b b"]),
        ("multi-label", "ab", ['["a"]', "[]"], ['["b"]', '["a"]'], ["a (nothing)", "b a"]),
        ("entities", ["O"], ["B-x\tO\tB-y"], ["B-y\tB-x\tB-y"], ["x (nothing)", "y x", "y y"]),
        ("regression", "s", ["-3", "1"], ["0", "5"], ["0 to 1 0 to 1", "4 to 5 1 to 2"]),
        (
            "regression",
            "s",
            ["9000005"],
            ["9000000"],
            ["8999999.9 to 9000000.1 9000000.3 to 9000000.5"],
        ),
    ],
)
def test_each_task_counts_its_confusions(task, outputs, predicted, labels, expected):
    counts = create_task(task, outputs).confusions(predicted, labels)[1]
    assert sorted(map(" ".join, counts.elements())) == expected


def test_only_a_feature_that_the_decisions_follow_is_a_preference():
    novelty, closeness = np.random.default_rng(0).normal(size=(2, 500))
    features = {"novelty": novelty, "closeness": closeness}
    (found,) = preferences([Outcome(0, 1, [], [], novelty < 0, None, [], None, 0, features)])
    assert "unlike" in found.meaning and found.more < 0.1 and found.less > 0.9


@given(*[st.text("ab ,\n好", max_size=30)] * 2)
def test_the_marked_pieces_spell_the_new_text(parent, text):
    assert "".join(words for change, words in edits(parent, text) if change != "removed") == text


def test_only_the_edited_words_are_marked():
    marked = [("kept", "my "), ("removed", "card "), ("added", "box "), ("kept", "is late")]
    assert edits("my card is late", "my box is late") == marked
