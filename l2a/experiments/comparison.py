"""Selectors or generators side by side, over paired seeds with one teacher and one pool."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Unpack

from l2a.data.tables import Data
from l2a.environment.assembly import task_of
from l2a.environment.features import create_features
from l2a.environment.recording import Recording
from l2a.environment.rewards import create_reward
from l2a.errors import L2AError
from l2a.experiments.pools import cached_pool, read_for_recording
from l2a.experiments.trials import Point, cached_trials
from l2a.generators.catalogue import SECTIONS
from l2a.language import fit_language
from l2a.models.loading import load_config
from l2a.options import Job, Options, StrPath, as_list, make_job
from l2a.plugins import name_of
from l2a.progress import shown
from l2a.reporting.comparison import Comparison
from l2a.resuming.run_folder import resumable
from l2a.selection.protocol import create_selector

CONTROLS = ("random", "all", "ppo")
_SHARED = {"task", "device", "precision", "data", "teacher", "language", *SECTIONS}
_SHARED_MAKING = (
    "per_row per_parent protect protect_patterns protect_negations even_classes".split()
)


def compare(
    train: Data | None = None,
    *,
    selectors: Sequence[Any] = (),
    generators: Sequence[Any] = (),
    arms: Mapping[str, Mapping[str, Any]] | None = None,
    seeds: int = 5,
    points: int = 4,
    out: StrPath | None = None,
    progress: bool = False,
    **options: Unpack[Options],
) -> Comparison:
    """Train a student for each arm and seed, and score it on `test`. The first arm is the control.

    Each selector is tried with each generator, or list of generators to mix. `arms` holds others,
    as names with their settings. With `out`, finished trials are kept and not run again.
    """
    for name, number in (("seeds", seeds), ("points", points)):
        if not isinstance(number, int) or number < 1:
            raise L2AError(f"The number of {name} must be a whole number from 1, found {number!r}.")
    if options.get("selector") is not None:
        raise L2AError("Give the selectors to compare as a list, in 'selectors'.")
    if generators and not isinstance(generators, str):
        options["generator"] = [one for mix in generators for one in as_list(mix)]
    base = make_job(train, **options)
    if "test" not in base.inputs:
        raise L2AError("A comparison needs rows to score on. Give --test.")
    with shown(progress), ExitStack() as stack:
        base, corpus = read_for_recording(base)
        jobs = _arms(base, selectors, generators, arms or {})
        for job in jobs.values():
            fit_language(job)
            create_selector(job)
            create_reward(job, task_of(corpus))
            create_features(job.config)
            load_config(job.config.student.model, job.config.student.layers)
        folder = Path(out or stack.enter_context(TemporaryDirectory())).expanduser()
        stack.enter_context(resumable(folder, "compare"))
        recording = Recording(cached_pool(_makers(base, jobs), corpus, folder / "pools"))
        trials = {
            (name, seed): Job(job.config.changed({"seed": seed}), {}, job.objects)
            for seed in range(base.config.seed, base.config.seed + seeds)
            for name, job in jobs.items()
        }
        curves: dict[str, list[list[Point]]] = {name: [] for name in jobs}
        done = cached_trials(
            recording, list(trials.values()), corpus.test, points, folder / "trials"
        )
        for (name, _), curve in zip(trials, done, strict=True):
            curves[name].append(curve)
        comparison = Comparison(recording.task.main_metric, curves, corpus.test_overlap)
        if out:
            comparison.save(folder)
    return comparison


def _arms(
    base: Job, selectors: Sequence[Any], generators: Sequence[Any], more: Mapping[str, Any]
) -> dict[str, Job]:
    if isinstance(selectors, str) or isinstance(generators, str):
        raise L2AError("Give selectors and generators as lists.")
    if not (selectors or more or len(generators) > 1):
        selectors = CONTROLS
    wanted: list[tuple[str, Options]] = []
    for selector in selectors or [None] * (len(generators) > 1):
        for mix in generators or [None]:
            parts = [selector] if selector and (len(selectors) > 1 or len(generators) < 2) else []
            parts += as_list(mix) * (len(generators) > 1)
            wanted.append(
                (" + ".join(map(name_of, parts)), {"selector": selector, "generator": mix})
            )
    for name, settings in more.items():
        if not isinstance(settings, Mapping | None):
            raise L2AError(f"The arm {name!r} must hold settings by name, found {settings!r}.")
        wanted.append((str(name), {"settings": settings}))
    jobs: dict[str, Job] = {}
    for name, options in wanted:
        job = base.varied(**options)
        if job.config.model_dump(include=_SHARED) != base.config.model_dump(include=_SHARED):
            raise L2AError(f"The arm {name!r} changes what all arms share: the data or a teacher.")
        jobs[f"{name} #{len(jobs) + 1}" if name in jobs else name] = job
    return jobs


def _makers(base: Job, jobs: Mapping[str, Job]) -> list[Job]:
    """A job for each mix of generators. Arms that only narrow one of them need no more."""
    makers = []
    for job in jobs.values():
        own, shared = job.config.generation, base.config.generation
        for name in _SHARED_MAKING:
            if getattr(own, name) != getattr(shared, name):
                raise L2AError(f"All arms share generation.{name}.")
        wider = {
            "generators": own.generators,
            "weights": own.weights,
            "pool_size": max(own.pool_size, shared.pool_size),
            "parents": sorted({*own.parents, *shared.parents}),
            "real": sorted({*own.real, *shared.real}),
        }
        makers.append(Job(base.config.changed({"generation": wider}), base.inputs, base.objects))
    return makers
