"""The word replacement of UDA (Xie et al., 2019): telling words stay, and the others vary."""

from bisect import bisect
from collections import Counter, defaultdict
from itertools import accumulate, islice
from math import log
from random import Random
from typing import Self

from l2a.config import Config
from l2a.generators import spans
from l2a.generators.protocol import Request
from l2a.generators.rules import Draft, Edit, RuleGenerator

# More texts would barely change the scores.
_MOST_TEXTS = 50_000


class Tfidf(RuleGenerator):
    """Both the word that goes and the word that comes are likelier, the lower their TF-IDF."""

    def __init__(self, rate: float) -> None:
        self.rate, self._unseen = rate, 0.0
        self._idf: dict[str, float] = {}
        #: By script: its words, and the running total of their weights.
        self._fillers: dict[str, tuple[list[str], list[float]]] = {}

    @classmethod
    def from_config(cls, config: Config) -> Self:
        return cls(config.tfidf.rate)

    def learn_from(self, request: Request) -> None:
        texts = [row.text for row in islice([*request.examples, *request.corpus], _MOST_TEXTS)]
        documents = [[text[a:b].lower() for a, b in spans.words(text)] for text in texts]
        counts = Counter(word for words in documents for word in dict.fromkeys(words))
        self._idf = {word: log(len(texts) / count) for word, count in counts.items()}
        self._unseen = log(len(texts) + 1)
        best = dict.fromkeys(counts, 0.0)
        for words in documents:
            for word, score in zip(words, self._scores(words), strict=True):
                if score > best[word]:
                    best[word] = score
        by_script = defaultdict(list)
        for word in best:
            by_script[spans.script_of(word)].append(word)
        for script, words in by_script.items():
            # A word that tells much in any text could bring its class along.
            weights = (
                counts[word] * gap
                for word, gap in zip(words, _gaps([best[w] for w in words]), strict=True)
            )
            self._fillers[script] = words, list(accumulate(weights))

    def edits(self, draft: Draft) -> list[Edit]:
        if not draft.words:
            return []
        text, gaps = draft.text, _gaps(self._scores([word.lower() for word in draft.words]))
        totals = list(accumulate(gaps))
        scale = self.rate * len(gaps) / totals[-1]
        chances = [(place, gap * scale) for place, gap in zip(draft.places, gaps, strict=True)]
        latin = self._fillers.get("LATIN") if text.isascii() else None

        def replace(random: Random) -> str:
            draw, edits = random.random, []
            chosen = [place for place, chance in chances if draw() < chance]
            for place in chosen or [draft.places[bisect(totals, draw() * totals[-1])]]:
                if fillers := latin or self._fillers.get(spans.script_of(text[place[0]])):
                    new = fillers[0][bisect(fillers[1], draw() * fillers[1][-1])]
                    if draft.guard.admits(new):
                        edits.append((place, spans.match_case(new, text, place)))
            return spans.replace_spans(text, edits)

        return [replace]

    def _scores(self, words: list[str]) -> list[float]:
        idf, totals = self._idf.get, dict.fromkeys(words, 0.0)
        for word in words:
            totals[word] += idf(word, self._unseen) / len(words)
        return [totals[word] for word in words]


def _gaps(scores: list[float]) -> list[float]:
    """How far each score lies under the highest. Where all are equal, they weigh the same."""
    highest = max(scores)
    return [highest - score for score in scores] if min(scores) < highest else [1.0] * len(scores)
