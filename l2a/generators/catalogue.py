"""The built-in generators: where each lives, what it makes and which settings it reads."""

from collections.abc import Iterable, Sequence
from importlib.metadata import entry_points
from typing import Any, NamedTuple

from l2a.config import Config
from l2a.errors import L2AError, listing
from l2a.options import all_settings


class Entry(NamedTuple):
    #: `module:Name`, within this package.
    home: str
    #: The sections or single settings that it reads.
    sections: tuple[str, ...]
    summary: str


_EDA = ("eda", "synonym")
_MELM = ("mlm.model", "melm", "student.model")
ENTRIES = {
    "mlm": Entry(
        "mlm:MaskedLMGenerator", ("mlm",), "Replaces words by a masked language model's guesses."
    ),
    "cbert": Entry(
        "cbert:ConditionalGenerator", ("mlm", "cbert"), "The same, tuned to follow the label."
    ),
    "crossover": Entry(
        "crossover:CrossoverGenerator", (), "Joins a start and an end of two rows with one label."
    ),
    "eda": Entry("eda:EDA", _EDA, "One of the next four operations for each variant."),
    "synonym": Entry("eda:Replacement", _EDA, "Replaces words by synonyms."),
    "insert": Entry("eda:Insertion", _EDA, "Inserts synonyms of the text's words."),
    "swap": Entry("eda:Swap", ("eda",), "Swaps words."),
    "delete": Entry("eda:Deletion", ("eda",), "Deletes words."),
    "swap-sentences": Entry("eda:SentenceSwap", ("eda",), "Swaps sentences."),
    "delete-sentences": Entry("eda:SentenceDeletion", ("eda",), "Deletes sentences."),
    "aeda": Entry("aeda:AEDA", ("aeda",), "Inserts punctuation marks."),
    "homophone": Entry(
        "homophone:Homophones",
        ("homophone",),
        "Replaces Chinese characters by ones that sound alike.",
    ),
    "tfidf": Entry(
        "tfidf:Tfidf", ("tfidf",), "Replaces the least telling words by others like them."
    ),
    "backtranslation": Entry(
        "backtranslation:BackTranslation",
        ("backtranslation",),
        "Translates each sentence there and back.",
    ),
    "lm": Entry(
        "lm:LanguageModelGenerator",
        ("lm",),
        "Prompts a language model with a label and a few rows.",
    ),
    "lm-tuned": Entry(
        "tuned_lm:TunedLanguageModel",
        ("lm", "retrieval.model"),
        "Tunes a language model on the rows, and filters what it writes.",
    ),
    "retrieval": Entry(
        "retrieval:RetrievalGenerator", ("retrieval",), "Finds the nearest unlabelled texts."
    ),
    "recombine": Entry(
        "pairs:Recombination", (), "For pairs: reverses one, or joins a side to that of another."
    ),
    "token-replace": Entry(
        "entities.rules:TokenReplacement",
        ("entity_edits",),
        "For entities, as are all below: replaces tokens by others with their tag.",
    ),
    "mention-replace": Entry(
        "entities.rules:MentionReplacement",
        ("entity_edits",),
        "Replaces entities by others of their type.",
    ),
    "entity-synonym": Entry(
        "entities.rules:SynonymReplacement",
        ("entity_edits", "synonym"),
        "Replaces words in and around entities by synonyms.",
    ),
    "segment-shuffle": Entry(
        "entities.rules:SegmentShuffle",
        ("entity_edits",),
        "Shuffles the words within an entity, or between two.",
    ),
    "mlm-entity": Entry(
        "entities.masked:EntityMasking",
        ("mlm", "mlm_entity"),
        "Replaces the words of entities by a masked language model's guesses.",
    ),
    "melm": Entry("entities.melm:MELM", _MELM, "The same, tuned to follow the tags."),
    "code-mix": Entry(
        "entities.code_mix:CodeMix",
        (*_MELM, "code_mix"),
        "Replaces entities by similar ones of another language, and then runs melm.",
    ),
    "daga": Entry(
        "entities.daga:DAGA", ("lm",), "Tunes a language model to write tagged sentences."
    ),
}
SECTIONS = {name for entry in ENTRIES.values() for name in entry.sections if "." not in name}


def describe(names: Sequence[str] = ()) -> dict[str, dict[str, Any]]:
    """The `summary` and `settings` of these generators, or of all. No plug-in is imported."""
    installed = {
        point.name: Entry(point.value, (), f"Installed as {point.value}.")
        for point in entry_points(group="l2a.generators")
        if point.name not in ENTRIES
    }
    entries, settings = ENTRIES | installed, list(all_settings(Config()))
    if unknown := [name for name in names if name not in entries]:
        raise L2AError(f"Unknown generator {listing(unknown)}. Choose from {listing(entries, 40)}.")
    return {
        name: {
            "summary": entries[name].summary,
            "settings": {
                setting: {"default": value, "meaning": field.description}
                for setting, value, field in settings
                if {setting, setting.partition(".")[0]} & {*entries[name].sections}
            },
        }
        for name in names or entries
    }


def references(config: Config) -> dict[str, str]:
    """Each built-in name with the `module:Name` that it stands for under these settings."""
    homes = {name: entry.home for name, entry in ENTRIES.items()}
    if config.lm.endpoint:
        homes["lm"] = "endpoint:EndpointGenerator"
    return {name: f"l2a.generators.{home}" for name, home in homes.items()}


def models_of(names: Iterable[str], config: Config) -> dict[str, str]:
    """The models that these generators may load, by the name of their setting."""
    local = [
        name for name in names if name in ENTRIES and not (name == "lm" and config.lm.endpoint)
    ]
    sections = {section.partition(".")[0] for name in local for section in ENTRIES[name].sections}
    if config.synonym.dictionary:
        sections.discard("synonym")
    models = {f"{name}.model": getattr(getattr(config, name), "model", "") for name in sections}
    return {setting: model for setting, model in sorted(models.items()) if model}
