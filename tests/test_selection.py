import json
import random
import shutil
import zlib

import numpy as np
import pytest
from tiny import make_episode, make_rows

import l2a
from l2a import L2AError
from l2a.options import make_job
from l2a.selection.protocol import create_selector


def is_corrupt(text):
    return zlib.crc32(text.encode()) % 10 < 4


def corrupt_share_in_the_last_third(tiny, selector):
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
    }
    episode, real, kept = make_episode(rows, tiny, settings), {row["text"] for row in rows}, []
    label = episode.teacher.label

    def corrupted(texts):
        outputs = label(texts)
        wrong = [i for i, text in enumerate(texts) if is_corrupt(text) and text not in real]
        outputs.logits[wrong] = outputs.logits[wrong].roll(1, dims=1)
        return outputs

    episode.teacher.label = corrupted
    episode.rewarded_steps = 149
    episode.listeners.append(
        lambda o: kept.extend(
            c.text for c, keep in zip(o.candidates, o.kept, strict=True) if keep and o.step > 100
        )
    )
    create_selector(make_job(rows, config=episode.config)).play(episode)
    assert len(kept) > 1000
    return np.mean([is_corrupt(text) for text in kept])


def test_ppo_learns_to_drop_corrupted_samples(tiny):
    assert corrupt_share_in_the_last_third(tiny, "random") == pytest.approx(0.4, abs=0.05)
    assert corrupt_share_in_the_last_third(tiny, "ppo") < 0.2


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
