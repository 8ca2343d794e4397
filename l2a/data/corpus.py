"""The rows of a run, kept apart by the part that they play."""

from dataclasses import dataclass, field, replace

import numpy as np

from l2a.config import Config
from l2a.data.columns import Columns
from l2a.data.records import Row
from l2a.data.sampling import at_most
from l2a.data.splits import set_aside, text_keys, without
from l2a.errors import L2AError

# Larger parts would cost time and training rows, and barely sharpen what they measure.
_MOST_HELD_OUT = 1000
_MOST_VALIDATION = 256
_SAMPLE = 4000


@dataclass
class Corpus:
    """Rows by the part they play. Only `test` may share a text with `held_out` or `validation`."""

    columns: Columns
    train: list[Row]
    validation: list[Row] = field(default_factory=list)
    held_out: list[Row] = field(default_factory=list)
    #: Rows that serve the reward in place of `validation`, and that no model ever learns.
    judges: list[Row] = field(default_factory=list)
    test: list[Row] = field(default_factory=list)
    unlabeled: list[Row] = field(default_factory=list)
    source: list[Row] = field(default_factory=list)
    test_overlap: dict[str, int] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)

    @property
    def labelled(self) -> list[Row]:
        """The rows that the teacher and the baseline learn from."""
        return self.train + self.validation

    @property
    def own_texts(self) -> list[str]:
        """A sample of the texts of the target domain that a model may learn from."""
        rows = at_most(self.labelled + self.unlabeled, _SAMPLE, np.random.default_rng(0))
        return [row.text for row in rows]


def split_corpus(corpus: Corpus, config: Config, *, estimate: bool, validate: bool) -> Corpus:
    """Set aside, as asked, the rows that estimate the score and those that serve the reward."""
    rng = np.random.default_rng(config.seed)
    validation, held_out = corpus.validation, list[Row]()
    train = without(corpus.train, text_keys(validation))
    if estimate and config.data.held_out_share:
        train, held_out = set_aside(train, config.data.held_out_share, _MOST_HELD_OUT, rng)
    if validate and not validation:
        train, validation = set_aside(train, config.data.validation_share, _MOST_VALIDATION, rng)
    if not train:
        raise L2AError(
            "Every training text is also in the validation data. Leave --validation out."
        )
    if validate and not validation:
        raise L2AError(
            "There are too few distinct texts to spare one for validation. Label more rows, or"
            " check that the label column holds classes."
        )
    labelled = text_keys(train + validation + held_out + corpus.judges)
    return replace(
        corpus,
        train=train,
        validation=validation,
        held_out=held_out,
        unlabeled=without(corpus.unlabeled, labelled),
        source=without(corpus.source, labelled),
    )
