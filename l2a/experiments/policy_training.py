"""`l2a train-selector`: one policy, trained on the recorded pools of many tasks at once."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from l2a.environment.assembly import task_of
from l2a.environment.features import STUDENT_SIDE, create_features, known_features
from l2a.environment.recording import Recording
from l2a.environment.rewards import create_reward
from l2a.errors import L2AError
from l2a.experiments.lanes import LanesVecEnv
from l2a.experiments.plan import Plan, Split, draw_splits, read_plan
from l2a.experiments.policy_log import PolicyLog
from l2a.experiments.pools import cached_pool
from l2a.experiments.trials import run_trial
from l2a.files import atomic
from l2a.models.manifest import read_manifest, write_manifest
from l2a.options import StrPath
from l2a.progress import bar, say, shown
from l2a.randomness import generator_for, seeded
from l2a.reporting.provenance import library_versions, write_config
from l2a.resuming.digests import digest, selection_files
from l2a.resuming.run_folder import METRICS, resumable
from l2a.selection.agents import AGENTS
from l2a.selection.policy import Policy


@dataclass(frozen=True)
class TrainedSelector:
    """The policy, the content of `metrics.json`, and the folder, which `selector=` takes."""

    policy: Policy
    metrics: dict[str, Any]
    folder: Path


def train_selector(
    config: Mapping[str, Any] | StrPath,
    *,
    out: StrPath,
    settings: Mapping[str, Any] | None = None,
    progress: bool = False,
) -> TrainedSelector:
    """Train a policy as the config says. A stopped job goes on from its last checkpoint."""
    plan, folder = read_plan(config, settings or {}), Path(out).expanduser()
    run = plan.job().config
    splits = list(draw_splits(plan))
    features = list(dict.fromkeys([*plan.features, *run.selection.features]))
    known_features(plan.gate_features, STUDENT_SIDE)
    per_sample = True
    for split in splits:
        known_features(features, create_features(split.job.config))
        per_sample &= create_reward(split.job, task_of(split.corpus)).per_sample
    with shown(progress), resumable(folder, "train-selector"):
        if (folder / METRICS).exists():
            raise L2AError(f"{folder} already holds a trained policy. Choose another --out.")
        cache, pools = Path(plan.pools or folder / "pools").expanduser(), {}
        for split in splits:
            say(f"The pool of {split.name}")
            pools[split.name] = cached_pool([split.job], split.corpus, cache)
        files = [selection_files(split.job) for split in splits]
        job = digest(
            plan.model_dump(exclude={"workers"}), [pool.name for pool in pools.values()], files
        )
        with resumable(folder / "checkpoints", job):
            write_config(plan, folder)
            policy, metrics = _learn(plan, splits, pools, features, per_sample, folder)
        policy.save(folder)
        write_manifest(folder / METRICS, metrics)
    return TrainedSelector(policy, metrics, folder)


def _learn(
    plan: Plan,
    splits: Sequence[Split],
    pools: Mapping[str, Path],
    features: Sequence[str],
    per_sample: bool,
    folder: Path,
) -> tuple[Policy, dict[str, Any]]:
    run, playing = plan.job().config, [split for split in splits if not split.held_out]
    saved = max((folder / "checkpoints").glob("round-*"), default=None)
    metrics: dict[str, Any] = {"rounds": 0, "held_out": {}}
    metrics |= read_manifest(saved / METRICS) if saved else {}
    with seeded(generator_for(run.seed, f"policy {metrics['rounds']}")):
        fresh = Policy(features, run.ppo.hidden, plan.gate_features if per_sample else ())
        policy = Policy.load(saved, [*features, *STUDENT_SIDE]) if saved else fresh
        lanes = [(pools[split.name], split.job.config) for split in playing]
        with (
            closing(LanesVecEnv(lanes, features, policy.gate, plan.workers)) as env,
            closing(PolicyLog(folder, [split.name for split in playing], env)) as log,
            bar("Training the selector", plan.rounds) as advance,
        ):
            advance(metrics["rounds"])
            env.round = metrics["rounds"]
            env.listeners += [log.add_round, lambda *_: advance(1)]
            agent = AGENTS[plan.algorithm](env, policy, run.ppo, per_sample)
            while env.round < plan.rounds:
                agent.improve(lambda: True)
                share = min(env.round, plan.rounds) * plan.checkpoints // plan.rounds
                if share > metrics["rounds"] * plan.checkpoints // plan.rounds:
                    metrics |= {"rounds": env.round, "decisions": env.round * env.num_envs}
                    _checkpoint(policy, metrics, splits, pools, folder / "checkpoints", log)
    return policy, {**metrics, "algorithm": plan.algorithm, "versions": library_versions()}


def _checkpoint(
    policy: Policy,
    metrics: dict[str, Any],
    splits: Sequence[Split],
    pools: Mapping[str, Path],
    folder: Path,
    log: PolicyLog,
) -> None:
    """Save the policy, with its scores when frozen on each held-out task, beside random's."""
    with atomic(folder / f"round-{metrics['rounds']:07d}") as partial:
        policy.save(partial)
        _score_frozen(partial, metrics, splits, pools, log)
        log.flush()
        write_manifest(partial / METRICS, metrics)


def _score_frozen(
    policy: Path,
    metrics: dict[str, Any],
    splits: Sequence[Split],
    pools: Mapping[str, Path],
    log: PolicyLog,
) -> None:
    for split in (split for split in splits if split.held_out):
        scores = metrics["held_out"].setdefault(split.name, {})
        recording = Recording(pools[split.name])
        for name, selector in {"policy": str(policy), "random": "random"}.items():
            if name == "policy" or name not in scores:
                frozen = {"selection": {"selector": selector, "rewarded_share": 0}}
                job = replace(split.job, config=split.job.config.changed(frozen))
                point = run_trial(recording, job, split.corpus.judges)[-1]
                scores[name] = {"score": point[recording.task.main_metric], **point}
        log.add({f"held_out/{split.name}/{name}": one["score"] for name, one in scores.items()})
