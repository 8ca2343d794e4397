"""Reading and scoring the entities of each text."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from l2a.data.words import word_bounds
from l2a.tasks.answers import Answers, Logits, as_array, softmax
from l2a.tasks.entities.labels import Tags
from l2a.tasks.entities.tagged import BETWEEN_TAGS, OUTSIDE, Mention, mentions_in, split_tags
from l2a.tasks.overlap import Found, overlap_scores


class TagAnswers(Answers):
    """The outputs are IOB2 tags. An entity's confidence is the mean probability of its tags."""

    form = Tags()
    metric_names = ("f1", "precision", "recall")

    def __init__(self, labels: Sequence[str], **options: Any) -> None:
        super().__init__(labels, **options)
        #: Whether a tag may follow another. A text starts as if after `O`.
        self.allowed = np.array([[b[0] != "I" or a[2:] == b[2:] for b in labels] for a in labels])
        self.outside = self.labels.index(OUTSIDE)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(tag[2:] for tag in self.labels if tag != OUTSIDE))

    def decode(self, logits: Any) -> list[str]:
        return [BETWEEN_TAGS.join(self._tags(path)) for path in self._paths(as_array(logits))]

    def verdicts(self, logits: Logits, threshold: float) -> list[str]:
        labels = []
        for tags, mentions in self._read(logits):
            for (_, start, end), confidence in mentions:
                if confidence < threshold:
                    tags[start:end] = [OUTSIDE] * (end - start)
            labels.append(BETWEEN_TAGS.join(tags))
        return labels

    def answers(self, texts: Sequence[str], logits: Logits, threshold: float) -> list[Any]:
        found = []
        for text, (_, mentions) in zip(texts, self._read(logits), strict=True):
            words = word_bounds(text) if mentions else []
            found.append(
                [
                    _span(text, kind, words[first][0], words[stop - 1][1], confidence)
                    for (kind, first, stop), confidence in mentions
                    if confidence >= threshold
                ]
            )
        return found

    def metrics(self, predicted: Sequence[str], labels: Sequence[str]) -> dict[str, float]:
        scores = overlap_scores(self.found(predicted), self.found(labels))
        return {name: scores[name] for name in self.metric_names}

    def found(self, labels: Sequence[str]) -> Found:
        return [set(mentions_in(split_tags(label))) for label in labels]

    def difference(self, logits: Logits, reference: Logits) -> NDArray[np.float32]:
        moved = np.abs(softmax(logits) - softmax(reference)).sum(axis=(1, 2)) / 2
        shares: Logits = moved / reference.any(axis=2).sum(axis=1).clip(min=1)
        return shares

    def _tags(self, path: NDArray[Any]) -> list[str]:
        return [self.labels[index] for index in path.tolist()]

    def _read(self, logits: Logits) -> Iterator[tuple[list[str], list[tuple[Mention, float]]]]:
        for row, path in zip(logits, self._paths(logits), strict=True):
            found = mentions_in(tags := self._tags(path))
            own = softmax(row[: len(path)])[np.arange(len(path)), path].tolist() if found else []
            yield tags, [(m, sum(own[m.start : m.end]) / (m.end - m.start)) for m in found]

    def _paths(self, logits: Logits) -> list[NDArray[Any]]:
        """The likeliest valid tags of each text. Mostly those are each word's own best."""
        real, best = logits.any(axis=2), logits.argmax(axis=2)
        before = np.pad(best, ((0, 0), (1, 0)), constant_values=self.outside)[:, :-1]
        valid = (self.allowed[before, best] | ~real).all(axis=1)
        rows = zip(logits, best, real.sum(axis=1), valid, strict=True)
        return [own[:n] if fine else self._viterbi(row[:n]) for row, own, n, fine in rows]

    def _viterbi(self, logits: Logits) -> NDArray[Any]:
        barred = np.where(self.allowed, 0, -np.inf)
        scores, back = barred[self.outside] + logits[0], []
        for word in logits[1:]:
            steps = scores[:, None] + barred
            back.append(steps.argmax(axis=0))
            scores = steps.max(axis=0) + word
        path = [scores.argmax()]
        for best_before in reversed(back):
            path.append(best_before[path[-1]])
        return np.array(path[::-1])


def _span(text: str, kind: str, start: int, end: int, confidence: float) -> dict[str, Any]:
    found = {"start": start, "end": end, "label": kind, "text": text[start:end]}
    return found | {"confidence": round(confidence, 4)}
