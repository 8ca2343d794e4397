"""Every setting of a run. Presets, files, flags and `--set` all pass through `Config`."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from l2a.settings import generators, methods
from l2a.settings.methods import MethodName
from l2a.settings.section import Section, Share

Pooling = Literal["mean", "first"]
Sampling = Literal["auto", "over", "under", "natural"]
Algorithm = Literal["ppo", "a2c", "dqn", "reinforce"]


class DataSettings(Section):
    train: str | None = None
    """The labelled file. Like the next four, it is recorded so that a run can be repeated."""
    validation: str | None = None
    """Labelled rows that serve the reward. Without them, some training rows do."""
    test: str | None = None
    """Labelled rows for the final score, and for nothing else."""
    unlabeled: str | None = None
    """Texts from the same domain."""
    source: str | None = None
    """Rows from another domain, with or without labels."""
    text_columns: list[str] = []
    """The columns to join into the text. Empty looks for a usual name."""
    pair_column: str | None = None
    """The column of a pair's second text. Empty looks for the usual names of a pair."""
    label_column: str | None = None
    """The column of labels. Empty looks for a usual name."""
    validation_share: float = Field(default=0.2, gt=0, le=0.5)
    """The share of training rows that serves the reward, up to 256 rows."""
    held_out_share: float = Field(default=0.2, ge=0, le=0.5)
    """With no test data, the share set aside to estimate the scores, up to 1,000 rows."""
    max_length: int = Field(default=256, ge=8)
    """Tokens of a text read in training. Unless you set it, it grows to fit the texts."""
    long_text: PositiveInt | None = 48
    """Past this mean of tokens, batches and the pool shrink in proportion. Empty keeps them."""
    most_unlabeled: PositiveInt | None = 200_000
    """The most rows read from the unlabelled file, and from the source file. Empty reads all."""

    @property
    def named_columns(self) -> list[str | None]:
        return [*self.text_columns, self.pair_column, self.label_column]


class Recipe(Section):
    """How one model is trained."""

    steps: PositiveInt = 100
    """Optimiser steps."""
    batch_size: int = Field(default=32, ge=2)
    """Labelled rows in a step."""
    learning_rate: PositiveFloat = 1.2e-4
    """The peak rate for a model of width 384. Wider models get less, in proportion."""
    head_learning_rate: PositiveFloat = 1e-3
    """The peak rate of the last layer."""
    refit_share: Share = 1.0
    """The final head blends the trained one with this share of one fitted to all the labels."""
    label_names: bool = True
    """Learn each label's name as one more row with that label, if the names are telling."""
    pairs: Literal["together", "apart"] = "apart"
    """Whether a [pair](tasks.md#pairs) is read as one sequence, or as two that are compared."""
    dropout: bool = True
    """Whether dropout is on in training."""
    methods: list[MethodName] = []
    """[Training methods](methods.md) to add, such as `[uda, fgm]`."""
    sampling: Sampling = "auto"
    """How a batch draws from [skewed classes](methods.md#skewed-classes)."""
    class_weights: Share = 1.0
    """How far rare classes are made up for, in the head and in a `natural` batch's loss."""


class LabelRecipe(Recipe):
    """How a model is trained on labels alone."""

    tolerated_loss: NonNegativeFloat = 0.005
    """Training is undone for as long as the pairwise loss stays under this. 0 undoes nothing."""
    rank: PositiveInt | None = None
    """Train only changes of this rank to the dense layers, which is faster. Empty trains all."""
    frozen_share: float = Field(default=0.25, ge=0, le=0.9)
    """With a rank, the share of the lowest layers that stays as it was."""
    pairwise: NonNegativeFloat = 1.0
    """Weight of the pairwise loss, beside 0.3 for the task's own."""


class TeacherSettings(LabelRecipe):
    steps: PositiveInt = 60
    """Optimiser steps."""
    tolerated_loss: NonNegativeFloat = 0.02
    """Training is undone for as long as the pairwise loss stays under this. 0 undoes nothing."""
    rank: PositiveInt | None = 16
    """Train only changes of this rank to the dense layers, which is faster. Empty trains all."""
    model: str = "sentence-transformers/all-mpnet-base-v2"
    """An encoder to train, or a tuned classifier to use as it is."""
    retrain: bool = False
    """Discard a tuned classifier's head and train its encoder on the labels."""
    crf: bool = False
    """For entities, train the teacher with a CRF, whose marginals the student learns."""
    label_map: dict[str, str] = {}
    """Your label to the tuned classifier's, where their names differ."""


