"""Code-mixing (Zhou et al., 2022): a mention becomes the most similar one of another language."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch

from l2a.config import Config
from l2a.data.languages import languages_of
from l2a.data.records import Row, folded
from l2a.data.sampling import at_most
from l2a.errors import L2AError, listing
from l2a.generators.entities.editing import Edits, Segments, as_variant, tagged_examples
from l2a.generators.entities.melm import MELM, Sentence
from l2a.generators.guard import Guard
from l2a.generators.protocol import Request, Variant
from l2a.models.encoders import load_encoder
from l2a.tasks.entities.tagged import Tagged

_MOST_SOURCE_ROWS = 2000
#: A mention's type, text and language.
Key = tuple[str, str, str]


class CodeMix(MELM):
    """Gives a row's mixed form, and then what MELM with language markers makes of both forms."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._encoder = load_encoder(config.code_mix.model, 1, config)
        self._nearest: dict[Key, tuple[str, str] | None] = {}

    def learn_from(self, request: Request) -> None:
        source = at_most(
            [row for row in request.corpus if row.label], _MOST_SOURCE_ROWS, request.rng
        )
        rows = tagged_examples(request, "code-mix") + source
        languages = languages_of([row.text for row in rows])
        plain = list(map(_sentence, rows, languages, strict=True))
        self._known = defaultdict[str, dict[tuple[str, str], None]](dict)
        for one in plain:
            for kind, text, language in _keys(one):
                self._known[kind][text, language] = None
        self._languages = sorted({language for one in plain for language in one.languages})
        if len(self._languages) < 2:
            raise L2AError(
                "The generator 'code-mix' needs tagged rows in two languages, and found only"
                f" {listing(self._languages)}. Add the other to the training file or as --source."
            )
        self._vectors = {
            kind: self._encoder.infer([text for text, _ in known]).embeddings
            for kind, known in self._known.items()
        }
        mixed = self._mixed(plain, request.guard, request.rng)
        self._learn(list(dict.fromkeys(plain + mixed)), request.rng)

    def generate(self, request: Request) -> list[list[Variant]]:
        plain = list(
            map(_sentence, request.rows, languages_of(request.texts, self._languages), strict=True)
        )
        mixed = self._mixed(plain, request.guard, request.rng)
        forms = [
            ([*pair] * request.per_row)[1 : request.per_row]
            for pair in zip(plain, mixed, strict=True)
        ]
        made = zip(mixed, self._vary(forms, request), strict=True)
        return [
            list(map(as_variant, [one.tagged, *rest])) if one.tagged.mentions else []
            for one, rest in made
        ]

    def _mixed(
        self, sentences: Sequence[Sentence], guard: Guard, rng: np.random.Generator
    ) -> list[Sentence]:
        """Each with about half of its mentions exchanged, and at least one."""
        self._look_up([key for one in sentences for key in _keys(one)])
        mixed = []
        for one in sentences:
            tagged, languages, edits = one.tagged, list(one.languages), Edits()
            places = [(start, end) for _, start, end in tagged.mentions]
            free, keys = set(guard.free(tagged.text, places)), _keys(one)
            for index in rng.permutation(len(places)).tolist():
                other = self._nearest[keys[index]]
                wanted = places[index] in free and (not edits or rng.random() < 0.5)
                if other and wanted and guard.admits(other[0]):
                    edits.append((places[index], other[0]))
                    languages[index] = other[1]
            mixed.append(Sentence(Segments(tagged).edited(edits), tuple(languages)))
        return mixed

    def _look_up(self, keys: list[Key]) -> None:
        if not (new := [key for key in dict.fromkeys(keys) if key not in self._nearest]):
            return
        vectors = self._encoder.infer([text for _, text, _ in new]).embeddings
        known = {kind: list(mentions) for kind, mentions in self._known.items()}
        for (kind, text, language), vector in zip(new, vectors, strict=True):
            cosines = self._vectors[kind] @ vector if kind in known else torch.zeros(0)
            ranked = (known[kind][index] for index in cosines.argsort(descending=True).tolist())
            foreign = (
                one for one in ranked if one[1] != language and folded(one[0]) != folded(text)
            )
            self._nearest[kind, text, language] = next(foreign, None)


def _sentence(row: Row, language: str) -> Sentence:
    tagged = Tagged.of(row.text, row.label)
    return Sentence(tagged, (language,) * len(tagged.mentions))


def _keys(sentence: Sentence) -> list[Key]:
    pairs = zip(sentence.tagged.mentions, sentence.languages, strict=True)
    return [(one.type, sentence.tagged.surface(one), language) for one, language in pairs]
