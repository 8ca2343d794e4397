"""`augment` with several generators, skewed classes, a teacher, and plug-ins."""

import json
import subprocess
import sys
from collections import Counter

import pytest
from tiny import TOPICS

import l2a
from l2a import L2AError
from l2a.data.writers import write_records
from l2a.generators.catalogue import ENTRIES
from l2a.testing import check_generator


def relabelling(texts):
    """Every variant is about billing, whatever its row was."""
    return [[f"invoice payment tax {text.split()[0]} {n}" for n in range(4)] for text in texts]


def test_each_generator_has_its_own_seed(rows):
    def swaps(seed, *more):
        made = l2a.augment(rows, generator=[*more, "swap"], per_row=200, seed=seed)
        return {new["text"] for new in made if new["generator"] == "swap"}

    def first(seed, *more):
        made = l2a.augment(rows[:1], generator=[*more, "swap"], per_row=2, seed=seed)
        return next(new["text"] for new in made if new["generator"] == "swap")

    assert swaps(0) and [first(s) for s in range(5)] == [first(s, "aeda") for s in range(5)]
    assert len({first(seed) for seed in range(5)}) > 1


def test_balance_fills_each_class_to_the_largest_from_all_its_rows(rows, capsys):
    skewed = rows[:15] + rows[15:18] + rows[30:37]
    made = l2a.augment(skewed, generator="aeda", balance=True)
    assert set(Counter(row["label"] for row in skewed + made).values()) == {15}
    assert sorted(Counter(new["parent"] for new in made).values()) == [1] * 6 + [2, 4, 4, 4]
    capped = l2a.augment(skewed, generator="aeda", balance=True, per_row=2, progress=True)
    assert Counter(new["label"] for new in capped) == {"delivery": 6, "log in": 8}
    assert "'delivery' stay smaller, by 6 rows" in capsys.readouterr().err
    with pytest.raises(L2AError, match="label"):
        l2a.augment(["one text"], generator="aeda", balance=True)


@pytest.mark.parametrize("source", ["run", "tuned", "encoder"])
def test_a_teacher_labels_and_the_selector_keeps(run, rows, tiny, source):
    def even(proposal, episode):
        return [int(c.text[-1]) % 2 == 0 for c in proposal.candidates]

    teacher = run.folder / "teacher" if source == "tuned" else tiny["teacher.model"]
    given = {"run": run.folder} if source == "run" else {"teacher": teacher}
    made = l2a.augment(rows, generator=relabelling, selector=even, settings=tiny, **given)
    assert {new["text"][-1] for new in made} == {"0", "2"}
    assert {rows[new["parent"]]["label"] for new in made} == set(TOPICS)
    assert Counter(new["label"] for new in made)["Billing"] > 0.9 * len(made)


def test_a_runs_own_policy_drops_some_and_labels_a_file_that_has_no_labels(run, test_rows, tiny):
    texts = [row["text"] for row in test_rows]
    options = {"generator": lambda texts: [[f"{t} !"] for t in texts], "settings": tiny}
    made = l2a.augment(texts, run=run.folder, **options)
    assert 0 < len(made) < len(l2a.augment(texts, run=run.folder, selector="all", **options)) == 60
    assert sum(new["label"] == test_rows[new["parent"]]["label"] for new in made) > 0.8 * len(made)
    with pytest.raises(L2AError, match="'other'"):
        l2a.augment([{"text": "a b", "label": "other"}], run=run.folder, **options)
    with pytest.raises(L2AError, match="no finished run"):
        l2a.augment(texts, run=run.folder / "student", **options)
    with pytest.raises(L2AError, match="needs a teacher"):
        l2a.augment(texts, selector="all", **options)


