"""The settings of each built-in generator."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from l2a.settings.section import Section, Share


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


class LanguageModelSettings(Section):
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    """The causal language model, or its name at the endpoint."""
    examples: int = Field(default=4, ge=1, le=8)
    """Rows of one label in a prompt."""
    most_tokens: int = Field(default=48, ge=4, le=256)
    """The longest new text, and the most that a prompt shows of a row."""
    temperature: PositiveFloat = 1.0
    """Higher values pick unlikely words more often."""
    top_k: PositiveInt = 50
    """The most candidate tokens for a position."""
    steps: PositiveInt = 40
    """Steps in which `lm-tuned` learns the labelled rows."""
    spare: float = Field(default=1.5, ge=1, le=20)
    """`lm-tuned` writes this many times the texts asked for, and a classifier picks among them."""
    endpoint: str | None = None
    """The base URL of an OpenAI-compatible API. `lm` then sends your rows there."""
    key_variable: str = Field(default="OPENAI_API_KEY", pattern=r"^[A-Z_][A-Z0-9_]*$")
    """The environment variable that holds the endpoint's key."""
    requests: PositiveInt = 4
    """Requests to the endpoint at one time."""
    retries: int = Field(default=6, ge=0)
    """How often a request is sent again after a rate limit or a server's error."""


class RetrievalSettings(Section):
    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    """The encoder that embeds the unlabelled and source rows."""
    neighbours: PositiveInt = 10
    """The most texts found for a row."""
    threshold: float = Field(default=0.3, ge=-1, le=1)
    """The lowest cosine between a row and a text found for it."""
    index: str | None = None
    """A folder in which a FAISS index keeps the embeddings for later runs."""
    most_rows: PositiveInt = 2_000_000
    """With this generator, the least value of `data.most_unlabeled`."""


class ConditionalSettings(Section):
    steps: PositiveInt = 60
    """Steps in which the masked language model learns the labelled rows."""


class EDASettings(Section):
    rate: Share = 0.1
    """The share of a text's words or sentences that one operation changes. It is at least one."""


class AEDASettings(Section):
    rate: Share = 0.3
    """A variant gets from one mark to one more than this share of its words."""


class SynonymSettings(Section):
    dictionary: str | None = None
    """Your own synonyms, used alone: a text file with a group on each line, split by commas."""
    source: Literal["auto", "wordnet", "vectors"] = "auto"
    """Where synonyms come from otherwise. `auto` is WordNet for English, if it is installed."""
    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    """The word vectors: a sentence encoder, or a GloVe or word2vec text file."""
    threshold: float = Field(default=0.7, ge=-1, le=1)
    """The lowest cosine between the vectors of a word and its synonym."""
    most: PositiveInt = 6
    """The most synonyms of a word from WordNet or the vectors."""


class HomophoneSettings(Section):
    rate: Share = 0.1
    """The share of a text's Chinese characters that is replaced. It is at least one."""


class TfidfSettings(Section):
    rate: Share = 0.2
    """The mean chance that a word is replaced. At least one is."""


class BackTranslationSettings(Section):
    model: str = "Helsinki-NLP/opus-mt-{source}-{target}"
    """A sequence-to-sequence model. The two fields are filled in for each direction."""
    back_model: str | None = None
    """The model for the way back, if it is not `backtranslation.model`."""
    source: str | None = None
    """The language of your texts, as the model names it. Empty takes `language`."""
    pivot: str | None = None
    """The language in between. Empty is `de` for English, and otherwise `en`."""
    prompt: str | None = None
    """The input, with `{source}`, `{target}` and `{text}`. Empty instructs only T5 models."""
    temperature: PositiveFloat = 0.8
    """Higher values pick unlikely words more often on the way back."""
    top_k: PositiveInt = 10
    """The most candidate tokens for a position."""


class EntityEditSettings(Section):
    rate: Share = 0.3
    """The chance that a token, mention or segment is edited. At least one is."""


class EntityMaskingSettings(Section):
    edit_rate: tuple[Share, Share] = (0.5, 1.0)
    """Each variant replaces a share of its entity words drawn from this range, and at least one."""
    context_rate: Share = 0.2
    """The mean share of the other words that it replaces too, unless labels are inherited."""


class MELMSettings(Section):
    steps: PositiveInt = 60
    """Steps in which the masked language model learns the labelled rows."""
    training_rate: Share = 0.7
    """The share of entity words that is masked in those steps."""
    mean_rate: Share = 0.5
    """The mean of the Gaussian from which each mention's share of masked words is drawn."""
    top_k: PositiveInt = 5
    """A masked word is drawn evenly from this many of the likeliest others."""
    tagger_steps: int = Field(default=100, ge=0)
    """Steps for the tagger that must agree with a variant's tags. 0 keeps all variants."""


class CodeMixSettings(Section):
    model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    """The multilingual encoder that finds the most similar mention."""
