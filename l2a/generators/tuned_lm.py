"""LAMBADA (Anaby-Tavor et al., 2020): a tuned language model writes, and a classifier filters."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.linear_model import LogisticRegression

from l2a.config import Config
from l2a.data.records import Row, folded
from l2a.data.splits import text_keys
from l2a.errors import L2AError
from l2a.generators.lm import LanguageModelGenerator
from l2a.generators.protocol import Request, Variant
from l2a.generators.tuning import continuation, labelled_examples, tune
from l2a.models.device import Device
from l2a.models.encoders import load_encoder
from l2a.models.loading import load_causal_lm
from l2a.models.network import Network

_LABEL_TOKENS = 20


class TunedLanguageModel(LanguageModelGenerator):
    """Writes from a row's label alone, so a row with none gets no texts."""

    encoder: Network

    @classmethod
    def from_config(cls, config: Config) -> Self:
        device = Device.from_config(config)
        made = cls(*load_causal_lm(config.lm.model, device, lowered=False), config.lm, device)
        made.encoder = load_encoder(config.retrieval.model, 1, config)
        return made

    def learn_from(self, request: Request) -> None:
        rows = labelled_examples(request, "lm-tuned")
        if len({row.label for row in rows}) < 2:
            raise L2AError("The generator 'lm-tuned' needs rows of at least two classes.")
        tune(self.model, self.device, rows, self._lesson, self.settings.steps, request.rng)
        self._learnt = text_keys(rows)
        self._filter = LogisticRegression(alpha=1 / 30, max_iter=500, class_weight="balanced").fit(
            self._embed([row.text for row in rows]), [row.label for row in rows]
        )

    def generate(self, request: Request) -> list[list[Variant]]:
        known = self._filter.classes_.tolist()
        rows = [row for row in request.rows if row.label in known]
        if not rows:
            return [[] for _ in request.rows]
        count = math.ceil(self.settings.spare * request.per_row)
        written = self._write([self._prompt([row]) for row in rows], count, request.rng)
        chances = self._filter.predict_proba(self._embed([t for texts in written for t in texts]))
        best = {}
        for row, texts, own in zip(rows, written, np.split(chances, len(rows)), strict=True):
            column = known.index(row.label)
            agreed = [i for i in np.argsort(-own[:, column]) if own[i].argmax() == column]
            new = dict.fromkeys(texts[i] for i in agreed if folded(texts[i]) not in self._learnt)
            best[row] = [Variant(text) for text in new][: request.per_row]
        return [best.get(row, []) for row in request.rows]

    def _prompt(self, rows: Sequence[Row]) -> list[int]:
        return self._encode(f"{rows[-1].label}")[:_LABEL_TOKENS] + self._encode(":")

    def _lesson(self, row: Row, rng: np.random.Generator) -> tuple[list[int], list[int]]:
        text = self._encode(f" {' '.join(row.text.split())}\n")[: self.settings.most_tokens]
        return continuation(self._prompt([row]), text)

    def _embed(self, texts: list[str]) -> Any:
        return self.encoder.infer(texts).embeddings.cpu().numpy()
