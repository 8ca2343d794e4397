"""Keeping text in other languages away from models that know only English."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from l2a.config import Config
from l2a.data.languages import MANY, detect
from l2a.data.records import Row
from l2a.errors import L2AError
from l2a.generators.catalogue import models_of
from l2a.options import Job, make_job, preset_settings
from l2a.settings.methods import RELATIVES

# From this share of foreign texts there is a notice, and from `MANY` other models.
_SOME = 0.02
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
    if share < MANY:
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
