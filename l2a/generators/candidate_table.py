"""A masked language model's best replacements for every word of a text."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from l2a.generators import spans
from l2a.generators.spans import Span
from l2a.models.batching import Sheet, lay_out
from l2a.models.device import Device
from l2a.models.loading import window_of
from l2a.sharing import Shared

# Long texts are read in windows of this many tokens, so their cost grows linearly.
_WINDOW = 126
# Vocabularies list these like words, because the apostrophe or digit beside them is split off.
_FRAGMENTS = frozenset(
    "ain aren couldn didn doesn don hadn hasn haven isn mustn needn shouldn wasn weren wouldn"
    " ll re ve nt nd rd th".split()
)


@dataclass(frozen=True)
class Slot:
    """A word's place in the text, and whole words that could stand there with their logits."""

    span: Span
    words: list[str]
    logits: NDArray[np.float32]

    def only(self, kept: list[int]) -> Slot:
        return Slot(self.span, [self.words[index] for index in kept], self.logits[kept])


@dataclass(frozen=True)
class Pass:
    """One masked copy of one window of a text."""

    text_index: int
    ids: list[int]
    masked: list[tuple[int, Span]]


class _Word(NamedTuple):
    """A token that is a whole word."""

    text: str
    plain: str
    script: str
    #: Byte-level BPE has a second token for a word that follows no space.
    opening_only: bool


class TableBuilder:
    """Fills the tables in a few passes a text, each masking every nth word."""

    def __init__(self, model: Any, tokenizer: Any, device: Device, passes: int, top_k: int) -> None:
        self.model, self.tokenizer, self.device = model, tokenizer, device
        self.passes, self.top_k = passes, top_k
        #: The tokens that fit between the two special ones.
        self.room = window_of(model, tokenizer) - 2
        self.width = min(_WINDOW, self.room)
        self._special = set(tokenizer.all_special_ids)
        self._words: dict[int, _Word | None] = {}
        # Spare entries, since pieces and punctuation are filtered out afterwards.
        self._predict = Shared(partial(_best_tokens, model, device, 2 * top_k + 16))

    def build(
        self,
        texts: Sequence[str],
        most_tokens: int | None = None,
        prefixes: Sequence[list[int]] = (),
    ) -> list[list[Slot]]:
        """Return the slots of each text, or of its first `most_tokens`, in text order.

        The model reads a text after its entry in `prefixes`.
        """
        passes = [
            one
            for index, text in enumerate(texts)
            for one in self._passes(index, text, most_tokens, prefixes[index] if prefixes else [])
        ]
        return self.fill(texts, passes)

    def fill(self, texts: Sequence[str], passes: Sequence[Pass]) -> list[list[Slot]]:
        """The slots of each text that these passes mask."""
        tables: list[list[Slot]] = [[] for _ in texts]
        sequences, pad_id = [one.ids for one in passes], self.tokenizer.pad_token_id
        with torch.no_grad():
            sheets = lay_out(sequences, self.model, pad_id, self.device, pack=True)
        asked = [(sheet, _masks(sheet, passes)) for sheet in sheets]
        for sheet, best in zip(sheets, self._predict.map(asked), strict=True):
            batch = [passes[place.sequence] for place in sheet.places]
            places = [(one.text_index, span) for one in batch for _, span in one.masked]
            for (index, span), logits, ids in zip(places, *best, strict=True):
                slot = self._slot(span, texts[index], logits, ids.tolist())
                if slot.words:
                    tables[index].append(slot)
        return [sorted(table, key=lambda slot: slot.span) for table in tables]

    def _passes(
        self, index: int, text: str, most_tokens: int | None, prefix: list[int]
    ) -> Iterator[Pass]:
        encoded = self.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        ids = encoded["input_ids"][:most_tokens]
        offsets = [Span(*offset) for offset in encoded["offset_mapping"][:most_tokens]]
        width = min(_WINDOW, self.room - len(prefix))
        windows: dict[int, list[tuple[range, Span]]] = {}
        for tokens, span in word_tokens(text, offsets):
            window = tokens.start // width
            known = self.tokenizer.unk_token_id not in ids[tokens.start : tokens.stop]
            if known:
                windows.setdefault(window, []).append((tokens, span))
        for window, words in windows.items():
            context = range(window * width, (window + 1) * width)
            for first in range(min(self.passes, len(words))):
                yield self._mask(index, prefix, ids, context, words[first :: self.passes])

    def _mask(
        self,
        index: int,
        prefix: list[int],
        ids: list[int],
        context: range,
        words: list[tuple[range, Span]],
    ) -> Pass:
        masked_ids, masked, position = [self.tokenizer.cls_token_id, *prefix], [], context.start
        for tokens, span in words:
            masked_ids += [*ids[position : tokens.start], self.tokenizer.mask_token_id]
            masked.append((len(masked_ids) - 1, span))
            position = tokens.stop
        masked_ids += [*ids[position : context.stop], self.tokenizer.sep_token_id]
        return Pass(index, masked_ids, masked)

    def _slot(self, span: Span, text: str, logits: NDArray[np.float32], ids: list[int]) -> Slot:
        original, opening = text[span.start : span.end], text[span.start - 1 : span.start] != " "
        script, seen = spans.script_of(original), {spans.plain_form(original)}
        words, ranks = list[str](), []
        for rank, token_id in enumerate(ids):
            if token_id not in self._words:
                self._words[token_id] = self._whole_word(token_id)
            word = self._words[token_id]
            fits = word and word.script == script and (opening or not word.opening_only)
            if word and fits and word.plain not in seen:
                seen.add(word.plain)
                words.append(word.text)
                ranks.append(rank)
                if len(words) == self.top_k:
                    break
        return Slot(span, words, logits[ranks])

    def _whole_word(self, token_id: int) -> _Word | None:
        """A token's word, unless it is a piece, a symbol or a special token."""
        token = self.tokenizer.convert_ids_to_tokens(token_id)
        if token is None or token_id in self._special:
            return None
        # After another token, every kind of tokenizer puts a space before a word and not a piece.
        joined = self.tokenizer.convert_tokens_to_string(["a", token])[1:]
        text, spaced = joined.strip(), joined.startswith(" ")
        spaceless = bool(spans.SPACELESS_RUN.fullmatch(text))
        if not spaceless:
            if len(text) < 2 or text.lower() in _FRAGMENTS or not spans.WORD.fullmatch(text):
                return None
            if not (spaced or (text.istitle() and len(self.tokenizer.tokenize(f" {text}")) == 1)):
                return None
        return _Word(text, spans.plain_form(text), spans.script_of(text), not (spaced or spaceless))


