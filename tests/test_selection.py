import json
import random
import shutil
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.torch import load_file
from tiny import make_episode, make_rows

import l2a
from l2a import L2AError
from l2a.environment.features import BUILT_IN
from l2a.fitting import read_fitted
from l2a.options import make_job
from l2a.pipeline import _prepare
from l2a.progress import Stopwatch
from l2a.selection.gate import gate_share
from l2a.selection.learning import SHIPPED
from l2a.selection.policy import Policy
from l2a.selection.protocol import create_selector


def is_corrupt(text):
    return zlib.crc32(text.encode()) % 10 < 4


def corrupt_share_in_the_last_third(tiny, selector, **more):
    """The teacher gives 40% of the candidates a wrong label, which no feature states."""
    rows = make_rows(30, random.Random(2))
    settings = {
        "student.steps": 150,
        "student.samples": 24,
        "student.learning_rate": 1e-4,
        "selection.offered": 96,
        "selection.selector": selector,
        "generation.pool_size": 3000,
        "mlm.edit_rate": [0.1, 0.2],
        "losses.embedding": 0,
        "generation.generators": ["mlm"],
        # A wrong label stands out only if the teacher is sure of the right ones.
        "teacher.tolerated_loss": 0.005,
    }
    episode, real, kept = (
        make_episode(rows, tiny, settings | more),
        {row["text"] for row in rows},
        [],
    )
    label = episode.teacher.label

    def corrupted(texts):
        outputs = label(texts)
        wrong = [i for i, text in enumerate(texts) if is_corrupt(text) and text not in real]
        outputs.logits[wrong] = outputs.logits[wrong].roll(1, dims=1)
        return outputs

    episode.teacher.label = corrupted
    episode.rewarded_steps = 149
    offered = []
    episode.listeners.append(lambda outcome: offered.extend(c.text for c in outcome.candidates))
    episode.listeners.append(
        lambda o: kept.extend(
            c.text for c, keep in zip(o.candidates, o.kept, strict=True) if keep and o.step > 100
        )
    )
    create_selector(make_job(rows, config=episode.config)).play(episode)
    assert len(kept) > 1000
    assert np.mean([is_corrupt(text) for text in offered]) == pytest.approx(0.4, abs=0.05)
    return np.mean([is_corrupt(text) for text in kept])


def test_ppo_learns_to_drop_corrupted_samples(tiny):
    assert corrupt_share_in_the_last_third(tiny, "random") == pytest.approx(0.4, abs=0.05)
    assert corrupt_share_in_the_last_third(tiny, "ppo") < 0.2
    # From nothing, the share lies between 0.05 and 0.32, by the seed and the processor's rounding.
    new = {"selection.pretrained": False}
    shares = [corrupt_share_in_the_last_third(tiny, "ppo", seed=seed, **new) for seed in range(3)]
    assert np.mean(shares) < 0.3


@pytest.mark.parametrize(("selector", "rate"), [("all", 1), ("random", 0.5)])
def test_the_controls_keep_their_share(rows, tiny, selector, rate):
    metrics = l2a.distill(rows, selector=selector, settings=tiny).metrics
    assert metrics["kept"] / (metrics["kept"] + metrics["dropped"]) == pytest.approx(rate, abs=0.08)


@pytest.mark.parametrize(("rewarded_share", "unchanged"), [(0, True), (0.5, False)])
def test_a_saved_policy_is_used_again_frozen_or_learning(
    run, rows, tiny, tmp_path, rewarded_share, unchanged
):
    settings = tiny | {"selection.rewarded_share": rewarded_share, "seed": 5}
    l2a.distill(rows, selector=run.folder / "selector", out=tmp_path, settings=settings)
    old, new = (
        (folder / "selector/policy.safetensors").read_bytes() for folder in (run.folder, tmp_path)
    )
    assert (old == new) == unchanged


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features": ["os:abort"]}, "unknown features 'os:abort'"),
        ({"gate_features": ["luck"]}, "unknown features 'luck'"),
        ({"gate_features": ["novelty"]}, "damaged or from another policy"),
        ({"selector": "os:abort"}, "holds no policy"),
        ({"hidden": [7]}, "damaged or from another policy"),
        ({"hidden": "wide"}, "make no sense"),
        ({"format_version": 99}, "format version 99"),
    ],
)
def test_a_bad_policy_is_refused_and_runs_no_code(run, tmp_path, change, message):
    manifest = shutil.copytree(run.folder / "selector", tmp_path / "policy") / "policy.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(L2AError, match=message):
        create_selector(make_job(None, selector=manifest.parent))


