"""Where synonyms come from: the user's dictionary, WordNet, or word vectors."""

import csv
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from l2a.config import Config
from l2a.data.formats.text import TextFile
from l2a.data.records import Row
from l2a.errors import L2AError, needs_extra
from l2a.generators import spans
from l2a.generators.rules import Draft
from l2a.generators.spans import Bounds
from l2a.progress import say

STOP_WORDS = frozenset(
    "a about above after again against all also am an and any are as at be because been"
    " before being below between both but by can could did do does doing down during each"
    " few for from further had has have having he her here hers herself him himself his how"
    " i if in into is it its itself just may me might more most must my myself no nor not"
    " now of off on once only or other our ours out over own same shall she should so some"
    " such than that the their theirs them then there these they this those through to too"
    " under until up us very was we were what when where which while who whom why will with"
    " would you your yours".split()
)
# Later senses of a word are rare, and their synonyms seldom fit.
_SENSES = 3
_SEPARATORS = str.maketrans("\t;，；、", ",,,,,")


class Synonyms(ABC):
    """Looks each word up once."""

    def __init__(self) -> None:
        self._known: dict[str, list[str]] = {word: [] for word in STOP_WORDS}

    def learn_from(self, rows: Sequence[Row]) -> None:  # noqa: B027
        """See the user's texts, before any word is looked up."""

    def look_up(self, drafts: Sequence[Draft]) -> None:
        words = {word.lower() for draft in drafts for word in draft.words}
        if new := sorted(words - self._known.keys()):
            self._known.update(zip(new, self._find(new), strict=True))

    def choices(self, draft: Draft) -> list[tuple[Bounds, list[str]]]:
        """Each place of a text that has synonyms, with those that may stand there."""
        found, admits = [], draft.guard.admits
        for place in self._places(draft):
            if synonyms := self._known.get(draft.text[place[0] : place[1]].lower()):
                found.append((place, list(filter(admits, synonyms))))
        return [choice for choice in found if choice[1]]

    def _places(self, draft: Draft) -> list[Bounds]:
        return draft.places

    @abstractmethod
    def _find(self, words: list[str]) -> list[list[str]]:
        """The synonyms of each word, which is in lower case."""


class Dictionary(Synonyms):
    """Groups of words or phrases, any of which may stand for another of its group."""

    def __init__(self, file: str) -> None:
        others: dict[str, dict[str, None]] = defaultdict(dict)
        for number, line in enumerate(TextFile(Path(file).expanduser()), start=1):
            try:
                cells = next(csv.reader([line.translate(_SEPARATORS)], skipinitialspace=True), [])
            except csv.Error as error:
                raise L2AError(f"{file}, line {number}: {error}.") from None
            group = [" ".join(cell.split()) for cell in cells if cell.strip()]
            for term in map(str.lower, group):
                others[term] |= dict.fromkeys(one for one in group if one.lower() != term)
        self._known = {term: list(synonyms) for term, synonyms in others.items() if synonyms}
        if not self._known:
            raise L2AError(
                f"{file} holds no synonyms. Write a group on each line, such as: parcel, package"
            )
        self._pattern = spans.free_phrases(self._known)

    def _places(self, draft: Draft) -> list[Bounds]:
        return draft.guard.free(draft.text, [m.span() for m in self._pattern.finditer(draft.text)])

    def _find(self, words: list[str]) -> list[list[str]]:
        return [[] for _ in words]


class WordNet(Synonyms):
    """The other lemmas of a word's commonest senses, through NLTK."""

    def __init__(self, most: int) -> None:
        super().__init__()
        with needs_extra("wordnet", "WordNet"):
            from nltk.corpus import wordnet
        try:
            wordnet.ensure_loaded()
        # NLTK also refuses files that are hard links, as conda installs them.
        except (LookupError, OSError) as error:
            problem = "are missing" if isinstance(error, LookupError) else "cannot be read"
            raise L2AError(
                f"WordNet's files {problem}. Run: python -m nltk.downloader wordnet omw-1.4"
            ) from None
        self._wordnet, self._most = wordnet, most

    def _find(self, words: list[str]) -> list[list[str]]:
        return [self._synonyms(word) if len(word) > 2 else [] for word in words]

    def _synonyms(self, word: str) -> list[str]:
        reader: Any = self._wordnet
        # With no tagger, a word is taken as the part of speech in which it has the most senses.
        senses = max((reader.synsets(word, part) for part in "nvar"), key=len)[:_SENSES]
        own = {word, *(reader.morphy(word, part) for part in "anvr")}
        lemmas = (name.replace("_", " ") for sense in senses for name in sense.lemma_names())
        # Capitals mark names, and digits abbreviations.
        plain = (one for one in lemmas if one.islower() and one.replace(" ", "").isalpha())
        return [lemma for lemma in dict.fromkeys(plain) if lemma not in own][: self._most]


def open_synonyms(config: Config) -> Synonyms:
    settings, english = config.synonym, config.language in (None, "en")
    if settings.dictionary:
        return Dictionary(settings.dictionary)
    if settings.source == "wordnet" and not english:
        raise L2AError(
            f"WordNet is English, and the language is {config.language!r}. Set"
            " synonym.source=vectors or a synonym.dictionary, or if that is wrong, language=en."
        )
    if settings.source != "vectors" and english:
        try:
            return WordNet(settings.most)
        except L2AError as error:
            if settings.source == "wordnet":
                raise
            say(f"Synonyms come from word vectors. {error}")
    from l2a.generators.word_vectors import WordVectors

    return WordVectors(config)
