"""Keeping text in other languages away from models that know only English."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from l2a.config import Config
from l2a.data.corpus import Corpus, read_corpus
from l2a.data.records import Row
from l2a.data.sampling import at_most
from l2a.errors import L2AError
from l2a.generators.catalogue import models_of
from l2a.options import Job, make_job, preset_settings
from l2a.randomness import generator_for
from l2a.settings.methods import RELATIVES

_SAMPLE, _CHARACTERS = 256, 400
# Short English texts score up to this much higher as some other language.
_MARGIN = 15
# From the first share of foreign texts there is a notice, and from the second other models.
_SOME, _MANY = 0.02, 0.2
_SAME_AS = {"wuu": "zh", "yue": "zh", "pcm": "en", "zxx": "en"}
# Only an English or a very large vocabulary has these as single tokens.
_ENGLISH_WORDS = "although thought enough between another whether themselves anything already would"
_MULTILINGUAL_VOCABULARY = 80_000


def generator_models(config: Config) -> dict[str, str]:
    """The models that the generators load, by the name of their setting."""
    return models_of(config.generation.generators, config)


def training_models(config: Config) -> dict[str, str]:
    """The same for a whole run."""
    methods = {*config.teacher.methods, *config.baseline.methods, *config.student.methods}
    helpers = ["mlm"] if "smoothing" in methods else []
    if methods & RELATIVES.keys():
        helpers += config.consistency.generator, config.consistency.weak_generator
    trained = {"teacher.model": config.teacher.model, "student.model": config.student.model}
    return trained | generator_models(config) | models_of(helpers, config)


def read_fitted(job: Job) -> tuple[Job, Corpus]:
    """The job's inputs, and the job with models for their language. Test rows have no say."""
    corpus = read_corpus(job.inputs, job.config)
    job, notices = fit_language(job, corpus.labelled, corpus.unlabeled, corpus.source)
    corpus.notices += notices
    return job, corpus


def fit_language(
    job: Job, *parts: Sequence[Row], used: Callable[[Config], dict[str, str]] = training_models
) -> tuple[Job, list[str]]:
    """The job with models for the language of these groups of rows, and notices about that.

    Default models are exchanged. An English one that the user chose is refused.
    """
    config = job.config
    if not (models := used(config)) or config.language == "en":
        return job, []
    found = (
        [(config.language, 1.0)] if config.language else [detect(rows) for rows in parts if rows]
    )
    language, share = max(found, key=lambda pair: pair[1], default=("en", 0))
    preset = "chinese" if language == "zh" else "multilingual"
    if share < _MANY:
        noted = share >= _SOME and any(map(_english_only, models.values()))
        notice = (
            f"{share:.0%} of the texts seem not to be English, but such as {language!r}, and the"
            " models know only English. For others, pass --preset multilingual."
        )
        return job, [notice] if noted else []
    defaults = {k: v for k, v in preset_settings(preset).items() if k not in job.chosen}
    fitted = make_job(None, config.model_dump(), settings=defaults | {"language": language}).config
    for setting, model in models.items():
        if setting in job.chosen and _english_only(model):
            raise L2AError(
                f"The texts are not English but {language!r}, and {setting} is {model}, which knows"
                f" only English. Leave that model out and pass --preset {preset}, or choose one"
                " that knows the language. To keep it anyway, pass --set language=en."
            )
    changed = used(fitted) != models
    notice = f"The texts are in {language!r}, so the models are those of --preset {preset}."
    return replace(job, config=fitted), [notice] if changed else []


def detect(rows: Sequence[Row]) -> tuple[str, float]:
    """The commonest language besides English, and the share of the rows that is not English."""
    texts = [row.text[:_CHARACTERS] for row in at_most(rows, _SAMPLE, generator_for(0, "language"))]
    foreign = [text for text in texts if _language_of(text) != "en"]
    if len(foreign) < _MANY * len(texts):
        # Texts of a word or two show their language only together.
        whole = _language_of(" ".join(texts))
        if whole != "en" and _language_of(" ".join(Counter(texts) - Counter(foreign))) != "en":
            return whole, 1.0
    return _language_of(" ".join(foreign)) if foreign else "en", len(foreign) / len(texts)


def _language_of(text: str) -> str:
    scores = dict(_identifier().rank(text))
    best = max(scores, key=scores.__getitem__)
    return _SAME_AS.get(best, str(best)) if scores[best] - scores["en"] > _MARGIN else "en"


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)


def _english_only(model: str) -> bool:
    """Judged by the vocabulary. A translation model's name follows the language by itself."""
    from l2a.models.loading import load_config, load_tokenizer

    if "{" in model or Path(model).expanduser().is_file() or load_config(model).is_encoder_decoder:
        return False
    tokenizer = load_tokenizer(model, padded=False)
    tokens = tokenizer.encode(f" {_ENGLISH_WORDS}", add_special_tokens=False)
    whole = len(tokens) == len(_ENGLISH_WORDS.split()) and tokenizer.unk_token_id not in tokens
    return whole and len(tokenizer) < _MULTILINGUAL_VOCABULARY
