"""Recorded pools, `compare` and `train-selector`."""

import json
import random
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny import make_episode, make_rows

import l2a
from l2a import L2AError
from l2a.environment.recording import Recording
from l2a.experiments import policy_log, trials
from l2a.experiments.plan import draw_splits, read_plan
from l2a.reporting.comparison import Comparison
from l2a.selection.agents import discounted


@pytest.fixture(scope="module")
def pool(tmp_path_factory, rows, test_rows, tiny):
    out = tmp_path_factory.mktemp("pool")
    return l2a.record(rows, unlabeled=[row["text"] for row in test_rows], out=out, settings=tiny)


@pytest.fixture(scope="module")
def plan(tmp_path_factory, tiny):
    folder = tmp_path_factory.mktemp("tasks")
    pd.DataFrame(make_rows(50, random.Random(3))).to_csv(folder / "tickets.csv", index=False)
    (folder / "rewards.py").write_text(
        "def real(proposal, episode):\n    return 2 * proposal.features['real_target'] - 1\n"
    )
    task = {"train": "tickets.csv", "per_class": 8, "validation_rows": 40, "unlabeled_rows": 80}
    return {
        "data": str(folder),
        "pools": str(folder / "pools"),
        "rounds": 8,
        "checkpoints": 2,
        "settings": tiny | {"student.steps": 6, "teacher.steps": 5},
        "tasks": [task | {"splits": 2}, task | {"name": "unseen", "classes": 2, "held_out": True}],
    }


def test_a_recorded_pool_opens_with_no_teacher_and_plays_like_the_live_one(
    pool, rows, test_rows, tiny, tmp_path
):
    bare = shutil.copytree(pool, tmp_path / "pool", ignore=shutil.ignore_patterns("teacher"))
    manifest = json.loads((bare / "pool.json").read_text())
    manifest["settings"]["mlm"]["model"] = "gone"
    manifest["settings"]["selection"]["reward"] = "os:abort"
    (bare / "pool.json").write_text(json.dumps(manifest))
    settings = {"precision": "float32", "selection.offered": 32}
    recorded = gymnasium.make("l2a/Select-v0", pool=bare, settings=settings)
    live = make_episode(rows, tiny, unlabeled=[row["text"] for row in test_rows])
    live = gymnasium.make("l2a/Select-v0", train=live)
    for env in (recorded, live):
        env.reset(seed=1)
    for _ in range(40):
        ours, theirs = recorded.step(1), live.step(1)
        assert ours[4] == theirs[4] and np.allclose(ours[0], theirs[0], atol=1e-2)
    assert recorded.unwrapped.episode.teacher.calls == live.unwrapped.episode.teacher.calls


def test_a_recorded_pool_serves_the_losses_on_token_states(pool):
    recording = Recording(pool)
    episode = recording.episode(recording.job(settings={"losses.hidden": 1}))
    assert episode.apply([True] * 96).losses[0]["hidden"] > 0


@pytest.mark.parametrize("name", ["pool.json", "candidates.parquet", "outputs.safetensors"])
def test_a_damaged_pool_is_named(pool, tmp_path, name):
    copy = shutil.copytree(pool, tmp_path / "pool")
    (copy / name).write_bytes((copy / name).read_bytes()[:-40])
    with pytest.raises(L2AError, match="damaged"):
        Recording(copy)


def test_a_pool_is_never_written_over_other_work(pool, rows, tiny, tmp_path):
    (tmp_path / "notes.txt").touch()
    for out in (pool, tmp_path):
        with pytest.raises(L2AError, match="Choose another --out"):
            l2a.record(rows, out=out, settings=tiny)


def test_gains_are_paired_by_seed():
    def arm(*scores):
        return [[{"accuracy": s, "steps": 1, "teacher_calls": 2, "seconds": 3}] for s in scores]

    table = Comparison("accuracy", {"a": arm(0.5, 0.7, 0.9), "b": arm(0.51, 0.72, 0.93)}).table
    # Student's t for two degrees of freedom is 4.303.
    assert table[0]["margin"] == pytest.approx(4.303 * 0.2 / 3**0.5, rel=1e-3)
    assert table[1]["gain"] == pytest.approx(0.02)
    assert table[1]["gain_margin"] == pytest.approx(4.303 * 0.01 / 3**0.5, rel=1e-3)


