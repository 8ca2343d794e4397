"""Retrieval: the real texts of a large corpus that lie nearest to each labelled row."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor

from l2a.config import Config, RetrievalSettings
from l2a.data.records import Row
from l2a.errors import L2AError
from l2a.generators.protocol import Request, Variant
from l2a.models.encoders import load_encoder
from l2a.models.network import Finished, Network


class RetrievalGenerator:
    """Embeds the corpus once. A text that it finds does not take the label of its query."""

    def __init__(self, network: Network, settings: RetrievalSettings) -> None:
        self.network, self.settings = Finished(network), settings
        self._index: tuple[Sequence[Row], Tensor] | None = None

    @classmethod
    def from_config(cls, config: Config) -> Self:
        return cls(load_encoder(config.retrieval.model, 1, config), config.retrieval)

    def generate(self, request: Request) -> list[list[Variant]]:
        corpus = request.corpus
        if not corpus:
            raise L2AError("The retrieval generator needs texts to search. Give --unlabeled text.")
        # Further inputs make up the corpus, whose own rows would only lead away from the task.
        if all(row.origin in ("unlabeled", "source") for row in request.rows):
            return [[] for _ in request.rows]
        if self._index is None or self._index[0] is not corpus:
            self._index = corpus, self._embed([row.text for row in corpus])
        cosines = self._embed(request.texts) @ self._index[1].T
        best = torch.topk(cosines, min(self.settings.neighbours, len(corpus)))
        return [
            [
                Variant(corpus[index].text, (corpus[index],))
                for cosine, index in zip(values, indices, strict=True)
                if cosine >= self.settings.threshold
            ]
            for values, indices in zip(best.values.tolist(), best.indices.tolist(), strict=True)
        ]

    def _embed(self, texts: Sequence[str]) -> Tensor:
        return self.network.infer(texts).embeddings
