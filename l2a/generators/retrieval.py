"""Retrieval: the real texts of a large corpus that lie nearest to each labelled row."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from l2a.config import Config
from l2a.data.records import Row
from l2a.errors import L2AError
from l2a.generators.protocol import Request, Variant
from l2a.models.encoders import load_encoder
from l2a.models.network import Finished, Network
from l2a.settings.generators import RetrievalSettings

#: From embeddings and a count to the cosines and positions of the nearest texts.
Search = Callable[[NDArray[np.float32], int], tuple[Any, Any]]


class RetrievalGenerator:
    """Embeds the corpus once. A text that it finds does not take the label of its query."""

    writes_anew = pairs = True

    def __init__(self, network: Network, settings: RetrievalSettings) -> None:
        self.network, self.settings = Finished(network), settings
        # A folder's model may be replaced under the same name.
        sample = [weight.flatten()[:8].tolist() for weight in network.model.parameters()]
        self._model = f"{settings.model} {network.max_length} {sample}"
        self._index: tuple[Sequence[Row], Search] | None = None
        self._given = Counter[Row]()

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
            self._index = corpus, self._indexed([row.text for row in corpus])
        count = min(self.settings.neighbours, len(corpus))
        cosines, positions = self._index[1](self._embed(request.texts), count)
        found = []
        for row, values, indices in zip(
            request.rows, cosines.tolist(), positions.tolist(), strict=True
        ):
            near = [
                corpus[i]
                for cosine, i in zip(values, indices, strict=True)
                if cosine >= self.settings.threshold
            ]
            # The nearest come first, and a row that is asked again gets the next ones.
            start, self._given[row] = self._given[row], self._given[row] + request.per_row
            found.append([Variant(one.text, (one,)) for one in near[start : self._given[row]]])
        return found

    def _indexed(self, texts: list[str]) -> Search:
        if folder := self.settings.index:
            from l2a.generators.saved_index import SavedIndex

            return SavedIndex(Path(folder).expanduser(), self._model, texts, self._embed).search
        vectors = torch.from_numpy(self._embed(texts))
        return lambda queries, count: torch.topk(torch.from_numpy(queries) @ vectors.T, count)

    def _embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self.network.infer(texts).embeddings.cpu().numpy()