def test_compare_reports_resumes_and_counts_cache_hits(cli, run, tiny, monkeypatch):
    Path("tiny.yaml").write_text(yaml.safe_dump(tiny))
    Path("rule.py").write_text("def keep(p, e):\n    return [True] * len(p.candidates)\n")
    Path("arms.yaml").write_text("'[b]$\\x$': {selection.selector: all, student.steps: 8}")
    data = run.folder.parent
    command = ["compare", data / "train.csv", "--test", data / "test.csv", "--config", "tiny.yaml"]
    command += ["--selector=all", "--selector=rule.py:keep", "--arms=arms.yaml", "--out=out"]
    code, out, _ = cli(*command, "--seeds=2")
    assert code == 0 and "[b]$\\x$" in out and Path("out/plot.png").read_bytes()[1:4] == b"PNG"
    table = pd.read_csv("out/table.csv")
    assert list(table.steps) == [20, 20, 8] and table.accuracy.min() > 0.6
    assert table.teacher_calls.min() > 300

    ran, trial = [], trials.run_trial
    monkeypatch.setattr("l2a.environment.assembly.Materials.live", None)
    monkeypatch.setattr(
        trials,
        "run_trial",
        lambda r, job, **rest: (
            ran.append((job.config.selection.selector, job.config.seed)) or trial(r, job, **rest)
        ),
    )
    assert cli(*command, "--seeds=2")[1] == out and not ran
    Path("rule.py").write_text("def keep(p, e):\n    return [False] * len(p.candidates)\n")
    cli(*command, "--seeds=3")
    assert sorted(ran) == [("all", 2), ("all", 2), *(("rule.py:keep", seed) for seed in range(3))]


def test_compare_gives_each_generator_a_pool_of_its_own(rows, test_rows, tiny, monkeypatch):
    seen, trial = {}, trials.run_trial

    def spy(recording, job, **rest):
        chunk = recording.episode(job).stream.pool.chunk(0)
        seen[frozenset(c.generator for c in chunk)] = len(chunk)
        return trial(recording, job, **rest)

    monkeypatch.setattr(trials, "run_trial", spy)
    mixes = ["mlm", "crossover", ["mlm", "crossover"]]
    result = l2a.compare(rows, test=test_rows, generators=mixes, seeds=1, settings=tiny)
    assert list(result.curves) == ["mlm", "crossover", "mlm + crossover"]
    assert sorted(map(len, seen)) == [1, 1, 2] and set(seen.values()) == {400}
    assert [point["steps"] >= 5 * n for n, point in enumerate(result.curves["mlm"][0], 1)] == [
        1
    ] * 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": None}, "Give --test"),
        ({"seeds": 0}, "number of seeds"),
        ({"selectors": ["all", "magic"]}, "Unknown selector 'magic'"),
        ({"generators": ["mlm", "magic"]}, "Unknown generator 'magic'"),
        ({"arms": {"a": {"teacher.steps": 1}}}, "what all arms share"),
        ({"arms": {"a": {}, "b": {"student.model": "/gone"}}}, "Cannot load the model"),
    ],
)
def test_compare_refuses_bad_input_early(rows, test_rows, tiny, never_trains, options, message):
    with pytest.raises(L2AError, match=message):
        l2a.compare(rows, **{"test": test_rows, "settings": tiny} | options)


def test_a_split_keeps_its_parts_apart(plan):
    first, second, unseen = draw_splits(read_plan(plan, {}))
    corpus = first.corpus
    parts = [{row.text for row in part} for part in (corpus.train, corpus.judges, corpus.unlabeled)]
    assert list(map(len, parts)) == [24, 40, 80] and len(set.union(*parts)) == 144
    assert corpus.labelled == corpus.train != second.corpus.train
    assert not any(row.label for row in corpus.unlabeled)
    assert len({row.label for row in unseen.corpus.train + unseen.corpus.judges}) == 2


def test_train_selector_writes_a_policy_curves_checkpoints_and_decisions(cli, plan, rows, tiny):
    Path("plan.yaml").write_text(yaml.safe_dump(plan))
    code, out, _ = cli("train-selector", "plan.yaml", "--out", "policy", "--set", "rounds=6")
    assert code == 0 and "Held-out task unseen" in out
    assert len(list(Path("policy/checkpoints").glob("round-*/policy.json"))) == 2
    decisions = pd.read_parquet("policy/decisions")
    assert len(decisions) == 6 * 2 * 32 and set(decisions.task) == {"tickets 1", "tickets 2"}
    assert decisions.keep_probability[:64].between(0.45, 0.55).all()
    assert decisions.keep_probability.between(0, 1).all()
    tags = EventAccumulator("policy/tensorboard").Reload().Tags()["scalars"]
    assert {"reward/tickets 1", "validation_accuracy/tickets 2", "held_out/unseen/policy"} <= {
        *tags
    }
    assert l2a.distill(rows, selector="policy", settings=tiny).metrics["kept"] > 0
    assert "already holds" in cli("train-selector", "plan.yaml", "--out", "policy")[2]


