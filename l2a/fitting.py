"""Reading a job's inputs, and fitting the settings that the user left alone to them."""

from dataclasses import replace
from typing import Any

from l2a.config import Config
from l2a.data.columns import Columns
from l2a.data.corpus import Corpus
from l2a.data.languages import MANY, detect
from l2a.language import fit_language
from l2a.options import Job, all_settings, default_settings, make_job, preset_settings
from l2a.tasks.defaults import task_settings
from l2a.tasks.inputs import read_corpus

# Attention's memory grows with the square of this.
_WIDEST_WINDOW = 1024


def read_fitted(job: Job) -> tuple[Job, Corpus]:
    """The inputs, and the job with settings for their task and language. Test rows have no say."""
    corpus = read_corpus(job.inputs, job.config)
    asked = "lm" in job.config.generation.generators or "lm.model" in job.chosen

    def affordable(job: Job) -> Job:
        """The language model for other languages is too slow to be a task's default."""
        slow = not asked and job.config.lm.model != Config().lm.model
        return without_generators(job, {"lm"}) if slow else job

    job = affordable(fit_task(job, corpus.columns))
    job, notices = fit_language(job, corpus.labelled, corpus.unlabeled, corpus.source)
    corpus.notices += notices
    job = affordable(fit_multilingual_teacher(job, corpus.columns))
    if job.config.student.inherit_labels:
        job = without_generators(job, {"recombine"})
    job = fit_window(job, corpus)
    if corpus.test and not job.config.language and (found := detect(corpus.test))[1] >= MANY:
        corpus.notices.append(
            f"The test rows are in {found[0]!r} and the others in English. For models that know"
            " both, pass --preset multilingual."
        )
    return job, corpus


def fit_task(job: Job, columns: Columns, use: str = "train") -> Job:
    """The job with the task's own defaults, for `train` or for a `gentle` augmentation.

    What a preset changed stays, and its sizes and rates stay the same multiple of the default.
    """
    task, defaults = columns.form.task, default_settings()
    now = {name: value for name, value, _ in all_settings(job.config)}
    changes: dict[str, Any] = {"task": task}
    if columns.form.column_names and not columns.ticked:
        # Once the task is named, as in a run's config.yaml, another column could go first.
        changes["data.label_column"] = columns.label
    for name, value in task_settings(*_entries(columns), use=use).items():
        # These two suit the task's own teacher. One of the user's also reads a pair together.
        decides = "teacher.model" if name in ("teacher.retrain", "teacher.pairs") else name
        if name in job.chosen or (name == "teacher.retrain" and decides in job.chosen):
            continue
        if name.endswith((".steps", ".pool_size")):
            changes[name] = max(1, round(value * now[name] / defaults[name]))
        elif name.endswith(".learning_rate"):
            changes[name] = value * (now[name] / defaults[name])
        elif (
            now[decides] == defaults[decides]
            or decides in job.chosen
            or (use == "gentle" and ".model" not in name)
            or (name == "generation.generators" and set(now[name]) > set(defaults[name]))
        ):
            changes[name] = value
    return _changed(job, changes)


def fit_multilingual_teacher(job: Job, columns: Columns) -> Job:
    """The teacher for other languages embeds whole sentences, which some tasks cannot use."""
    general = preset_settings("multilingual", job.chosen).get("teacher.model")
    own = task_settings(*_entries(columns), use="multilingual")
    if job.config.teacher.model != general:
        return job
    return _changed(job, {name: value for name, value in own.items() if name not in job.chosen})


def fit_window(job: Job, corpus: Corpus) -> Job:
    """Widen the window to the longest text. A tagger needs none wider, as it reads several."""
    default = job.config.data.max_length
    long = [text for text in corpus.own_texts if len(text.encode()) > default]
    if not long or "data.max_length" in job.chosen or corpus.columns.form.by_word:
        return job
    from l2a.models.loading import load_tokenizer

    tokenizer = load_tokenizer(job.config.student.model)
    most = min(_WIDEST_WINDOW, tokenizer.model_max_length)
    tokens = tokenizer(long, truncation=True, max_length=most)["input_ids"]
    return _changed(job, {"data.max_length": max(default, *map(len, tokens))})


def without_generators(job: Job, names: set[str]) -> Job:
    """Leave these out of a task's default generators."""
    if "generation.generators" in job.chosen:
        return job
    kept = [name for name in job.config.generation.generators if name not in names]
    return replace(job, config=job.config.changed({"generation": {"generators": kept}}))


def _entries(columns: Columns) -> list[str]:
    task = columns.form.task
    return [task, *(["pairs", f"{task} of pairs"] if columns.pair else [])]


def _changed(job: Job, settings: dict[str, Any]) -> Job:
    return replace(job, config=make_job(None, job.config.model_dump(), settings=settings).config)
