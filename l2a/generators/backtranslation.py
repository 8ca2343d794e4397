"""Back-translation, sentence by sentence, since a translation model drops those that follow."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Self

import numpy as np
import torch

from l2a.config import Config
from l2a.errors import L2AError
from l2a.generators import spans
from l2a.generators.protocol import Request
from l2a.models.batching import pad
from l2a.models.device import Device
from l2a.models.grouping import length_groups
from l2a.models.loading import load_translator, quiet, window_of
from l2a.randomness import seeded
from l2a.sharing import Shared

# A longer sentence stays as it is, as does one whose length changes by more than this factor.
_MOST_TOKENS, _MOST_GROWTH = 160, 2.0
_INSTRUCTION = "translate {source} to {target}: {text}"
_NAMES = dict(
    pair.split(":")
    for pair in "en:English de:German fr:French es:Spanish it:Italian pt:Portuguese nl:Dutch"
    " ro:Romanian ru:Russian pl:Polish zh:Chinese ja:Japanese ko:Korean ar:Arabic".split()
)


@dataclass(frozen=True)
class Direction:
    """A model, and what tells it the two languages."""

    model: Any
    tokenizer: Any
    device: Device
    source: str
    target: str
    prompt: str | None

    def encode(self, texts: list[str]) -> list[list[int]]:
        instructed = "t5" in self.model.config.model_type
        prompt = self.prompt or (_INSTRUCTION if instructed else "{text}")
        start = _filled(prompt, *(_NAMES.get(code, code) for code in (self.source, self.target)))
        if self.target_token() is not None:
            self.tokenizer.src_lang = self.source
        prompts = [start.replace("{text}", text) for text in texts]
        return list(self.tokenizer(prompts, verbose=False)["input_ids"])

    def target_token(self) -> int | None:
        """Models for many languages, such as M2M-100 and NLLB, start with the target's token."""
        if not hasattr(self.tokenizer, "src_lang"):
            return None
        vocabulary = self.tokenizer.get_added_vocab() | getattr(
            self.tokenizer, "lang_code_to_id", {}
        )
        if self.target not in vocabulary:
            raise L2AError(
                f"{self.model.name_or_path} knows no language {self.target!r}. Set"
                " backtranslation.source and backtranslation.pivot to its own codes."
            )
        return int(vocabulary[self.target])


class BackTranslation:
    """Takes the likeliest way there, once for each sentence, and samples the ways back."""

    cost = 6.0
    guards = True

    def __init__(self, there: Direction, back: Direction, temperature: float, top_k: int) -> None:
        sampling = {"do_sample": True, "temperature": temperature, "top_k": top_k}
        self._there = there, Shared(partial(_translate, there, {"do_sample": False}))
        self._back = back, Shared(partial(_translate, back, sampling))

    @classmethod
    def from_config(cls, config: Config) -> Self:
        settings, device = config.backtranslation, Device.from_config(config)
        if settings.prompt and "{text}" not in settings.prompt:
            raise L2AError("backtranslation.prompt must hold the field {text}.")
        own = settings.source or config.language or "en"
        pivot = settings.pivot or ("de" if own == "en" else "en")
        load = cache(partial(load_translator, device=device))
        ways = (settings.model, own, pivot), (settings.back_model or settings.model, pivot, own)
        there, back = (
            Direction(*load(_filled(name, a, b)), device, a, b, settings.prompt)
            for name, a, b in ways
        )
        return cls(there, back, settings.temperature, settings.top_k)

    def generate(self, request: Request) -> list[list[str]]:
        places = [
            [(a, b) for a, b in spans.sentences(text) if spans.words(text[a:b])]
            for text in request.texts
        ]
        pairs = list(zip(request.texts, places, strict=True))
        sentences = list(dict.fromkeys(text[a:b] for text, found in pairs for a, b in found))
        pivots = _each(*self._there, sentences, 1, request.rng)
        returned = _each(*self._back, [text for (text,) in pivots], request.per_row, request.rng)
        forms = {
            old: [new if _faithful(old, new, pivot, request) else old for new in texts]
            for old, (pivot,), texts in zip(sentences, pivots, returned, strict=True)
        }

        def variants(text: str, found: list[spans.Bounds]) -> list[str]:
            drawn = zip(*(forms[text[a:b]] for a, b in found), strict=True)
            joined = (spans.replace_spans(text, zip(found, new, strict=True)) for new in drawn)
            return [variant for variant in joined if request.guard.kept(text, variant)]

        return [variants(*pair) for pair in pairs]


def _faithful(old: str, new: str, pivot: str, request: Request) -> bool:
    """Whether a sentence came back whole, in its own language, and with what must stay."""
    similar = len(old) / _MOST_GROWTH <= len(new) <= len(old) * _MOST_GROWTH + 12
    whole = all(literal in new for literal in spans.literals(old))
    return similar and whole and new != pivot and request.guard.kept(old, new)


def _filled(template: str, source: str, target: str) -> str:
    return template.replace("{source}", source).replace("{target}", target)


def _each(
    direction: Direction,
    shared: Shared[Any, list[list[str]]],
    texts: list[str],
    count: int,
    rng: np.random.Generator,
) -> list[list[str]]:
    """`count` translations of each text, which are empty where the model cannot read it whole."""
    tokenizer, encoded = direction.tokenizer, direction.encode(texts) if texts else []
    most = min(_MOST_TOKENS, window_of(direction.model, tokenizer))
    readable = [
        index
        for index, ids in enumerate(encoded)
        if texts[index] and len(ids) <= most and tokenizer.unk_token_id not in ids
    ]
    budget = direction.device.most_tokens(direction.model.config) // count
    groups = length_groups([len(encoded[index]) for index in readable], budget)
    groups = [[readable[at] for at in group] for group in groups]
    batches = [([encoded[index] for index in group], count, rng.spawn(1)[0]) for group in groups]
    found = [[""] * count for _ in texts]
    for group, translations in zip(groups, shared.map(batches), strict=True):
        for index, own in zip(group, translations, strict=True):
            found[index] = own
    return found


def _translate(
    direction: Direction,
    options: dict[str, Any],
    batch: tuple[list[list[int]], int, np.random.Generator],
) -> list[list[str]]:
    (ids, count, rng), model, tokenizer = batch, direction.model, direction.tokenizer
    longest = min(int(_MOST_GROWTH * len(ids[0])) + 8, window_of(model, tokenizer) - 1)
    with seeded(rng), quiet(), torch.inference_mode():
        written = model.generate(
            **pad(ids, tokenizer.pad_token_id, direction.device.torch),
            **options,
            num_beams=1,
            num_return_sequences=count,
            max_new_tokens=longest,
            forced_bos_token_id=direction.target_token(),
            forced_eos_token_id=None,
        )
    # One that never ended, or holds an unknown token, has lost something.
    whole = [
        tokenizer.eos_token_id in line and tokenizer.unk_token_id not in line
        for line in written[:, 1:].tolist()
    ]
    decoded = tokenizer.batch_decode(written, skip_special_tokens=True)
    texts = [text.strip() if ended else "" for text, ended in zip(decoded, whole, strict=True)]
    return [texts[start : start + count] for start in range(0, len(texts), count)]
