"""Every setting of a run. Presets, files, flags and `--set` all pass through `Config`."""

from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

Share = Annotated[float, Field(ge=0, le=1)]
Pooling = Literal["mean", "first"]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )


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
    label_column: str | None = None
    """The column of labels. Empty looks for a usual name."""
    validation_share: float = Field(default=0.2, gt=0, le=0.5)
    """The share of training rows that serves the reward, up to 256 rows."""
    held_out_share: float = Field(default=0.2, ge=0, le=0.5)
    """With no test data, the share set aside to estimate the scores, up to 1,000 rows."""
    max_length: int = Field(default=256, ge=8)
    """Tokens of a text read in training. Prediction reads all that the model can."""


class Recipe(Section):
    """How one model is trained."""

    steps: PositiveInt = 100
    """Optimiser steps."""
    batch_size: int = Field(default=32, ge=2)
    """Labelled rows in a step."""
    learning_rate: PositiveFloat = 1.2e-4
    """The peak rate for a model of width 384. Wider models get less, in proportion."""
    dropout: bool = True
    """Whether dropout is on in training."""


class LabelRecipe(Recipe):
    """How a model is trained on labels alone."""

    tolerated_loss: NonNegativeFloat = 0.005
    """Training is undone for as long as the pairwise loss stays under this. 0 undoes nothing."""


class TeacherSettings(LabelRecipe):
    model: str = "sentence-transformers/all-mpnet-base-v2"
    """An encoder to train, or a tuned classifier to use as it is."""
    retrain: bool = False
    """Discard a tuned classifier's head and train its encoder on the labels."""
    label_map: dict[str, str] = {}
    """Your label to the tuned classifier's, where their names differ."""


class StudentSettings(Recipe):
    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    """The encoder to distil into."""
    layers: PositiveInt | None = None
    """Keep only this many of its first layers."""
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
    refit_share: Share = 0.5
    """The final head blends the distilled one with this share of one fitted to all the labels."""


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
    generators: list[str] = Field(default=["mlm"], min_length=1)
    """Built-in names, `module:Name` or `file.py:Name`."""
    pool_size: PositiveInt = 4000
    """The most distinct candidates. After that, they are offered again."""
    per_row: PositiveInt = 8
    """Variants asked of a row each time it comes round."""


class MaskedLMSettings(Section):
    model: str = "distilbert/distilbert-base-uncased"
    """The masked language model."""
    edit_rate: tuple[Share, Share] = (0.2, 0.9)
    """Each variant replaces a share of its words drawn from this range, and at least one."""
    temperature: PositiveFloat = 2.5
    """Higher values pick unlikely words more often."""
    top_k: int = Field(default=100, ge=1, le=1000)
    """The most candidate words for a position."""
    passes: PositiveInt = 4
    """Masked passes over a text. Each masks every nth word."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.edit_rate[0] > self.edit_rate[1]:
            raise ValueError("edit_rate must be [lowest, highest]")
        return self


class SelectionSettings(Section):
    selector: str = "ppo"
    """`ppo`, `all`, `random`, a saved policy's folder, `module:Name` or `file.py:Name`."""
    reward: str = "sample"
    """`sample`, `metric`, `module:Name` or `file.py:Name`."""
    metric: str = "accuracy"
    """What the `metric` reward measures: a metric of the task, `loss`, or `module:function`."""
    features: list[str] = []
    """Your own observation features, as `module:function` or `file.py:function`."""
    offered: int = Field(default=96, ge=2)
    """Candidates decided in a round, and so the slots of the VecEnv."""
    rewarded_share: float = Field(default=0.3, ge=0, le=0.9)
    """The share of steps, at the start, in which rewards are paid. 0 freezes the selector."""
    random_keep_rate: float = Field(default=0.5, gt=0, le=1)
    """The share that the `random` selector keeps."""


class PPOSettings(Section):
    learning_rate: PositiveFloat = 3e-3
    """The policy's learning rate."""
    epochs: PositiveInt = 4
    """Passes over each round's decisions."""
    entropy: NonNegativeFloat = 0.01
    """The weight of the entropy bonus."""
    hidden: list[PositiveInt] = [32]
    """The widths of a new policy's hidden layers."""


class Config(Section):
    """The resolved settings of a run. `Config()` is the `default` preset."""

    seed: int = Field(default=0, ge=0)
    """One seed gives one student on one CPU machine."""
    task: str | None = None
    """The kind of task. Empty infers it. There is one: `classification`."""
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
    mlm: MaskedLMSettings = MaskedLMSettings()
    selection: SelectionSettings = SelectionSettings()
    ppo: PPOSettings = PPOSettings()