class StudentSettings(Recipe):
    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    """The encoder to distil into."""
    layers: PositiveInt | None = None
    """Keep only this many of its first layers."""
    embedding_width: int | None = Field(default=None, ge=8)
    """Factor a BERT's word embeddings to this width, keeping most of what your texts use."""
    pooling: Pooling = "mean"
    """`mean` is more accurate, and adds a layer to the saved model. `first` adds none."""
    steps: PositiveInt = 300
    """Optimiser steps: the budget of an episode, the same for every selector."""
    batch_size: int = Field(default=12, ge=2)
    """Labelled rows in a step."""
    samples: PositiveInt = 24
    """Kept candidates in a step."""
    learning_rate: PositiveFloat = 1e-4
    """The peak rate for a model of width 384. Wider models get less, in proportion."""
    dropout: bool = False
    """Whether dropout is on in training. The attention loss turns it off."""
    train_words: bool = False
    """Also train the word embeddings."""
    refit_share: Share = 0.5
    """The final head blends the distilled one with this share of one fitted to all the labels."""
    label_names: bool = False
    """Fit the head to each label's name too, if the names are telling."""
    inherit_labels: bool = False
    """The `labels` and `pairwise` losses use a candidate's parent's label, not the teacher's."""


class LossSettings(Section):
    labels: NonNegativeFloat = 0.3
    """Weight of the loss on labelled rows."""
    logits: NonNegativeFloat = 1.0
    """Weight of the divergence from the teacher's softened logits."""
    pairwise: NonNegativeFloat = 1.0
    """Weight of the loss that makes two embeddings as alike as their labels are."""
    embedding: NonNegativeFloat = 10.0
    """Weight of the distance from the teacher's pooled embedding, after a projection."""
    hidden: NonNegativeFloat = 0.0
    """Weight of the distance from the teacher's token states. Runs the teacher at every step."""
    attention: NonNegativeFloat = 0.0
    """Weight of the distance from the teacher's attention maps. Runs the teacher at every step."""
    temperature: PositiveFloat = 2.0
    """How much the logits are softened."""
    teacher_layers: list[PositiveInt] | None = None
    """The teacher layer, from 1, that each student layer follows. Empty spaces them evenly."""

    @model_validator(mode="after")
    def _learns_from_candidates(self) -> Self:
        if not (self.logits or self.pairwise or self.embedding or self.hidden or self.attention):
            raise ValueError("at least one loss besides `labels` needs a weight above 0")
        return self


class GenerationSettings(Section):
    generators: list[str] = Field(default=["mlm", "crossover"], min_length=1)
    """Built-in names, `module:Name` or `file.py:Name`."""
    pool_size: PositiveInt = 4000
    """The most distinct candidates. After that, they are offered again."""
    per_row: PositiveInt = 8
    """Variants asked of a row each time it comes round."""
    per_parent: PositiveInt = 100
    """The most variants of one row from one generator, in each band of its edit rates."""
    parents: list[Literal["train", "unlabeled", "source"]] = ["train", "unlabeled", "source"]
    """The rows that the generators vary."""
    real: list[Literal["unlabeled", "source"]] = ["unlabeled", "source"]
    """The rows that are offered as they are."""
    weights: dict[str, PositiveFloat] = {}
    """The starting weight of a generator, of `real`, or of a group of parents. By default 1."""
    uniform_share: Share = 0.25
    """The part of the mix that keeps to those weights. The rest follows the reward."""
    protect: list[str] = []
    """Words and phrases that no edit touches, in any letter case."""
    protect_patterns: list[str] = []
    """Regular expressions whose matches no edit touches."""
    protect_negations: bool = True
    """Where variants inherit their label, no edit removes or adds a negation."""
    even_classes: bool = True
    """Classes take turns as parents, so that a rare class's rows get more variants each."""
    label_noise: Share = 0.0
    """For experiments: the share of candidates that inherit a wrong label."""


