"""Which language texts are in."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

from l2a.data.records import Row, readable
from l2a.data.sampling import at_most
from l2a.randomness import generator_for

#: From this share of the texts, a language counts as one of theirs.
MANY = 0.2
_SAMPLE, _CHARACTERS = 256, 400
# Short English texts score up to this much higher as some other language.
_MARGIN = 15
# Once other texts have shown a language clearly, this much is enough for it.
_KNOWN_MARGIN = 4
# Medical and legal English passes for Latin.
_SAME_AS = {"wuu": "zh", "yue": "zh", "pcm": "en", "zxx": "en", "la": "en"}


def detect(rows: Sequence[Row]) -> tuple[str, float]:
    """The commonest language besides English, and the share of the rows that is not English."""
    texts = [
        readable(row.text[:_CHARACTERS])
        for row in at_most(rows, _SAMPLE, generator_for(0, "language"))
    ]
    if clear := [text for text in texts if _language_of(text) != "en"]:
        language = _language_of(" ".join(clear))
        margins = (scores[language] - scores["en"] for scores in map(_scores, texts))
        likely = sum(margin > _KNOWN_MARGIN for margin in margins) if len(clear) > 1 else 0
        share = max(len(clear), likely) / len(texts)
    else:
        language, share = "en", 0
    # Texts of a word or two show their language only together.
    if share < MANY and (rest := _language_of(" ".join(Counter(texts) - Counter(clear)))) != "en":
        return rest, 1.0
    return language, share


def languages_of(texts: Sequence[str], among: Sequence[str] = ()) -> list[str]:
    """Each text's language. A short text says little, so only common ones or `among` compete."""
    scores = [_scores(text[:_CHARACTERS]) for text in texts]
    counts = Counter(max(own, key=own.__getitem__) for own in scores)
    most = max(counts.values(), default=0)
    common = among or [language for language, count in counts.items() if count >= most * MANY / 2]
    return [_SAME_AS.get(best := max(common, key=own.__getitem__), best) for own in scores]


def _scores(text: str) -> dict[str, float]:
    return dict(_identifier().rank(text))


def _language_of(text: str) -> str:
    scores = _scores(text)
    best = max(scores, key=scores.__getitem__)
    return _SAME_AS.get(best, best) if scores[best] - scores["en"] > _MARGIN else "en"


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
