"""The settings of the training methods, which the teacher, the baseline and the student share."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from l2a.settings.section import Section, Share

MethodName = Literal[
    "uda",
    "pi-model",
    "temporal-ensembling",
    "mean-teacher",
    "vat",
    "mixmatch",
    "remixmatch",
    "fixmatch",
    "mixtext",
    "tmix",
    "word-mixup",
    "sentence-mixup",
    "smoothing",
    "calibration",
    "fgm",
    "self-training",
    "entropy",
    "focal",
]
Schedule = Literal["none", "linear", "exp", "log"]
Mixing = Literal["none", "words", "layers", "sentences"]
SECTIONS = (
    "consistency",
    "mixup",
    "smoothing",
    "calibration",
    "fgm",
    "self_training",
    "entropy",
    "focal",
)

_PLAIN: dict[str, Any] = {
    "weight": 1.0,
    "target": "clean",
    "perturbation": "generator",
    "views": 0,
    "temperature": 1.0,
    "threshold": 0.0,
    "hard": False,
    "align": False,
    "mixing": "none",
    "distance": "kl",
    "tsa": "none",
    "ramp": 0.3,
    "decay": 0.95,
}
# Squared differences between probabilities are small.
_SQUARED = {"distance": "squared", "weight": 10.0}
_NOISY = _SQUARED | {"perturbation": "dropout"}
_GUESSING = {"views": 2, "temperature": 0.5}
#: How each consistency method differs from the plain one.
RELATIVES: dict[str, dict[str, Any]] = {
    "uda": {"temperature": 0.4, "threshold": 0.6, "tsa": "linear", "ramp": 0.0},
    "pi-model": _NOISY | {"target": "noisy"},
    "temporal-ensembling": _NOISY | {"target": "predictions", "decay": 0.6},
    "mean-teacher": _NOISY | {"target": "weights"},
    "vat": {"perturbation": "adversarial"},
    "mixmatch": _GUESSING | _SQUARED | {"mixing": "words"},
    "remixmatch": _GUESSING | {"mixing": "words", "views": 1, "align": True},
    "fixmatch": {"views": 1, "hard": True, "threshold": 0.95, "ramp": 0.0},
    "mixtext": _GUESSING | {"mixing": "layers", "target": "both"},
}


class ConsistencySettings(Section):
    """What is empty here comes from the method's name."""

    ratio: float = Field(default=1.0, gt=0, le=16)
    """Unlabelled texts in a step, for each text of its batch."""
    target: Literal["clean", "both", "noisy", "predictions", "weights"] | None = None
    """Who [guesses](methods.md#consistency). Empty, here and below, follows the method."""
    perturbation: Literal["dropout", "generator", "adversarial"] | None = None
    """What changes the pass that must agree with the guess."""
    views: Annotated[int, Field(ge=0, le=8)] | None = None
    """The weak variants whose guesses are averaged. With 0, the text itself is read."""
    temperature: PositiveFloat | None = None
    """Under 1, it sharpens the guess."""
    threshold: Share | None = None
    """A guess counts only if its highest probability, before sharpening, is above this."""
    hard: bool | None = None
    """Keep only the guess's likeliest label."""
    align: bool | None = None
    """Scale guesses so that, over time, they follow the classes' shares among the labels."""
    mixing: Mixing | None = None
    """Where the labelled and unlabelled texts are mixed, as in `mixup`."""
    distance: Literal["kl", "squared"] | None = None
    """Between the guess and the perturbed prediction."""
    tsa: Schedule | None = None
    """The schedule on which labelled rows that are already learnt may count again."""
    weight: NonNegativeFloat | None = None
    """The weight of the consistency loss."""
    ramp: Share | None = None
    """The share of the steps over which the weight rises from 0."""
    decay: Annotated[float, Field(ge=0, lt=1)] | None = None
    """What a running mean of predictions or weights keeps at each update."""
    generator: str = "tfidf"
    """The generator of the strong variants."""
    weak_generator: str = "delete"
    """The generator of the weak variants."""
    epsilon: PositiveFloat = 0.5
    """The length of an adversarial shift of a text, in mean lengths of a word's embedding."""

    def of(self, method: str) -> Self:
        """These settings, with the empty ones as the method has them."""
        given = self.model_dump(exclude_none=True)
        return self.model_copy(update=_PLAIN | RELATIVES[method] | given)


class MixupSettings(Section):
    weight: NonNegativeFloat = 0.3
    """The weight of the loss on mixed texts."""
    alpha: PositiveFloat = 0.75
    """Both parameters of the Beta distribution from which each step draws its share."""
    depths: list[Share] = Field(default=[7 / 12, 9 / 12, 1], min_length=1)
    """Where `tmix` and `mixtext` may mix, as shares of the model's layers."""


class SmoothingSettings(Section):
    weight: NonNegativeFloat = 0.3
    """The weight of the loss on smoothed texts."""
    own_share: Share = 0.1
    """The share of a token's own embedding. The rest follows `mlm.model`."""


class CalibrationSettings(Section):
    neighbours: PositiveInt = 2
    """The nearest classes of `--source` that lend a row their means and covariances."""
    alpha: NonNegativeFloat = 0.2
    """The variance that is added in every direction, as a share of those classes' mean variance."""
    samples: PositiveInt = 100
    """Embeddings drawn for each class."""


class FGMSettings(Section):
    epsilon: PositiveFloat = 0.15
    """The length of a text's shift, in mean lengths of a word's embedding."""


class SelfTrainingSettings(Section):
    weight: NonNegativeFloat = 1.0
    """The weight of the loss on rows that the model has labelled."""
    threshold: Share = 0.7
    """The lowest probability at which the model's own label is taken."""
    rounds: PositiveInt = 2
    """How often the texts are labelled, at even intervals."""
    most_rows: PositiveInt = 1000
    """The most unlabelled texts that a round reads."""


class EntropySettings(Section):
    weight: NonNegativeFloat = 0.1
    """The weight of the predictions' entropy on unlabelled texts."""


class FocalSettings(Section):
    gamma: float = Field(default=2.0, ge=0, le=10)
    """A row's label loss is scaled by its chance of being wrong, to this power."""
