"""The four edits of Dai and Adel (2020), which need no model."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from typing import Self

from l2a.config import Config
from l2a.data.records import Row
from l2a.data.words import Bounds
from l2a.generators import spans
from l2a.generators.entities.editing import Edits, Segments, as_variant, scripts_of, tagged_examples
from l2a.generators.guard import Guard
from l2a.generators.protocol import Request, Variant
from l2a.generators.rules import Draft, distinct, one_of, some_of
from l2a.generators.synonyms import Synonyms, open_synonyms
from l2a.tasks.entities.tagged import Tagged, tags_for

#: Draws the edits of one token, mention or segment.
Option = Callable[[Random], Edits]


class _Rule(ABC):
    """Each option of a text is taken with one chance, and at least one is."""

    tags = guards = True

    def __init__(self, rate: float) -> None:
        self.rate = rate

    @classmethod
    def from_config(cls, config: Config) -> Self:
        return cls(config.entity_edits.rate)

    @abstractmethod
    def options(self, segments: Segments, guard: Guard) -> list[Option]: ...

    def generate(self, request: Request) -> list[list[Variant]]:
        random = Random(int(request.rng.integers(2**63)))
        return [self._variants(row, request, random) if row.label else [] for row in request.rows]

    def _variants(self, row: Row, request: Request, random: Random) -> list[Variant]:
        segments = Segments(Tagged.of(row.text, row.label))
        options = self.options(segments, request.guard)

        def draw() -> Tagged:
            taken = [one for one in options if random.random() < self.rate]
            taken = taken or [one_of(options, random)]
            return segments.edited(edit for option in taken for edit in option(random))

        made = distinct(draw, segments.tagged, request.per_row) if options else []
        return list(map(as_variant, made))


class TokenReplacement(_Rule):
    """Tokens are drawn as often as they have the tag in the rows."""

    def learn_from(self, request: Request) -> None:
        self._tokens = defaultdict(list)
        for row in tagged_examples(request, "token-replace"):
            for (start, end), tag in _tagged_tokens(Tagged.of(row.text, row.label)).items():
                self._tokens[tag, scripts_of(row.text[start:end])].append(row.text[start:end])

    def options(self, segments: Segments, guard: Guard) -> list[Option]:
        text, tags = segments.tagged.text, _tagged_tokens(segments.tagged)
        places = guard.free(text, list(tags))
        found = ((at, self._tokens[tags[at], scripts_of(text[at[0] : at[1]])]) for at in places)
        return [partial(_replacing, place, others, guard) for place, others in found if others]


class MentionReplacement(_Rule):
    """A replacement brings in no writing system that the mention lacked."""

    def learn_from(self, request: Request) -> None:
        self._mentions = defaultdict[str, dict[str, None]](dict)
        self._fitting: dict[tuple[str, frozenset[str]], list[str]] = {}
        for row in tagged_examples(request, "mention-replace"):
            for mention in (tagged := Tagged.of(row.text, row.label)).mentions:
                self._mentions[mention.type][tagged.surface(mention)] = None

    def options(self, segments: Segments, guard: Guard) -> list[Option]:
        text, options = segments.tagged.text, list[Option]()
        types = {(start, end): kind for kind, start, end in segments.tagged.mentions}
        for place in guard.free(text, list(types)):
            own = text[place[0] : place[1]]
            others = self._others(types[place], scripts_of(own) or scripts_of(text))
            if others and others != [own]:
                options.append(partial(_replacing, place, others, guard, own=own))
        return options

    def _others(self, kind: str, scripts: frozenset[str]) -> list[str]:
        if (key := (kind, scripts)) not in self._fitting:
            self._fitting[key] = [one for one in self._mentions[kind] if scripts_of(one) <= scripts]
        return self._fitting[key]


class SynonymReplacement(_Rule):
    """A capital within an entity marks a name, which has no synonyms."""

    synonyms: Synonyms

    @classmethod
    def from_config(cls, config: Config) -> Self:
        made = super().from_config(config)
        made.synonyms = open_synonyms(config)
        return made

    def learn_from(self, request: Request) -> None:
        self.synonyms.learn_from([*request.examples, *request.corpus])

    def generate(self, request: Request) -> list[list[Variant]]:
        self.synonyms.look_up([Draft(row.text, request.guard) for row in request.rows if row.label])
        return super().generate(request)

    def options(self, segments: Segments, guard: Guard) -> list[Option]:
        text, options = segments.tagged.text, list[Option]()
        for place, words in self.synonyms.choices(Draft(text, guard)):
            if segments.is_entity(place):
                own = text[place[0] : place[1]]
                words = [
                    w for w in words if not own[0].isupper() and scripts_of(w) == scripts_of(own)
                ]
            if words and segments.number_of(place) is not None:
                cased = [spans.match_case(w, text, place) if w.islower() else w for w in words]
                options.append(partial(_replacing, place, cased, guard))
        return options


class SegmentShuffle(_Rule):
    def options(self, segments: Segments, guard: Guard) -> list[Option]:
        text, within = segments.tagged.text, defaultdict(list)
        for place in guard.free(text, list(_tagged_tokens(segments.tagged))):
            # A word that needs spaces must not move to where there are none.
            spaceless = spans.is_spaceless(text[place[0]])
            within[segments.number_of(place), spaceless].append(place)
        return [partial(_shuffling, text, places) for places in within.values() if len(places) > 1]


def _tagged_tokens(tagged: Tagged) -> dict[Bounds, str]:
    """The tokens that are words, and no punctuation or ending such as 's."""
    tokens = tagged.tokens()
    pairs = zip(tokens, tags_for(tokens, tagged.mentions), strict=True)
    return {place: tag for place, tag in pairs if tagged.text[place[0]].isalnum()}


def _replacing(
    place: Bounds, others: Sequence[str], guard: Guard, random: Random, own: str = ""
) -> Edits:
    while (new := one_of(others, random)) == own:
        pass
    return [(place, new)] if guard.admits(new) else []


def _shuffling(text: str, places: list[Bounds], random: Random) -> Edits:
    words = (text[start:end] for start, end in some_of(places, len(places), random))
    return list(zip(places, words, strict=True))
