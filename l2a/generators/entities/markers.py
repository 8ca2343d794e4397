"""A masked language model that reads a marker before and after each word of an entity."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from l2a.data.words import name_as_words
from l2a.generators.candidate_table import word_tokens
from l2a.generators.spans import Span
from l2a.tasks.entities.tagged import OUTSIDE, Tagged, tags_for

_MEANINGS = {
    "per": "person",
    "org": "organization",
    "loc": "location",
    "gpe": "country",
    "misc": "nationality",
    "en": "english",
    "es": "spanish",
    "de": "german",
    "fr": "french",
    "nl": "dutch",
    "zh": "chinese",
}


class Piece(NamedTuple):
    """Tokens of a text that stay together."""

    ids: list[int]
    #: Of an entity's word: the number of its mention, and the tokens before and after it.
    mention: int | None = None
    before: tuple[int, ...] = ()
    after: tuple[int, ...] = ()
    #: Where it lies in the text, if another word may stand there.
    span: Span | None = None


class Markers(nn.Module):
    """Stands in for the word embeddings. Markers have the numbers after the vocabulary's."""

    def __init__(self, table: nn.Embedding, tokenizer: Any, names: Collection[str]) -> None:
        super().__init__()
        self.table, self._tokenizer = table, tokenizer
        self.id_of: Mapping[str, int] = {n: table.num_embeddings + i for i, n in enumerate(names)}
        self.vectors = nn.Parameter(torch.stack([self._meaning(name) for name in names]))

    def forward(self, ids: Tensor) -> Tensor:
        size = self.table.num_embeddings
        marks = self.vectors[(ids - size).clamp(min=0)]
        return torch.where((ids < size)[..., None], self.table(ids.clamp(max=size - 1)), marks)

    def pieces(self, tagged: Tagged, languages: Sequence[str] = ()) -> list[Piece]:
        """All the text's tokens. With `languages`, each mention starts with its own's marker."""
        text, options = tagged.text, {"add_special_tokens": False, "verbose": False}
        encoded = self._tokenizer(text, return_offsets_mapping=True, **options)
        ids, offsets = encoded["input_ids"], [Span(*pair) for pair in encoded["offset_mapping"]]
        starts, ends = [span.start for span in offsets], [span.end for span in offsets]
        editable = {span for _, span in word_tokens(text, offsets)}
        pieces, position, mention, tokens = list[Piece](), 0, -1, tagged.tokens()
        for place, tag in zip(tokens, tags_for(tokens, tagged.mentions), strict=True):
            first, stop = max(position, bisect_right(ends, place[0])), bisect_left(starts, place[1])
            mention += tag[0] == "B"
            if tag != OUTSIDE and tag in self.id_of and first < stop:
                pieces += (Piece([token]) for token in ids[position:first])
                marker = (self.id_of[tag],)
                language = (self.id_of[languages[mention]],) if languages and tag[0] == "B" else ()
                span = Span(*place) if place in editable else None
                pieces.append(Piece(ids[first:stop], mention, language + marker, marker, span))
                position = stop
        return pieces + [Piece([token]) for token in ids[position:]]

    def _meaning(self, name: str) -> Tensor:
        """The mean embedding of words that say what a tag or a language code stands for."""
        kind = name[2:] if name[1:2] == "-" else name
        words = _MEANINGS.get(kind.lower(), name_as_words(kind))
        ids = self._tokenizer.encode(f" {words}", add_special_tokens=False)
        return self.table.weight.detach()[ids or [self._tokenizer.unk_token_id]].mean(dim=0)