class SelectionSettings(Section):
    selector: str = "ppo"
    """A [built-in name](selectors.md), a policy's folder, `module:Name` or `file.py:Name`."""
    pretrained: bool = True
    """Whether `ppo` and `reinforce` start from the shipped policy, or from nothing."""
    reward: str = "sample"
    """`sample`, `metric`, `shuffled`, `module:Name` or `file.py:Name`."""
    real_bonus: NonNegativeFloat = 0.3
    """What the `sample` reward adds to the rank of a real text of the target domain."""
    metric: str | None = None
    """What the `metric` reward measures, if not the main metric: `loss`, a name or `module:f`."""
    features: list[str] = []
    """Your own observation features, as `module:function` or `file.py:function`."""
    offered: int = Field(default=96, ge=2)
    """Candidates decided in a round, and so the slots of the VecEnv."""
    rewarded_share: float | None = Field(default=None, ge=0, le=0.9)
    """The share of steps, at the start, with rewards. Empty lets the selector say. 0 freezes it."""
    random_keep_rate: float = Field(default=0.5, gt=0, le=1)
    """The share that the `random` selector keeps."""
    rule_keep_rate: float = Field(default=0.25, gt=0, le=1)
    """The share that a rule which ranks the candidates keeps."""
    gate_share: float | None = Field(default=None, gt=0, le=1)
    """The share of the pool that passes [the gate](selectors.md#the-gate). Empty is 0.4 or 1."""
    gate_chance: Share = 0.1
    """The part of that share which is drawn at random, so that the gate can be proved wrong."""


class PPOSettings(Section):
    learning_rate: PositiveFloat = 3e-3
    """The policy's learning rate."""
    epochs: PositiveInt = 4
    """Passes over each round's decisions."""
    entropy: NonNegativeFloat = 0.05
    """The weight of the entropy bonus."""
    hidden: list[PositiveInt] = [32]
    """The widths of a new policy's hidden layers."""
    discount: Share = 0.9
    """How much `reinforce` credits a round with the next round's reward."""


class CleanSettings(Section):
    odds: float = Field(default=2.0, ge=1)
    """`l2a clean` lists a row if another label is this many times as likely as its own."""


class Config(Section):
    """The resolved settings of a run. `Config()` is the `default` preset."""

    seed: int = Field(default=0, ge=0)
    """One seed gives one student on one CPU machine."""
    task: str | None = None
    """`classification`, `multi-label`, `regression` or `entities`. Empty [infers it](tasks.md)."""
    language: str | None = Field(default=None, pattern="^[a-z]{2,3}$")
    """The texts' language as an ISO 639 code. Empty [detects it](languages.md)."""
    device: str = "auto"
    """`cpu`, `cuda`, `cuda:N` or `mps`. `auto` prefers CUDA, then MPS."""
    precision: Literal["auto", "float32"] = "auto"
    """`auto` trains in mixed bfloat16 on devices with native support for it."""
    data: DataSettings = DataSettings()
    teacher: TeacherSettings = TeacherSettings()
    baseline: LabelRecipe = LabelRecipe()
    student: StudentSettings = StudentSettings()
    losses: LossSettings = LossSettings()
    generation: GenerationSettings = GenerationSettings()
    mlm: generators.MaskedLMSettings = generators.MaskedLMSettings()
    cbert: generators.ConditionalSettings = generators.ConditionalSettings()
    eda: generators.EDASettings = generators.EDASettings()
    aeda: generators.AEDASettings = generators.AEDASettings()
    synonym: generators.SynonymSettings = generators.SynonymSettings()
    homophone: generators.HomophoneSettings = generators.HomophoneSettings()
    tfidf: generators.TfidfSettings = generators.TfidfSettings()
    backtranslation: generators.BackTranslationSettings = generators.BackTranslationSettings()
    lm: generators.LanguageModelSettings = generators.LanguageModelSettings()
    retrieval: generators.RetrievalSettings = generators.RetrievalSettings()
    entity_edits: generators.EntityEditSettings = generators.EntityEditSettings()
    mlm_entity: generators.EntityMaskingSettings = generators.EntityMaskingSettings()
    melm: generators.MELMSettings = generators.MELMSettings()
    code_mix: generators.CodeMixSettings = generators.CodeMixSettings()
    consistency: methods.ConsistencySettings = methods.ConsistencySettings()
    mixup: methods.MixupSettings = methods.MixupSettings()
    smoothing: methods.SmoothingSettings = methods.SmoothingSettings()
    calibration: methods.CalibrationSettings = methods.CalibrationSettings()
    fgm: methods.FGMSettings = methods.FGMSettings()
    self_training: methods.SelfTrainingSettings = methods.SelfTrainingSettings()
    entropy: methods.EntropySettings = methods.EntropySettings()
    focal: methods.FocalSettings = methods.FocalSettings()
    selection: SelectionSettings = SelectionSettings()
    ppo: PPOSettings = PPOSettings()
    clean: CleanSettings = CleanSettings()

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A copy with some settings replaced, which are nested by section."""
        content = self.model_dump()
        for name, value in changes.items():
            content[name] = content[name] | value if isinstance(value, dict) else value
        return self.model_validate(content)
