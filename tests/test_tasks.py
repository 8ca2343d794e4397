"""Each task through the shared pipeline, commands and environment."""

import json
import random
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from gymnasium.utils.env_checker import check_env
from scipy import stats
from sklearn.metrics import f1_score, mean_squared_error
from sklearn.preprocessing import MultiLabelBinarizer
from tiny import make_task_rows

import l2a
from l2a import L2AError
from l2a.data.writers import write_records
from l2a.fitting import read_fitted
from l2a.options import make_job
from l2a.tasks import create_task, task_class
from l2a.tasks.multi_label.labels import as_label
from l2a.tasks.ridge import fit_ridge

CONFIGS = Path(__file__).parent.parent / "configs/tasks"
#: Each problem with its task and main metric.
PROBLEMS = {
    "entities": ("entities", "f1"),
    "multi_label": ("multi-label", "micro_f1"),
    "regression": ("regression", "pearson"),
    "pairs": ("classification", "accuracy"),
    "scored pairs": ("regression", "pearson"),
}


def data(problem, count=60, seed=0):
    return make_task_rows(problem, count, random.Random(seed))


def inputs(rows):
    if "text_pair" in rows[0]:
        return [(row["text"], row["text_pair"]) for row in rows]
    return [row.get("text") or " ".join(row["tokens"]) for row in rows]


@pytest.fixture(scope="module")
def quick(tiny):
    return tiny | {"melm.steps": 2, "melm.tagger_steps": 0, "generation.pool_size": 200}


@pytest.fixture(scope="module")
def runs(tmp_path_factory, quick):
    """Each problem's run, trained on first use from its config in the repository, if it has one."""
    made = {}

    def run(problem):
        config = CONFIGS / f"{problem}.yaml"
        if problem not in made:
            made[problem] = l2a.distill(
                data(problem),
                test=data(problem, 40, 1),
                out=tmp_path_factory.mktemp("task") / "run",
                config=config if config.exists() else None,
                settings=quick | {"student.steps": 40, "student.head_learning_rate": 0.01},
            )
        return made[problem]

    return run


@pytest.mark.parametrize("problem", PROBLEMS)
def test_a_task_is_learnt_saved_and_scored_again(problem, runs):
    result, (task, metric) = runs(problem), PROBLEMS[problem]
    scores = result.metrics["student"]
    assert result.metrics["task"] == result.config.task == task
    assert scores[metric] > 0.8
    main = scores[result.student.task.main_metric]
    assert scores["interval"][0] <= main <= scores["interval"][1]
    again = l2a.load(result.folder).evaluate(data(problem, 40, 1))
    assert again == pytest.approx({name: scores[name] for name in again}, rel=1e-3)
    samples = pd.read_parquet(result.folder / "samples.parquet")
    assert ("text_pair" in samples) == ("pairs" in problem)
    assert "\ufdd0" not in samples.to_json(force_ascii=False)
    assert 0 < samples["kept"].mean() < 1


@pytest.mark.parametrize("problem", PROBLEMS)
def test_an_export_answers_like_its_student(problem, runs, tmp_path):
    student, rows = runs(problem).student, data(problem, 30, 2)
    rows.append({k: v * 40 if k[0] == "t" else v for k, v in rows[0].items()})
    l2a.export(student if problem == "regression" else runs(problem).folder, tmp_path / "out")
    exported = l2a.load(tmp_path / "out")
    assert exported.evaluate(rows) == pytest.approx(student.evaluate(rows), rel=0.02)


def test_one_moved_label_among_many_counts_as_its_share():
    task = create_task("multi-label", list("abcdefghij"))
    reference = np.array([[30] * 10, [-30] * 10, [30] + [-30] * 9], dtype=np.float32)
    logits = reference.copy()
    logits[[0, 2], 0] = -30
    assert task.alike(logits, reference) == pytest.approx([0.9, 1, 0])
    assert task.difference(logits, reference) == pytest.approx([1 / 19, 0, 1], abs=1e-6)


def test_one_lost_entity_among_several_counts_as_its_share():
    task = create_task("entities", ["O", "B-PER", "I-PER"])
    reference, logits = np.eye(3, dtype=np.float32)[[[[1, 2, 0, 1]], [[1, 2, 0, 0]]], :]
    assert task.alike(9 * logits, 9 * reference) == pytest.approx([0.5])


@pytest.mark.parametrize("problem", PROBLEMS)
def test_what_augment_writes_reads_back_as_the_same_task(problem, runs, quick, cli):
    write_records(data(problem, 12), Path("in.jsonl"))
    Path("tiny.json").write_text(json.dumps(quick))
    for output, flags in (("out.csv", []), ("out.jsonl", ["--run", runs(problem).folder])):
        code, _, errors = cli(
            "augment", "in.jsonl", "--output", output, "--config", "tiny.json", *flags
        )
        assert code == 0, errors
        found = json.loads(cli("inspect", output, "--json")[1])
        assert (found["task"], found["unlabeled"]) == (PROBLEMS[problem][0], 0)
        assert found["rows"] > 8
        assert bool(found["pair_column"]) == ("pairs" in problem)


