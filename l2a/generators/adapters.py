"""The augmenters of nlpaug and TextAttack as generators."""

from collections.abc import Callable
from typing import Any

from l2a.errors import L2AError
from l2a.generators.protocol import Request


class Adapter:
    """These libraries know nothing of what is protected, so variants that touch it are dropped."""

    guards = True

    def __init__(self, augmenter: Any, call: Callable[[str, int], Any]) -> None:
        if isinstance(augmenter, type) or not callable(getattr(augmenter, "augment", None)):
            raise L2AError(
                f"Expected an augmenter with an augment method, found {augmenter!r:.80}."
            )
        self._call, kind = call, type(augmenter)
        # What a run records the generator under.
        self.__module__, self.__qualname__ = kind.__module__.partition(".")[0], kind.__qualname__

    def generate(self, request: Request) -> list[Any]:
        return [self._variants(text, request) for text in request.texts]

    def _variants(self, text: str, request: Request) -> Any:
        given = self._call(text, request.per_row)
        if not isinstance(given, list):
            return [given]
        # A blocked variant becomes a copy, which is dropped but shows that the augmenter works.
        return [v if not isinstance(v, str) or request.guard.kept(text, v) else text for v in given]


def from_nlpaug(augmenter: Any) -> Adapter:
    """A generator from an nlpaug augmenter or flow."""
    return Adapter(augmenter, lambda text, count: augmenter.augment(text, n=count))


def from_textattack(augmenter: Any) -> Adapter:
    """A generator from a TextAttack augmenter, which is asked until it has given enough."""

    def variants(text: str, count: int) -> list[Any]:
        found: list[Any] = []
        for _ in range(count):
            given = augmenter.augment(text)
            # With its metrics on, it returns them after the texts.
            found += given[0] if isinstance(given, tuple) else given
            if len(found) >= count:
                break
        return found

    return Adapter(augmenter, variants)
