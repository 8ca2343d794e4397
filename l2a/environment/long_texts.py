"""Fewer texts in a step and in the pool where they are long, since time follows the tokens."""

from statistics import mean

from l2a.config import Config
from l2a.data.corpus import Corpus
from l2a.data.sampling import at_most
from l2a.models.loading import load_tokenizer
from l2a.randomness import generator_for

_SAMPLE = 512
# The pairwise loss needs two rows of each of two classes.
_LEAST = 4
_COUNTS = {
    "teacher": ["batch_size"],
    "baseline": ["batch_size"],
    "student": ["batch_size", "samples"],
    "generation": ["pool_size"],
}


def sized_for(corpus: Corpus, config: Config) -> Config:
    """The settings with which the corpus costs no more than texts of `data.long_text` tokens."""
    if config.data.long_text is None:
        return config
    texts = [row.text for row in at_most(corpus.labelled, _SAMPLE, generator_for(0, "lengths"))]
    cut = {"truncation": not corpus.columns.form.by_word, "max_length": config.data.max_length}
    tokens = load_tokenizer(config.student.model)(texts, verbose=False, **cut)["input_ids"]
    share, content = config.data.long_text / mean(map(len, tokens)), config.model_dump()

    def fewer(count: int) -> int:
        return min(count, max(_LEAST, round(share * count)))

    counts = {
        section: {name: fewer(content[section][name]) for name in names}
        for section, names in _COUNTS.items()
    }
    return config.changed(counts | {"data": {"long_text": None}})