@pytest.mark.parametrize("algorithm", ["ppo", "a2c", "dqn", "reinforce"])
def test_each_algorithm_and_the_gate_learn_a_planted_reward(plan, tmp_path, algorithm):
    changes = {
        "algorithm": algorithm,
        "rounds": 40,
        "checkpoints": 1,
        "tasks": plan["tasks"][:1],
        "features": ["real_target", "divergence"],
        "selection.reward": f"{plan['data']}/rewards.py:real",
        "ppo.learning_rate": 0.01,
    }
    policy = l2a.train_selector(plan, out=tmp_path, settings=changes).policy
    real, generated = policy.keep_probabilities(np.array([[1, 0], [-1, 0]], np.float32))
    assert real > 0.7 and generated < 0.3
    decisions = pd.read_parquet(tmp_path / "decisions")
    assert decisions.keep_probability.mean() == pytest.approx(decisions.kept.mean(), abs=0.05)
    real = [
        1 if name == "real_target" else -1 if name == "generated" else 0
        for name in policy.gate.features
    ]
    assert np.diff(policy.gate.predict(np.array([real, np.negative(real)]))) < -1.5


def test_returns_are_discounted_within_an_episode():
    rewards, dones = np.array([[1.0], [2], [4], [8]]), np.array([[False], [False], [True], [False]])
    assert discounted(rewards, dones, 0.5)[:, 0].tolist() == [3, 4, 4, 8]


def test_workers_give_the_policy_that_one_process_gives(plan, tmp_path):
    one, two = (
        l2a.train_selector(plan, out=tmp_path / str(n), settings={"workers": n, "rounds": 4}).policy
        for n in (1, 2)
    )
    assert all(map(torch.equal, one.network.parameters(), two.network.parameters(), strict=True))
    assert np.array_equal(one.gate.sums, two.gate.sums)


def test_a_stopped_training_goes_on_from_its_checkpoint(plan, tmp_path, monkeypatch):
    rounds, add = [], policy_log.PolicyLog.add_round

    def stop_once(log, *played):
        rounds.append(log._env.round)
        if len(rounds) == 6:
            raise KeyboardInterrupt
        add(log, *played)

    monkeypatch.setattr(policy_log.PolicyLog, "add_round", stop_once)
    with pytest.raises(KeyboardInterrupt):
        l2a.train_selector(plan, out=tmp_path)
    with pytest.raises(L2AError, match="other data or settings"):
        l2a.train_selector(plan, out=tmp_path, settings={"algorithm": "a2c"})
    l2a.train_selector(plan, out=tmp_path)
    assert rounds == [1, 2, 3, 4, 5, 6, 5, 6, 7, 8]
    assert len(pd.read_parquet(tmp_path / "decisions")) == 8 * 2 * 32


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"algorithm": "sac"}, "algorithm"),
        ({"features": ["luck"]}, "Unknown feature 'luck'"),
        ({"tasks": [{"train": "tickets.csv"}, {"train": "gone.csv"}]}, "gone.csv does not exist"),
        ({"tasks": [{"train": "tickets.csv", "held_out": True}]}, "every task is held out"),
        ({"tasks": [{"train": "tickets.csv", "per_clas": 3}]}, "per_clas"),
        ({"student.stepz": 3}, "Unknown setting"),
    ],
)
def test_train_selector_refuses_a_bad_plan_early(plan, tmp_path, never_trains, changes, message):
    with pytest.raises(L2AError, match=message):
        l2a.train_selector(plan, out=tmp_path, settings=changes)


def test_objects_of_one_name_stay_apart_in_a_comparison(rows, test_rows, tiny, monkeypatch):
    marks, trial = [], trials.run_trial

    def spy(recording, job, **rest):
        marks.append({c.text[-1] for c in recording.episode(job).stream.pool.chunk(0)})
        return trial(recording, job, **rest)

    monkeypatch.setattr(trials, "run_trial", spy)
    generators = [lambda texts, mark=mark: [[t + mark] for t in texts] for mark in "!?"]
    l2a.compare(rows, test=test_rows, generators=generators, seeds=1, settings=tiny)
    assert marks == [{"!"}, {"?"}]


def test_recording_again_with_another_student_is_refused(rows, tiny, tmp_path):
    for _ in range(2):
        l2a.record(rows, out=tmp_path, settings=tiny)
    with pytest.raises(L2AError, match="other data or settings"):
        l2a.record(rows, out=tmp_path, settings=tiny | {"student.steps": 7})


def test_a_changed_setting_wins_over_a_tasks_own(plan):
    task = plan["tasks"][0] | {"settings": {"student": {"steps": 3}}}
    split, _ = draw_splits(read_plan(plan | {"tasks": [task]}, {"student.steps": 9}))
    assert split.job.config.student.steps == 9


def test_a_pool_of_long_texts_is_recorded_at_its_smaller_size(rows, tiny, tmp_path):
    long = [{**row, "text": " ".join((row["text"].split() * 6)[:30])} for row in rows]
    l2a.record(long, out=tmp_path, settings=tiny | {"data.long_text": 8})
    assert 100 <= len(pd.read_parquet(tmp_path / "candidates.parquet")) < 150