@pytest.mark.parametrize("problem", ["entities", "multi_label", "scored pairs"])
def test_compare_and_a_recorded_pool_serve_every_task(problem, runs, quick, tmp_path):
    settings = quick | {"student.steps": 3, "teacher.model": runs(problem).folder / "teacher"}
    options = {"test": data(problem, 20, 1), "settings": settings, "out": tmp_path}
    table = l2a.compare(data(problem), selectors=["agreement", "ppo"], seeds=1, **options).table
    assert [row["steps"] for row in table] == [3, 3]
    assert runs(problem).student.task.main_metric in table[0]
    (pool,) = (tmp_path / "pools").iterdir()
    check_env(gymnasium.make("l2a:l2a/Select-v0", pool=pool).unwrapped)


@pytest.mark.parametrize("problem", PROBLEMS)
def test_held_out_rows_further_inputs_and_the_papers_recipe(problem, quick, models):
    changes = {"selection.reward": "metric", "student.steps": 4, "teacher.steps": 2}
    changes |= {"student.methods": ["fgm", "smoothing"], "student.inherit_labels": True}
    changes |= {"losses.hidden": 1, "losses.attention": 1, "losses.pairwise": 1}
    changes |= {"teacher.pairs": "together", "student.pairs": "together"}
    result = l2a.distill(
        data(problem),
        unlabeled=data(problem, 20, 3),
        source=data(problem, 20, 4),
        generator=["mlm", "swap"],
        settings=quick | changes | {"teacher.model": models["byte_level"]},
    )
    assert (result.metrics["evaluated_on"], result.metrics["student"]["rows"]) == ("held_out", 12)
    assert result.metrics["distillation_hurt"] in (True, False)


def test_scores_are_on_the_users_scale_everywhere(runs, cli):
    result, rows = runs("regression"), data("regression", 20, 2)
    texts, wanted = inputs(rows), [row["score"] for row in rows]
    ours = result.student.predict(texts)
    assert np.abs(np.subtract(ours, wanted)).mean() < 60
    stock = transformers.pipeline("text-classification", str(result.folder / "student"))
    assert [answer["score"] for answer in stock(texts)] == pytest.approx(ours, abs=0.05)
    assert float(cli("predict", result.folder, texts[0])[1]) == pytest.approx(ours[0], abs=0.05)
    assert result.student.evaluate(rows) == pytest.approx(
        {
            "spearman": stats.spearmanr(ours, wanted)[0],
            "pearson": stats.pearsonr(ours, wanted)[0],
            "mse": mean_squared_error(wanted, ours),
            "rows": 20,
        }
    )
    for flag in (["--probabilities"], ["--threshold", 0.5]):
        assert cli("predict", result.folder, "a", *flag)[0] == 2


def test_a_tuned_teacher_on_another_scale_is_brought_to_the_users(runs, quick):
    rows = [row | {"score": (1000 - row["score"]) / 1e4} for row in data("regression")]
    teacher = runs("regression").folder / "teacher"
    result = l2a.distill(
        rows, teacher=teacher, settings={k: v for k, v in quick.items() if k != "teacher.model"}
    )
    assert result.metrics["teacher"]["mse"] < 0.2 * np.var([row["score"] for row in rows])


def test_label_sets_match_scikit_learn_and_a_stock_pipeline(runs, cli):
    result, rows = runs("multi_label"), data("multi_label", 20, 2)
    rows[0]["labels"] = ["unseen", "delivery"]
    texts, wanted = inputs(rows), [row["labels"] for row in rows]
    ours, binariser = result.student.predict(texts), MultiLabelBinarizer().fit(wanted)
    both = binariser.transform(wanted), binariser.transform(ours)
    expected = {f"{kind}_f1": f1_score(*both, average=kind) for kind in ("micro", "macro")}
    assert result.student.evaluate(rows) == pytest.approx(expected | {"rows": 20})
    stock = transformers.pipeline("text-classification", str(result.folder / "student"), top_k=None)
    assert [sorted(a["label"] for a in own if a["score"] >= 0.5) for own in stock(texts)] == ours
    assert result.student.predict(texts, threshold=1e-9) == [result.student.labels] * 20
    assert json.loads(cli("predict", result.folder, texts[1])[1]) == ours[1]


def test_pairs_are_predicted_from_python_arguments_and_files(runs, cli):
    result, rows = runs("pairs"), data("pairs", 6, 2)
    ours = result.student.predict(pairs := inputs(rows))
    assert cli("predict", result.folder, *sum(pairs, ()))[1].split() == ours
    pd.DataFrame(pairs, columns=["Sentence1", "Sentence2"]).to_csv("in.csv")
    assert cli("predict", result.folder, "--input", "in.csv")[1].split() == ours
    assert "even number" in cli("predict", result.folder, "alone")[2]
    with pytest.raises(L2AError, match="Expected a pair of texts at position 0"):
        result.student.predict(["ab"])
    with pytest.raises(L2AError, match="no column 'text_pair'"):
        result.student.evaluate([{"text": "a", "label": "same"}])


