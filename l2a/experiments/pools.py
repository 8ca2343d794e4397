"""Recording a pool: the teacher and the generators do their work once, for any number of runs."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path
from typing import Unpack

from l2a.config import Config
from l2a.data.corpus import Corpus, split_corpus
from l2a.data.tables import Data
from l2a.environment.assembly import Assembly, Materials
from l2a.environment.long_texts import sized_for
from l2a.environment.pool import Pool
from l2a.environment.recording import MANIFEST, TEACHER, texts_of, write_recording
from l2a.errors import L2AError
from l2a.files import atomic
from l2a.fitting import read_fitted
from l2a.generators.catalogue import SECTIONS
from l2a.models.storage import save_network
from l2a.options import Job, Options, StrPath, make_job
from l2a.progress import Stopwatch, bar, say, shown
from l2a.resuming.digests import digest, generator_files, rows_digest, teacher_digest
from l2a.resuming.run_folder import resumable

_TEXTS_A_CALL = 1024


def record(
    train: Data | None = None, *, out: StrPath, progress: bool = False, **options: Unpack[Options]
) -> Path:
    """Train the teacher, make and label a pool, and write a folder that opens as an environment."""
    job, folder = make_job(train, **options), Path(out).expanduser()
    if "test" in job.inputs:
        raise L2AError("A pool holds no test rows. Leave out 'test'.")
    with shown(progress):
        job, corpus = read_for_recording(job)
        stored = job.config.model_dump(include={"student", "losses"})
        _record([job], corpus, folder, digest(_digests([job], corpus), stored), None)
    return folder


def read_for_recording(job: Job) -> tuple[Job, Corpus]:
    job, corpus = read_fitted(job)
    for notice in corpus.notices:
        say(notice)
    return job, split_corpus(corpus, job.config, estimate=False, validate=True)


def cached_pool(jobs: Sequence[Job], corpus: Corpus, cache: Path) -> Path:
    """A pool with the candidates that each job asks for, and the teacher of the first."""
    teacher, pool = _digests(jobs, corpus)
    folder = cache / f"{teacher}-{pool}"
    _record(jobs, corpus, folder, folder.name, next(cache.glob(f"{teacher}-*/{TEACHER}"), None))
    return folder


def _digests(jobs: Sequence[Job], corpus: Corpus) -> tuple[str, str]:
    job, config = jobs[0], jobs[0].config
    pool = digest(
        config.model_dump(include={*SECTIONS, "language"}),
        config.student.inherit_labels,
        sorted({sized_for(corpus, one.config).generation.model_dump_json() for one in jobs}),
        *generator_files(job, _generators(jobs)),
        rows_digest(corpus.validation, corpus.judges, corpus.unlabeled, corpus.source),
    )
    return teacher_digest(job, corpus), pool


def _generators(jobs: Sequence[Job]) -> list[str]:
    """In the order given, on which the pool's random draws depend."""
    return list(dict.fromkeys(name for job in jobs for name in job.config.generation.generators))


def _record(
    jobs: Sequence[Job], corpus: Corpus, folder: Path, name: str, trained: Path | None
) -> None:
    with resumable(folder, name):
        if (folder / MANIFEST).is_file():
            return
        config = jobs[0].config.changed({"generation": {"generators": _generators(jobs)}})
        trained = folder / TEACHER if (folder / TEACHER).is_dir() else trained
        tuned = {"model": str(trained), "retrain": False, "label_map": {}}
        job = replace(jobs[0], config=config.changed({"teacher": tuned} if trained else {}))
        materials = Materials.live(job, corpus, stopwatch := Stopwatch())
        # Generating first finds a broken generator before the teacher trains.
        making = _generate([one.config for one in jobs], materials)
        Assembly(job, materials)
        materials.train_teacher(job)
        _save_teacher(materials, folder)
        texts = texts_of(corpus, [c for supply in materials.supplies.values() for c in supply.made])
        with bar("Labelling the pool", len(texts)) as advance:
            for start in range(0, len(texts), _TEXTS_A_CALL):
                advance(len(materials.teacher.label(texts[start : start + _TEXTS_A_CALL]).logits))
        labelling = stopwatch.seconds["labelling"] / sum(map(len, texts))
        seconds = {"a_character": labelling, "a_candidate": making}
        with atomic(folder) as partial:
            partial.mkdir()
            write_recording(partial, materials, config, {"seconds": seconds})


def _generate(configs: Sequence[Config], materials: Materials) -> dict[str, float]:
    """Fill each pool, and return the seconds that a candidate took from each generator."""
    with bar("Generating the pool"):
        for config in configs:
            sized = sized_for(materials.corpus, config)
            pool = Pool(materials.corpus, materials.supplies, sized, Stopwatch())
            list(takewhile(bool, map(pool.chunk, count())))
    rates = {}
    for name in {kind.generator for kind in materials.supplies}:
        supplies = [s for kind, s in materials.supplies.items() if kind.generator == name]
        rates[name] = sum(s.seconds for s in supplies) / max(1, sum(len(s.made) for s in supplies))
    return rates


def _save_teacher(materials: Materials, folder: Path) -> None:
    """Whole or not at all, as its presence says that it need not be trained again."""
    if not (folder / TEACHER).is_dir():
        with atomic(folder / TEACHER) as partial:
            save_network(materials.teacher.network, materials.task, partial)
