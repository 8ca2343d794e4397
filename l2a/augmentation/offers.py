"""Asking the generators for variants, and counting how many each row may still get."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from l2a.data.records import Row
from l2a.errors import L2AError, listing
from l2a.generators.checked import CheckedGenerator
from l2a.generators.protocol import Request, Variant
from l2a.progress import bar
from l2a.randomness import generator_for

_ROWS_A_CALL = 128


class Offer(NamedTuple):
    #: Its place among its row's offers, in which the generators take turns.
    rank: int
    row: Row
    generator: str
    variant: Variant
    label: str | None


class Quota:
    """How many more new rows each row and each class may get."""

    def __init__(self, rows: Sequence[Row], per_row: int | None, balance: bool) -> None:
        self.rows, self.taken = rows, list[Offer]()
        self._sizes = Counter(row.label for row in rows if row.group)
        if balance and len(self._sizes) < 2:
            raise L2AError("Balancing needs labelled rows of at least two classes.")
        self._room = {row.index: per_row or len(rows) for row in rows}
        largest = max(self._sizes.values(), default=0)
        lacking = Counter[str | None]({k: largest - size for k, size in self._sizes.items()})
        self._lacking = lacking if balance else None

    def wanted(self, row: Row) -> int:
        room = self._room[row.index]
        if self._lacking is None:
            return room
        return min(room, math.ceil(self._lacking[row.label] / self._sizes.get(row.label or "", 1)))

    def fill(self, offers: list[Offer]) -> None:
        """Every row gets its first variant before any gets its second."""
        for offer in sorted(offers, key=lambda offer: offer.rank):
            if self._room[offer.row.index] and (
                self._lacking is None or self._lacking[offer.label]
            ):
                self.taken.append(offer)
                self._room[offer.row.index] -= 1
                if self._lacking is not None:
                    self._lacking[offer.label] -= 1

    def shortfall(self) -> list[str]:
        if not (short := +(self._lacking or Counter())):
            return []
        return [f"The classes {listing(short)} stay smaller, by {short.total():,} rows in all."]


class Maker:
    """Asks the generators, each with random numbers of its own, and never offers a text twice."""

    def __init__(self, generators: list[CheckedGenerator], request: Request, seed: int) -> None:
        self._requests = {
            generator: replace(request, rng=generator_for(seed, f"augment {generator.name}"))
            for generator in generators
        }
        self._seen, self._asked, self._made = set(request.texts), False, set[str]()
        self._inherits = request.keep_label

    def offers(self, quota: Quota, spare: int) -> list[Offer]:
        rows, offers = sorted(filter(quota.wanted, quota.rows), key=quota.wanted), list[Offer]()
        self._asked = self._asked or bool(rows)
        with bar("Generating", len(rows)) as advance:
            for count, alike in ((n, list(group)) for n, group in groupby(rows, quota.wanted)):
                for start in range(0, len(alike), _ROWS_A_CALL):
                    offers += self._for(part := alike[start : start + _ROWS_A_CALL], spare * count)
                    advance(len(part))
        return offers

    def barren(self) -> list[str]:
        """Notices about generators that made nothing. For a plug-in, that is an error."""
        for generator in self._requests:
            generator.require_output()
        names = [g.name for g in self._requests if self._asked and g.name not in self._made]
        return [f"The generator {name!r} made no new text from these rows." for name in names]

    def _for(self, rows: list[Row], count: int) -> Iterator[Offer]:
        outputs = [
            (generator, generator.generate(replace(request, rows=rows, per_row=count)))
            for generator, request in self._requests.items()
        ]
        for position, row in enumerate(rows):
            # Generators take turns, and a different one starts for each row.
            first, rank = row.index % len(outputs), 0
            own = [(one, output[position]) for one, output in outputs[first:] + outputs[:first]]
            turns = ((one, made[t]) for t in range(count) for one, made in own if t < len(made))
            for generator, variant in turns:
                label = generator.label_of(row, variant)
                # With no teacher, an edit whose label cannot be known is of no use.
                if self._inherits and not label and variant.parents(row)[0].label:
                    continue
                self._made.add(generator.name)
                if rank < count and variant.text not in self._seen:
                    self._seen.add(variant.text)
                    yield Offer(rank := rank + 1, row, generator.name, variant, label)