def test_a_pair_student_that_reads_them_together_is_a_stock_cross_encoder(quick, tmp_path):
    settings = quick | {"student.pairs": "together", "teacher.steps": 2, "student.steps": 3}
    student = l2a.distill(data("pairs"), out=tmp_path / "run", settings=settings).student
    stock = transformers.pipeline("text-classification", str(tmp_path / "run/student"))
    pairs = inputs(data("pairs", 5, 2))
    theirs = [stock({"text": a, "text_pair": b})["score"] for a, b in pairs]
    assert student.predict_proba(pairs).max(axis=1) == pytest.approx(theirs, abs=1e-4)
    assert l2a.export(student, tmp_path / "out")["largest_difference"] < 5e-3


REFUSED = [
    ("regression", {"generator": "mention-replace"}, "is for entities"),
    ("regression", {"generator": "recombine"}, "is for pairs"),
    ("regression", {"generator": "cbert"}, "learns from classes"),
    ("regression", {"settings": {"teacher.crf": True}}, "teacher.crf is for entities"),
    ("entities", {"settings": {"student.methods": ["uda"]}}, "one class each"),
    ("scored pairs", {"settings": {"losses.hidden": 1}}, "read a pair together"),
    ("pairs", {"task": "entities"}, "single texts"),
    ("pairs", {"task": "pairs"}, "--pair-column"),
    ("pairs", {"task": "regression"}, "row 1: expected a number"),
]


@pytest.mark.parametrize(("problem", "options", "message"), REFUSED)
def test_what_cannot_serve_a_task_is_refused_early(problem, options, message, quick, never_trains):
    with pytest.raises(L2AError, match=message):
        l2a.distill(data(problem), **options | {"settings": quick | options.get("settings", {})})


def test_a_teacher_for_another_task_is_refused(runs, quick):
    for problem, other, message in (
        ("entities", "multi_label", "tuned for multi-label"),
        ("regression", "scored pairs", "reads pairs of texts"),
    ):
        with pytest.raises(L2AError, match=message):
            l2a.distill(
                data(problem), settings=quick | {"teacher.model": runs(other).folder / "teacher"}
            )


def test_task_defaults_yield_to_the_user_and_follow_a_preset():
    def fitted(problem, **options):
        return read_fitted(make_job(data(problem), {"language": "en"}, **options))[0].config

    default, thorough = fitted("entities"), fitted("entities", preset="thorough")
    assert "roberta" in default.teacher.model
    assert thorough.teacher.steps == 2 * default.teacher.steps
    assert "MiniLM" in fitted("entities", preset="quick").teacher.model
    assert fitted("entities", settings={"teacher.steps": 60}).teacher.steps == 60
    assert fitted("entities", config=thorough.model_dump()) == thorough
    assert "lm" in default.generation.generators
    assert "lm" not in fitted("entities", preset="multilingual").generation.generators
    paper = fitted("pairs", preset="paper")
    assert (paper.generation.generators, paper.losses.labels) == (["mlm"], 0)
    assert fitted("pairs", preset="thorough").generation.generators == ["mlm", "recombine"]
    inheriting = fitted("pairs", settings={"student.inherit_labels": True})
    assert inheriting.generation.generators == ["mlm"]
    ways = {}, {"preset": "quick"}, {"preset": "paper"}, {"teacher": "mine"}
    readings = [fitted("pairs", **way).teacher.pairs for way in ways]
    assert readings == ["together", "apart", "together", "together"]
    assert fitted("pairs").teacher.retrain
    assert not fitted("pairs", teacher="mine").teacher.retrain


def test_a_runs_config_reads_the_same_label_column_again():
    rows = [row | {"sentiment": index / 7} for index, row in enumerate(data("regression"))]
    config = read_fitted(make_job(rows, {"language": "en"}))[0].config
    assert read_fitted(make_job(rows, config=config.model_dump()))[1].columns.label == "sentiment"


def test_a_run_judges_scores_in_their_own_spread(runs, quick):
    rows, run = data("regression", 20), runs("regression").folder
    made = l2a.augment(rows, run=run, selector="agreement", generator="swap", settings=quick)
    assert len(made) > 60
    assert max(abs(new["label"] - rows[new["parent"]]["score"]) for new in made) < 80


def test_a_clear_lead_is_told_from_noise():
    task, labels = create_task("multi-label", "ab"), [as_label("a")] * 30
    assert task.beats(labels, [as_label("b")] * 10 + labels[10:], labels)
    assert not task.beats(labels, [as_label("b"), *labels[1:]], labels)
    scores = task_class("regression").for_labels(["1", "2"])
    assert scores.metrics(["1", "1"], ["1", "2"]) == {"spearman": 0, "pearson": 0, "mse": 0.5}


def test_left_out_predictions_are_those_of_a_fit_without_the_row():
    rows = torch.randn(9, 7, generator=torch.Generator().manual_seed(0))
    inputs, targets = torch.nn.functional.normalize(rows[:, :5]), rows[:, 5:]
    others = fit_ridge(inputs[1:], targets[1:], [0.3])
    expected = inputs[0] @ others.weight.T + others.bias
    assert torch.allclose(fit_ridge(inputs, targets, [0.3]).left_out[0], expected, atol=1e-5)
