"""A word's nearest neighbours as its synonyms, without its own other forms and its opposites."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from l2a.config import Config
from l2a.data.formats.text import TextFile
from l2a.data.records import Row
from l2a.errors import L2AError
from l2a.generators import spans
from l2a.generators.synonyms import STOP_WORDS, Synonyms
from l2a.models.encoders import load_encoder

# Vocabularies and vector files list the commonest words first.
_MOST_WORDS, _MOST_IN_A_FILE, _MOST_TEXTS = 12_000, 100_000, 20_000
_WORDS_AT_ONCE = 512
_NEGATING = ("un", "in", "im", "il", "ir", "dis", "non", "anti", "mis", "de")
# Opposites share their contexts, and so lie as near as synonyms do.
_OPPOSITES = {
    frozenset(pair.split("/"))
    for pair in (
        "good/bad better/worse best/worst good/evil right/wrong true/false love/hate"
        " happy/sad positive/negative win/lose winner/loser success/failure cheap/expensive"
        " easy/hard easy/difficult fast/slow early/late big/small large/small high/low"
        " higher/lower long/short old/new old/young hot/cold warm/cold strong/weak rich/poor"
        " open/close start/stop begin/end buy/sell send/receive add/remove accept/reject"
        " increase/decrease maximum/minimum first/last left/right north/south east/west"
        " man/woman men/women male/female boy/girl day/night black/white light/dark"
        " import/export input/output upload/download"
        " today/yesterday today/tomorrow tomorrow/yesterday inside/outside"
    ).split()
}


class WordVectors(Synonyms):
    """From a file, or from a sentence encoder that reads each word as a text."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self._settings, self._words, self._vectors = config.synonym, list[str](), torch.empty(0)
        self._english = config.language in (None, "en")
        if Path(config.synonym.model).expanduser().is_file():
            self._network = None
            self._words, self._vectors = _read_vectors(config.synonym.model)
            self._position = {word: index for index, word in enumerate(self._words)}
            return
        self._network = load_encoder(config.synonym.model, 1, config)
        # A multilingual vocabulary would offer a word's translations.
        if self._english:
            tokenizer = self._network.tokenizer
            tokens = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
            spelt = (tokenizer.convert_tokens_to_string(["a", token])[1:] for token in tokens)
            whole = (word[1:] for word in spelt if word[:1] == " " and word[1:].isalpha())
            self._words = list(
                islice((w for w in whole if len(w) > 2 and w.islower()), _MOST_WORDS)
            )

    def learn_from(self, rows: Sequence[Row]) -> None:
        if self._network:
            texts = (row.text for row in rows[:_MOST_TEXTS])
            counts = Counter(text[a:b].lower() for text in texts for a, b in spans.words(text))
            own = [word for word, _ in counts.most_common(_MOST_WORDS)]
            own = [word for word in own if word.isascii() or not self._english]
            self._words = [w for w in dict.fromkeys(self._words + own) if w not in STOP_WORDS]
            self._vectors = self._embed(self._words) if self._words else self._vectors

    def _find(self, words: list[str]) -> list[list[str]]:
        if not self._words:
            return [[] for _ in words]
        found, settings = [], self._settings
        # Spare neighbours, since the nearest are mostly forms of the word itself.
        count = min(2 * settings.most + 8, len(self._words))
        for start in range(0, len(words), _WORDS_AT_ONCE):
            part = words[start : start + _WORDS_AT_ONCE]
            best = (self._embed(part) @ self._vectors.T).topk(count)
            near = best.indices.masked_fill(~(best.values >= settings.threshold), -1).tolist()
            for word, indices in zip(part, near, strict=True):
                others = (self._words[index] for index in indices if index >= 0)
                found.append([other for other in others if _fits(word, other)][: settings.most])
        return found

    def _embed(self, words: list[str]) -> Tensor:
        if self._network:
            return self._network.infer(words).embeddings.cpu()
        rows = torch.tensor([self._position.get(word, -1) for word in words])
        return self._vectors[rows].masked_fill(rows[:, None] < 0, torch.nan)


def _fits(word: str, other: str) -> bool:
    short, long = sorted((word, other), key=len)
    if spans.is_spaceless(word):
        return word != other and spans.is_spaceless(other)
    # Vectors also draw words together that merely start alike.
    same_stem = long.startswith(short[: min(4, len(short) - 1)])
    opposed = long.removesuffix(short) in _NEGATING or frozenset((word, other)) in _OPPOSITES
    same_script = spans.script_of(word) == spans.script_of(other)
    return same_script and not (same_stem or opposed or other in STOP_WORDS)


def _read_vectors(file: str) -> tuple[list[str], Tensor]:
    vectors: dict[str, Tensor] = {}
    try:
        for line in islice(TextFile(Path(file).expanduser()), _MOST_IN_A_FILE):
            word, *numbers = line.strip().split(" ")
            if word.isalpha() and numbers and word.lower() not in vectors:
                vectors[word.lower()] = torch.tensor(list(map(float, numbers)))
        return list(vectors), functional.normalize(torch.stack(list(vectors.values())))
    except ValueError, RuntimeError:
        raise L2AError(
            f"{file} holds no word vectors. Each line needs a word and equally many numbers."
        ) from None