def test_own_features_and_selectors_come_from_files(rows, tiny, tmp_path):
    (tmp_path / "own.py").write_text(
        "def size(proposal, episode):\n"
        "    return [len(c.text) for c in proposal.candidates]\n"
        "class Never:\n"
        "    def select(self, proposal, episode):\n"
        "        return next(v for k, v in proposal.features.items() if k.endswith(':size')) < 1\n"
    )
    settings = tiny | {"selection.features": [f"{tmp_path}/own.py:size"]}
    assert (
        l2a.distill(rows, selector=f"{tmp_path}/own.py:Never", settings=settings).metrics["kept"]
        == 0
    )


def play(rows, tiny, selector, settings=None, **options):
    episode, rounds = make_episode(rows, tiny, settings, selector=selector, **options), []
    apply = episode.apply

    def watched(mask):
        features = dict(episode.propose().features)
        rounds.append((features, outcome := apply(mask)))
        return outcome

    episode.apply, episode.rewarded_steps = watched, 10
    create_selector(make_job(rows, config=episode.config)).play(episode)
    return episode, rounds


@pytest.mark.parametrize(
    ("rule", "feature"),
    [
        ("confidence", "teacher_certainty"),
        ("divergence", "divergence"),
        ("closeness", "closeness"),
        ("real-first", "real_target"),
        ("agreement", "teacher_agrees_with_parent"),
    ],
)
def test_a_rule_keeps_the_top_of_its_feature(rows, test_rows, tiny, rule, feature):
    unlabeled = [row["text"] for row in test_rows] if rule == "real-first" else None
    _, rounds = play(rows, tiny, rule, unlabeled=unlabeled)
    assert len({o.kept.all() for _, o in rounds} - {True}) == 1
    for features, outcome in rounds:
        values, kept = features[feature], outcome.kept
        assert values[kept].min(initial=9) >= values[~kept].max(initial=-9)
        assert rule == "agreement" or outcome.keep_probabilities.sum() == pytest.approx(8)


@pytest.mark.parametrize("reference", ["regression", "reward"])
def test_the_references_follow_the_reward(rows, tiny, reference):
    def heavy(proposal, episode):
        return proposal.features["edit_rate"]

    _, rounds = play(rows, tiny, reference, reward=heavy)
    features, outcome = rounds[8]
    assert features["edit_rate"][outcome.kept].mean() > np.quantile(features["edit_rate"], 0.7)


def test_the_gate_saves_teacher_calls_and_leaves_a_share_to_chance(rows, tiny):
    def light(proposal, episode):
        return 0.5 - proposal.features["edit_rate"]

    settings = {
        "selection.pretrained": False,
        "student.steps": 120,
        "generation.pool_size": 2048,
        "generation.uniform_share": 1,
    }
    (gated, rounds), (ungated, all_rounds) = (
        play(rows, tiny, "ppo", settings | {"selection.gate_share": share}, reward=light)
        for share in (0.25, 1)
    )
    offered = {c.text for _, outcome in rounds for c in outcome.candidates}
    assert len(offered) == 512 and gated.teacher.calls < 0.5 * ungated.teacher.calls
    late = {c.text for chunk in gated.stream.pool.chunks[2:] for c in chunk}
    rates = {
        c.text: rate
        for features, outcome in rounds
        for c, rate in zip(outcome.candidates, features["edit_rate"], strict=True)
        if c.text in late
    }
    usual = np.median([features["edit_rate"] for features, _ in all_rounds])
    assert 0 < np.mean(np.array(list(rates.values())) > usual) < 0.15


