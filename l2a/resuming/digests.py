"""Naming results by all that they depend on, so that a stopped job goes on and none is stale."""

import hashlib
import json
import uuid
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, get_args

from l2a import plugins
from l2a.data.corpus import Corpus
from l2a.data.records import Origin, Row
from l2a.environment.long_texts import sized_for
from l2a.generators.catalogue import SECTIONS, models_of
from l2a.hub import cached_commit
from l2a.language import training_models
from l2a.options import Job
from l2a.selection.policy import MANIFEST, WEIGHTS
from l2a.settings import methods


def digest(*parts: Any) -> str:
    content = json.dumps([version("l2a"), parts], sort_keys=True, default=str)
    return hashlib.sha256(content.encode()).hexdigest()[:12]


def rows_digest(*groups: Iterable[Row]) -> str:
    return digest(
        [[(row.text, row.label or row.foreign_label, row.id) for row in rows] for rows in groups]
    )


def behind(job: Job, *names: str) -> list[Any]:
    """The state of the files that these models, policies or plug-ins are loaded from."""
    # Nothing shows whether a live object is the same as last time, so it never is.
    return [uuid.uuid4() if name in job.objects else _files_behind(name) for name in names]


def selection_files(job: Job) -> list[Any]:
    """The same for all that an episode loads besides its pool."""
    selection = job.config.selection
    named = selection.selector, selection.reward, selection.metric, *selection.features
    return behind(job, *filter(None, named), job.config.student.model)


def generator_files(job: Job, names: Sequence[str]) -> list[Any]:
    """The same for these generators."""
    models = models_of(names, job.config).values()
    dictionary = filter(None, [job.config.synonym.dictionary])
    return [behind(job, *names, *models), behind(job, *dictionary)]


def teacher_digest(job: Job, corpus: Corpus) -> str:
    config = job.config
    return digest(
        config.model_dump(include={"seed", "task", "device", "precision", "teacher"}),
        config.data.max_length,
        sized_for(corpus, config).teacher.batch_size,
        behind(job, config.teacher.model),
        rows_digest(corpus.labelled, [row for row in corpus.source if row.label]),
        config.teacher.methods and _read_by_methods(job, corpus),
    )


def command_digest(job: Job) -> str:
    """What the user asked for, before any file is read."""
    return digest(job.config.model_dump())


def stage_digests(job: Job, corpus: Corpus, *, restorable: bool) -> dict[str, str]:
    """For each stage of a run that can be kept. `restorable` says so of the selector."""
    config, rows = job.config, (corpus.train, corpus.validation, corpus.held_out)
    data = rows_digest(*rows, corpus.unlabeled, corpus.source)
    # A name on the Hub may have moved on since the run was stopped.
    commits = {setting: cached_commit(name) for setting, name in training_models(config).items()}
    teacher = digest(
        teacher_digest(job, corpus),
        rows_digest(corpus.held_out),
        commits if config.teacher.methods else commits["teacher.model"],
    )
    shape = {"model", "layers", "embedding_width"}
    shared: dict[str, Any] = dict.fromkeys(("seed", "task", "device", "precision"), True)
    baseline = digest(
        config.model_dump(include=shared | {"student": shape, "data": {"max_length"}}),
        sized_for(corpus, config).baseline.model_dump(),
        behind(job, config.student.model),
        config.baseline.methods and _read_by_methods(job, corpus),
        commits if config.baseline.methods else commits["student.model"],
        data,
    )
    keys = {"teacher": teacher, "baseline": baseline, "fallback": baseline}
    # Plug-ins and the generators of methods may hold state that no checkpoint has.
    if restorable and not (job.objects or config.selection.features or config.student.methods):
        settings = config.model_dump(exclude={"data": set(get_args(Origin)), "baseline": True})
        files = generator_files(job, config.generation.generators), selection_files(job)
        student = digest(settings, files, commits, data, teacher)
        keys |= {"student": student, "scoring": rows_digest(corpus.test), "final": student}
    return keys


def _read_by_methods(job: Job, corpus: Corpus) -> list[Any]:
    settings = job.config.model_dump(include={*methods.SECTIONS, *SECTIONS, "generation"})
    named = job.config.consistency.generator, job.config.consistency.weak_generator
    return [settings, behind(job, *named), rows_digest(corpus.unlabeled, corpus.source)]


def _files_behind(name: str) -> list[tuple[int, int]]:
    path = Path(name).expanduser()
    if not path.exists():
        path = plugins.source_file(name) or path
    path = path.parent if path.name in (MANIFEST, WEIGHTS) else path
    found = sorted(path.rglob("*")) if path.is_dir() else [path]
    files = [file.stat() for file in found if file.is_file()]
    return [(stat.st_size, stat.st_mtime_ns) for stat in files]
