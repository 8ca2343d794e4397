"""A FAISS index on disk. Texts are known by a hash, so only those that it lacks are embedded."""

import hashlib
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from l2a import progress
from l2a.errors import L2AError, needs_extra
from l2a.files import atomic

with needs_extra("faiss", "retrieval.index"):
    import faiss

Vectors = NDArray[np.float32]
# Larger corpora are stored in a byte a number, in clusters of which a search reads the nearest.
_MOST_EXACT = 100_000
_PROBED_SHARE = 0.1
_TEXTS_A_SAVE = 100_000


class SavedIndex:
    """Searches `texts`. The file also keeps what other corpora have added."""

    def __init__(
        self, folder: Path, model: str, texts: Sequence[str], embed: Callable[[list[str]], Vectors]
    ) -> None:
        self._path = folder / f"{_hash(model):016x}.faiss"
        hashes = np.fromiter(map(_hash, texts), np.int64, len(texts))
        # Sorted by hash, so the first texts are a random sample on which to find the clusters.
        self._ids, self._positions = np.unique(hashes, return_index=True)
        self._index = self._read() if self._path.exists() else None
        stored = faiss.vector_to_array(self._index.id_map) if self._index else self._ids[:0]
        lacking = np.flatnonzero(~np.isin(self._ids, stored))
        folder.mkdir(parents=True, exist_ok=True)
        with progress.bar("Indexing", len(lacking)) as advance:
            for start in range(0, len(lacking), _TEXTS_A_SAVE):
                part = lacking[start : start + _TEXTS_A_SAVE]
                new = [texts[at] for at in self._positions[part].tolist()]
                self._add(embed(new), self._ids[part])
                advance(len(part))
        self._others = np.setdiff1d(stored, self._ids)

    def search(self, queries: Vectors, count: int) -> tuple[Vectors, NDArray[np.int64]]:
        """The cosines and positions of each query's nearest texts. A gap has a very low cosine."""
        index: Any = self._index
        others = faiss.IDSelectorBatch(self._others)
        wanted = faiss.IDSelectorNot(others)
        options: Any = faiss.SearchParameters()
        if clustered := faiss.try_extract_index_ivf(index.index):
            options = faiss.SearchParametersIVF()
            options.nprobe = math.ceil(_PROBED_SHARE * clustered.nlist)
        options.sel = wanted if len(self._others) else None
        cosines, ids = index.search(queries, count, params=options)
        return cosines, self._positions[np.searchsorted(self._ids, ids)]

    def _add(self, vectors: Vectors, ids: NDArray[np.int64]) -> None:
        if self._index is None:
            large = len(self._ids) > _MOST_EXACT
            kind = f"IVF{math.isqrt(len(self._ids))},SQ8" if large else "Flat"
            width = vectors.shape[1]
            self._index = faiss.index_factory(width, f"IDMap,{kind}", faiss.METRIC_INNER_PRODUCT)
            self._index.train(vectors)
        self._index.add_with_ids(vectors, ids)
        try:
            with atomic(self._path) as partial:
                faiss.write_index(self._index, str(partial))
        except RuntimeError as error:
            raise L2AError(f"Cannot write {self._path}: {error}") from None

    def _read(self) -> Any:
        try:
            return faiss.read_index(str(self._path))
        except RuntimeError:
            raise L2AError(f"{self._path} is damaged. Delete it, and it is built again.") from None


def _hash(text: str) -> int:
    digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest) >> 1