def _masks(sheet: Sheet, passes: Sequence[Pass]) -> list[tuple[int, int]]:
    return [(p.row, p.start + at) for p in sheet.places for at, _ in passes[p.sequence].masked]


def _best_tokens(
    model: Any, device: Device, count: int, asked: tuple[Sheet, list[tuple[int, int]]]
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """The highest logits, and their tokens, at some rows and columns of a sheet."""
    sheet, (rows, columns) = asked[0], torch.tensor(asked[1]).T

    def keep_masks(_module: Any, _inputs: Any, output: Any) -> None:
        # The vocabulary head is the costliest layer, and only masked positions need it.
        output["last_hidden_state"] = output["last_hidden_state"][rows, columns][None]

    with (
        model.base_model.register_forward_hook(keep_masks),
        torch.inference_mode(),
        device.autocast(),
    ):
        logits = model(**sheet.inputs(device.torch, model.dtype)).logits[0]
        best = logits.topk(min(count, logits.shape[-1]))
    return best.values.float().cpu().numpy(), best.indices.cpu().numpy()


def word_tokens(text: str, offsets: Sequence[Span]) -> list[tuple[range, Span]]:
    """Each editable word with the tokens that spell it and nothing else."""
    starts, ends = [span.start for span in offsets], [span.end for span in offsets]

    def covering(span: Span) -> range:
        return range(bisect_right(ends, span.start), bisect_left(starts, span.end))

    # Without spaces, the model's own tokens are the units.
    units = {Span(*word) for word in spans.free_words(text)}
    for run in spans.spaceless_runs(text):
        units |= {Span(max(starts[i], run.start), min(ends[i], run.end)) for i in covering(run)}
    words, taken = [], 0
    for span in sorted(units):
        tokens = covering(span)
        spelt = text[starts[tokens[0]] : ends[tokens[-1]]].strip() if tokens else None
        if tokens.start >= taken and spelt == text[span.start : span.end]:
            words.append((tokens, span))
            taken = tokens.stop
    return words
