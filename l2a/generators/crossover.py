"""Crossover: the start of one text, joined to the end of another with the same label."""

from dataclasses import replace

from l2a.data.records import Row
from l2a.generators import spans
from l2a.generators.guard import Guard, count_negations
from l2a.generators.protocol import Request, Variant

# Each part keeps at least this share of its text, so that neither parent is merely decorated.
_LEAST_SHARE = 0.25


class CrossoverGenerator:
    """Cuts both texts between words, at about the same share of their lengths."""

    guards = True

    def generate(self, request: Request) -> list[list[Variant]]:
        return [self._variants(row, request) for row in request.rows]

    def _variants(self, row: Row, request: Request) -> list[Variant]:
        guard, peers = request.guard, request.draw_peers(row, request.per_row)
        if guard.negations:
            # A negation that is lost, or joined to other words, may flip the label.
            peers = (
                []
                if count_negations(row.text)
                else [p for p in peers if not count_negations(p.text)]
            )
        starts, variants = {one: _cuts(one.text, guard) for one in (row, *peers)}, []
        # Spare attempts, since short texts give the same join again.
        for attempt in range(2 * request.per_row if peers else 0):
            peer = peers[attempt % len(peers)]
            first, second = (row, peer) if request.rng.random() < 0.5 else (peer, row)
            share = request.rng.uniform(_LEAST_SHARE, 1 - _LEAST_SHARE)
            if starts[first] and starts[second]:
                stop, start = (
                    starts[one][int(share * len(starts[one]))] for one in (first, second)
                )
                text = first.text[:stop] + second.text[start:]
                if text != peer.text and guard.kept(row.text, text):
                    variants.append(Variant(text, (peer,)))
        return variants


def _cuts(text: str, guard: Guard) -> list[int]:
    """The starts of words, except those within something protected."""
    before = [(start - 1, start) for start in spans.word_starts(text)[1:]]
    return [start for _, start in replace(guard, negations=False).free(text, before)]