def test_the_command_protects_balances_and_lists(cli, tmp_path):
    rows = [{"text": "red wine order A17 now", "label": "a"}]
    rows += [{"text": f"text {n}", "label": "b"} for n in range(3)]
    write_records(rows, tmp_path / "in.csv")
    flags = ["--protect", "red wine", "--protect-pattern", "o[r]der", "--balance"]
    assert cli("augment", "in.csv", "--output", "o.jsonl", "--generator", "delete", *flags)[0] == 0
    assert json.loads((tmp_path / "o.jsonl").read_text())["text"] == "red wine order A17"
    listed = json.loads(cli("generators", "--json")[1])
    assert (
        list(listed) == list(ENTRIES) and listed["aeda"]["settings"]["aeda.rate"]["default"] == 0.3
    )
    assert "eda.rate=0.1" in cli("generators")[1] and "share" in cli("generators", "swap")[1]
    assert cli("generators", "nope")[0] == 2


def raises(texts):
    return [[text + "!" * (1 // (text != "the third"))] for text in texts]


@pytest.mark.parametrize(
    ("generator", "message"),
    [
        (raises, r"raises' failed with ZeroDivisionError on row train:2 \('the third'\)"),
        (lambda texts: None, "<lambda>' must return .* None for the rows 'train:0'"),
        (lambda texts: [[t] if "o" in t else [3] for t in texts], r"\[3\] for row train:2"),
        (lambda texts: [[t] if "o" in t else None for t in texts], "None for row train:2"),
        (lambda texts: [[] for _ in texts], "<lambda>' returned no variant .* row train:0"),
    ],
)
def test_a_broken_plug_in_is_named_with_the_row(generator, message):
    with pytest.raises(L2AError, match=message):
        l2a.augment(["one", "two", "the third", "four"], generator=["aeda", generator])


def test_a_plug_in_that_returns_nothing_stops_a_mixed_run(rows, tiny, never_trains):
    with pytest.raises(L2AError, match="returned no variant"):
        l2a.distill(rows, generator=["aeda", lambda texts: [[]] * len(texts)], settings=tiny)


def test_a_plug_ins_edits_are_held_to_what_is_protected():
    def plug_in(texts):
        return [["it is good wine", "it is not good", "it is not bad wine", "awful wine"]]

    rows = [{"text": "it is not good wine", "label": "a"}]
    made = l2a.augment(rows, generator=plug_in, protect="wine")
    assert [new["text"] for new in made] == ["it is not bad wine", "awful wine"]


def test_an_nlpaug_augmenter_serves_and_keeps_negations(rows):
    from nlpaug.augmenter.word import RandomWordAug

    generator = l2a.from_nlpaug(RandomWordAug("delete"))
    made = l2a.augment(rows, generator=generator)
    assert made == l2a.augment(rows, generator=generator) and len(made) > len(rows)
    assert {new["generator"] for new in made} == {"nlpaug:RandomWordAug"}
    for new in made:
        old, words = rows[new["parent"]]["text"].split(), new["text"].split()
        assert set(words) < set(old) and ("not" in words) == ("not" in old)


def test_a_textattack_augmenter_is_asked_until_it_has_given_enough():
    class Augmenter:
        """As TextAttack's with its metrics on: one text a call, and the metrics beside it."""

        marks = iter("!?.,")

        def augment(self, text):
            return [text + next(self.marks)], {"perplexity": 1}

    made = l2a.augment(["hi"], generator=l2a.from_textattack(Augmenter()), per_row=3)
    assert [new["text"] for new in made] == ["hi!", "hi?", "hi."]
    with pytest.raises(L2AError, match="Expected an augmenter"):
        l2a.from_textattack(Augmenter)


def test_an_installed_package_adds_a_generator(tmp_path, monkeypatch, cli):
    (source := tmp_path / "source").mkdir()
    (source / "l2a_polite.py").write_text(
        "def polite(texts): return [[t + ' please'] for t in texts]"
    )
    (source / "pyproject.toml").write_text(
        '[project]\nname = "l2a-polite"\nversion = "1"\n'
        '[project.entry-points."l2a.generators"]\npolite = "l2a_polite:polite"\n'
    )
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--quiet"]
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        *offline,
        "--target",
        tmp_path / "site",
        source,
    ]
    subprocess.run(install, check=True)
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert "l2a_polite:polite" in cli("generators")[1]
    assert l2a.augment(["help"], generator="polite")[0]["text"] == "help please"
    check_generator("polite")
