"""MELM (Zhou et al., 2022): a masked language model that has learnt to follow each word's tag."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from l2a.config import Config
from l2a.data.records import Row
from l2a.distillation.methods.protocol import Setup
from l2a.distillation.supervised import train_on_labels
from l2a.generators import spans
from l2a.generators.candidate_table import Pass, Slot, TableBuilder
from l2a.generators.entities.editing import Segments, as_variant, tagged_examples
from l2a.generators.entities.markers import Markers, Piece
from l2a.generators.entities.masked import fit_for_entity
from l2a.generators.protocol import Request, Variant
from l2a.generators.tuning import IGNORED, tune
from l2a.models.device import Device
from l2a.models.encoders import load_encoder
from l2a.models.loading import load_masked_lm
from l2a.models.network import Network
from l2a.tasks.defaults import task_recipe
from l2a.tasks.entities.tagged import Tagged
from l2a.tasks.entities.task import Entities

# Before pronouns and stubs are taken out of them.
_SPARE_WORDS = 15


class Sentence(NamedTuple):
    tagged: Tagged
    #: For each mention, if the model reads them.
    languages: tuple[str, ...] = ()


class MELM:
    tags = guards = True
    cost = 1.0

    def __init__(self, config: Config) -> None:
        self.config, self.settings, device = config, config.melm, Device.from_config(config)
        model, tokenizer = load_masked_lm(config.mlm.model, device, lowered=False)
        self._builder = TableBuilder(model, tokenizer, device, 1, config.melm.top_k + _SPARE_WORDS)
        self._tagger: Network | None = None

    @classmethod
    def from_config(cls, config: Config) -> Self:
        return cls(config)

    def learn_from(self, request: Request) -> None:
        rows = tagged_examples(request, "melm")
        self._learn([Sentence(Tagged.of(row.text, row.label)) for row in rows], request.rng)

    def generate(self, request: Request) -> list[list[Variant]]:
        sentences = [[Sentence(Tagged.of(r.text, r.label))] * request.per_row for r in request.rows]
        return [list(map(as_variant, made)) for made in self._vary(sentences, request)]

    def _learn(self, sentences: Sequence[Sentence], rng: np.random.Generator) -> None:
        builder, steps = self._builder, self.settings.tagger_steps
        rows = [Row(one.tagged.text, one.tagged.label, classed=False) for one in sentences]
        self._task = Entities.for_labels([str(row.label) for row in rows])
        names = [*self._task.labels[1:], *sorted({x for one in sentences for x in one.languages})]
        self._markers = Markers(builder.model.get_input_embeddings(), builder.tokenizer, names)
        builder.model.set_input_embeddings(self._markers)
        named = {row: one for row, one in zip(rows, sentences, strict=True) if one.tagged.mentions}

        def lesson(row: Row, rng: np.random.Generator) -> tuple[list[int], list[int]]:
            return self._lesson(named[row], rng)

        extra = [self._markers.vectors]
        tune(builder.model, builder.device, list(named), lesson, self.settings.steps, rng, extra)
        if steps:
            config, recipe = self.config, task_recipe(self._task.name, steps)
            outputs = len(self._task.labels)
            self._tagger = load_encoder(
                config.student.model, outputs, config, config.student.layers, "words"
            )
            train_on_labels(
                "tagger", self._tagger, Setup(config, self._task, rows), recipe, rows, rng
            )

    def _lesson(self, sentence: Sentence, rng: np.random.Generator) -> tuple[list[int], list[int]]:
        """A word of several tokens gets as many masks, so that one mask comes to mean a word."""
        windows = list(self._windows(self._markers.pieces(*sentence)))
        tokenizer = self._builder.tokenizer
        ids, targets = [tokenizer.cls_token_id], [IGNORED]
        for own, mention, before, after, _ in (
            windows[rng.integers(len(windows))] if windows else ()
        ):
            masked = mention is not None and rng.random() < self.settings.training_rate
            ids += [*before, *([tokenizer.mask_token_id] * len(own) if masked else own), *after]
            targets += [IGNORED] * len(before) + (own if masked else [IGNORED] * len(own))
            targets += [IGNORED] * len(after)
        return [*ids, tokenizer.sep_token_id], [*targets, IGNORED]

    def _vary(
        self, sentences: Sequence[Sequence[Sentence]], request: Request
    ) -> list[list[Tagged]]:
        """For each list, a variant of each of its sentences, if the tagger agrees with it."""
        asked = dict[tuple[Sentence, frozenset[spans.Span]], int]()
        pieces = {one: self._markers.pieces(*one) for one in {s for own in sentences for s in own}}
        jobs = [
            (number, one, asked.setdefault((one, masked), len(asked)))
            for number, own in enumerate(sentences)
            for one in own
            if (masked := self._masked(one.tagged.text, pieces[one], request))
        ]
        passes = [p for (s, at), index in asked.items() for p in self._passes(index, pieces[s], at)]
        tables = self._builder.fill([one.tagged.text for one, _ in asked], passes)
        made = [
            (number, Segments(one.tagged).edited(edits))
            for number, one, index in jobs
            if (edits := list(self._drawn(one.tagged.text, tables[index], request)))
        ]
        if self._tagger and made:
            given = self._tagger.labels([new.text for _, new in made], self._task)
            made = [pair for pair, label in zip(made, given, strict=True) if pair[1].label == label]
        found: list[list[Tagged]] = [[] for _ in sentences]
        for number, new in made:
            found[number].append(new)
        return found

    def _masked(self, text: str, pieces: list[Piece], request: Request) -> frozenset[spans.Span]:
        """In each mention of n words, a share drawn from a Gaussian of variance 1 / n²."""
        free = set(request.guard.free(text, [piece.span for piece in pieces if piece.span]))
        mentions, masked, rng = defaultdict(list), list[spans.Span](), request.rng
        for piece in (piece for piece in pieces if piece.mention is not None):
            mentions[piece.mention].append(piece.span)
        for words in mentions.values():
            count = max(1, round(len(words) * rng.normal(self.settings.mean_rate, 1 / len(words))))
            own = [span for span in words if span and span in free]
            masked += (own[index] for index in rng.permutation(len(own))[:count])
        return frozenset(masked)

    def _passes(self, index: int, pieces: list[Piece], at: frozenset[spans.Span]) -> Iterator[Pass]:
        tokenizer = self._builder.tokenizer
        for window in self._windows(pieces):
            ids, masks = [tokenizer.cls_token_id], []
            for own, _, before, after, span in window:
                if span and span in at:
                    masks.append((len(ids) + len(before), span))
                ids += [*before, *([tokenizer.mask_token_id] if span in at else own), *after]
            if masks:
                yield Pass(index, [*ids, tokenizer.sep_token_id], masks)

    def _windows(self, pieces: list[Piece]) -> Iterator[list[Piece]]:
        window, size, width = list[Piece](), 0, self._builder.width
        for piece in pieces:
            if (own := len(piece.before) + len(piece.ids) + len(piece.after)) > width:
                continue
            if size + own > width:
                yield window
                window, size = [], 0
            window.append(piece)
            size += own
        yield from filter(None, [window])

    def _drawn(
        self, text: str, slots: list[Slot], request: Request
    ) -> Iterator[tuple[spans.Span, str]]:
        for slot in slots:
            words = list(filter(request.guard.admits, fit_for_entity(text, slot).words))
            if words := words[: self.settings.top_k]:
                word = words[request.rng.integers(len(words))]
                yield slot.span, spans.match_case(word, text, slot.span)
