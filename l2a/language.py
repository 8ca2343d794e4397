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
# Once other texts have shown a language clearly, this much is enough for it.
_KNOWN_MARGIN = 4
# From the first share of foreign texts there is a notice, and from the second other models.
_SOME, _MANY = 0.02, 0.2
# Medical and legal English passes for Latin.
_SAME_AS = {"wuu": "zh", "yue": "zh", "pcm": "en", "zxx": "en", "la": "en"}
# An English vocabulary has the first as single tokens, and needs many for the second.
_ENGLISH_WORDS = "although thought enough between another whether themselves anything already would"
_FOREIGN_WORDS = "porque también werden nicht toujours questo который только"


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
    if corpus.test and not job.config.language and (found := detect(corpus.test))[1] >= _MANY:
        corpus.notices.append(
            f"The test rows are in {found[0]!r} and the others in English. For models that know"
            " both, pass --preset multilingual."
        )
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
            f"{share:.0%} of the texts seem to be in another language than English, such as"
            f" {language!r}. For models that know it, pass --preset multilingual."
        )
        return job, [notice] if noted else []
    general = preset_settings("multilingual")
    settled = job.chosen | {name for name, model in models.items() if model == general.get(name)}
    defaults = preset_settings(
        preset, settled | ({"student.layers"} if config.student.layers else set())
    )
    fitted = make_job(None, config.model_dump(), settings=defaults | {"language": language}).config
    for setting, model in models.items():
        if setting in job.chosen and _english_only(model):
            raise L2AError(
                f"The texts are not English but {language!r}, and {setting} is {model}, which knows"
                f" only English. Leave that model out and pass --preset {preset}, or choose one"
                " that knows the language. To keep it anyway, pass --set language=en."
            )
    changed = used(fitted) != models
    notice = (
        f"The texts are in {language!r}, so the models are those of --preset {preset}. For the"
        " English ones, pass --set language=en."
    )
    return replace(job, config=fitted), [notice] if changed else []


def detect(rows: Sequence[Row]) -> tuple[str, float]:
    """The commonest language besides English, and the share of the rows that is not English."""
    texts = [row.text[:_CHARACTERS] for row in at_most(rows, _SAMPLE, generator_for(0, "language"))]
    if clear := [text for text in texts if _language_of(text) != "en"]:
        language = _language_of(" ".join(clear))
        margins = (scores[language] - scores["en"] for scores in map(_scores, texts))
        likely = sum(margin > _KNOWN_MARGIN for margin in margins) if len(clear) > 1 else 0
        share = max(len(clear), likely) / len(texts)
    else:
        language, share = "en", 0
    # Texts of a word or two show their language only together.
    if share < _MANY and (rest := _language_of(" ".join(Counter(texts) - Counter(clear)))) != "en":
        return rest, 1.0
    return language, share


def _scores(text: str) -> dict[str, float]:
    return dict(_identifier().rank(text))


def _language_of(text: str) -> str:
    scores = _scores(text)
    best = max(scores, key=scores.__getitem__)
    return _SAME_AS.get(best, best) if scores[best] - scores["en"] > _MARGIN else "en"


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
    foreign = tokenizer.encode(f" {_FOREIGN_WORDS}", add_special_tokens=False)
    return whole and len(foreign) > 1.5 * len(_FOREIGN_WORDS.split())