def test_the_shipped_policy_is_small_and_drops_wrong_inherited_labels_with_no_validation(
    rows, tiny
):
    assert sum(file.stat().st_size for file in SHIPPED.iterdir()) < 200_000
    settings = {
        "student.inherit_labels": True,
        "generation.label_noise": 0.4,
        "selection.rewarded_share": 0,
        "mlm.edit_rate": [0.1, 0.2],
    }
    job = make_job(rows, tiny, settings=settings)
    _, assembly = _prepare(*read_fitted(job), Stopwatch())
    assert not assembly.corpus.validation
    assembly.materials.train_teacher(job)
    episode, outcomes = assembly.episode(0), []
    episode.listeners.append(outcomes.append)
    create_selector(job).play(episode)
    wrong = np.array([c.label != c.parents[0].label for o in outcomes for c in o.candidates])
    kept = np.concatenate([outcome.kept for outcome in outcomes])
    assert wrong.mean() > 0.1 and wrong[kept].mean() < wrong.mean() / 3


def test_a_default_run_starts_from_the_shipped_policy_and_logs_each_probability(
    rows, tiny, tmp_path
):
    run = l2a.distill(rows, out=tmp_path, settings=tiny | {"student.steps": 60})
    shipped, learnt = (
        load_file(f / "policy.safetensors") for f in (SHIPPED, run.folder / "selector")
    )
    moved = max(float((shipped[k] - learnt[k]).abs().max()) for k in shipped if k != "gate")
    assert 0 < moved < 0.1
    samples = pd.read_parquet(run.folder / "samples.parquet")
    assert samples.keep_probability.between(0, 1).all() and samples.keep_probability.nunique() > 50
    assert samples.keep_probability.mean() == pytest.approx(samples.kept.mean(), abs=0.08)


def test_own_features_widen_the_shipped_policy_without_changing_it():
    policy = Policy.load(SHIPPED, list(BUILT_IN))
    wide = policy.widened(["own"])
    seen = np.random.default_rng(0).normal(size=(9, len(wide.features))).astype(np.float32)
    assert wide.keep_probabilities(seen) == pytest.approx(
        policy.keep_probabilities(seen[:, :-1].copy()), abs=1e-6
    )


def test_a_policy_and_a_config_stored_with_no_gate_still_work(rows, tiny):
    stored = Path(__file__).parent / "stored"
    policy = Policy.load(stored / "selector", list(BUILT_IN))
    seen = np.linspace(-1, 1, 26, dtype=np.float32).reshape(2, 13)
    assert policy.keep_probabilities(seen) == pytest.approx([0.2780, 0.5249], abs=1e-4)
    options = {"config": stored / "config.yaml", "selector": stored / "selector"}
    assert l2a.distill(rows, settings=tiny, **options).metrics["kept"] > 0


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-9], lambda b: b[:-8] + b"\xff" * 8, lambda b: b""]
)
def test_damaged_weights_are_refused(tmp_path, damage):
    weights = shutil.copytree(SHIPPED, tmp_path / "policy") / "policy.safetensors"
    weights.write_bytes(damage(weights.read_bytes()))
    with pytest.raises(L2AError, match="damaged"):
        create_selector(make_job(None, selector=weights))


@pytest.mark.parametrize(
    ("selector", "reward", "steps"),
    [("ppo", "sample", 30), ("ppo", "metric", 90), ("all", "metric", 0)],
)
def test_rewards_are_paid_for_as_long_as_the_selector_needs_them(selector, reward, steps):
    job = make_job(None, selector=selector, reward=reward)
    assert create_selector(job).rewarded_steps(job.config) == steps


@pytest.mark.parametrize(("unlabeled", "share"), [(3, 1), (40, 0.4)])
def test_the_gate_closes_only_where_it_has_real_texts_to_prefer(rows, tiny, unlabeled, share):
    texts = [f"parcel {number}" for number in range(unlabeled)]
    assert gate_share(make_episode(rows, tiny, unlabeled=texts)) == share


def test_a_shared_reward_teaches_the_policy_even_in_a_few_rounds(rows, tiny, tmp_path):
    settings = tiny | {"selection.reward": "metric", "student.steps": 30}
    l2a.distill(rows, out=tmp_path, settings=settings)
    learnt, shipped = (Policy.load(f, list(BUILT_IN)) for f in (tmp_path / "selector", SHIPPED))
    assert not learnt.network.action_net.weight.equal(shipped.network.action_net.weight)
