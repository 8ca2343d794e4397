"""What rule-based generators share: a text is parsed once, and each variant is a few span edits."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from random import Random

from l2a.generators import spans
from l2a.generators.guard import Guard
from l2a.generators.protocol import Request

#: Draws one variant of a text.
Edit = Callable[[Random], str]


class Draft:
    """A text with the words that may be edited."""

    def __init__(self, text: str, guard: Guard) -> None:
        self.text, self.guard = text, guard

    @cached_property
    def places(self) -> list[spans.Bounds]:
        return self.guard.free(self.text, self._all)

    @cached_property
    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in self.places]

    @property
    def length(self) -> int:
        """In words, with those that may not be edited."""
        return max(len(self._all), len(self.text.split()))

    @cached_property
    def _all(self) -> list[spans.Bounds]:
        return spans.words(self.text)


class RuleGenerator(ABC):
    """Draws from Python's generator, which takes a tenth of numpy's time for a single number."""

    guards = True

    def generate(self, request: Request) -> list[list[str]]:
        random = Random(int(request.rng.integers(2**63)))
        drafts = [Draft(text, request.guard) for text in request.texts]
        self.look_up(drafts)
        return [self._variants(draft, request.per_row, random) for draft in drafts]

    def look_up(self, drafts: Sequence[Draft]) -> None:  # noqa: B027
        """Fetch at once what the edits of all these texts will need."""

    @abstractmethod
    def edits(self, draft: Draft) -> list[Edit]:
        """The edits that can change this text. Each variant takes one."""

    def _variants(self, draft: Draft, count: int, random: Random) -> list[str]:
        edits = self.edits(draft)
        return distinct(lambda: one_of(edits, random)(random), draft.text, count) if edits else []


def distinct[T](draw: Callable[[], T], original: T, count: int) -> list[T]:
    """Up to `count` other results. A short text may have fewer, so the attempts are bounded."""
    found = {original: None}
    for _ in range(3 * count + 2):
        found[draw()] = None
        if len(found) > count:
            break
    return list(found)[1:]


def one_of[T](items: Sequence[T], random: Random) -> T:
    return items[int(random.random() * len(items))]


def some_of[T](items: Sequence[T], count: int, random: Random) -> list[T]:
    """Up to `count` of the items, each at most once."""
    if count == 1:
        return [one_of(items, random)]
    left = list(items)
    for index in range(count := min(count, len(left))):
        other = index + int(random.random() * (len(left) - index))
        left[index], left[other] = left[other], left[index]
    return left[:count]


def edit_count(rate: float, length: int) -> int:
    return max(1, int(rate * length))
