"""Crossover: the start of one text, joined to the end of another with the same label."""

from l2a.data.records import Row
from l2a.generators import spans
from l2a.generators.guard import count_negations
from l2a.generators.protocol import Request, Variant

# Each part keeps at least this share of its text, so that neither parent is merely decorated.
_LEAST_SHARE = 0.25


class CrossoverGenerator:
    """Cuts both texts between words, at about the same share of their lengths."""

    guards = True

    def generate(self, request: Request) -> list[list[Variant]]:
        return [self._variants(row, request) for row in request.rows]

    def _variants(self, row: Row, request: Request) -> list[Variant]:
        peers, variants = request.draw_peers(row, request.per_row), []
        guard = request.guard
        # Spare attempts, since short texts give the same join again.
        for attempt in range(2 * request.per_row if peers else 0):
            peer = peers[attempt % len(peers)]
            first, second = (row, peer) if request.rng.random() < 0.5 else (peer, row)
            share = request.rng.uniform(_LEAST_SHARE, 1 - _LEAST_SHARE)
            start, end = _cut(first.text, share)[0], _cut(second.text, share)[1]
            # A negation that is lost, or joined to other words, may flip the label.
            risky = guard.negations and any(map(count_negations, (row.text, peer.text)))
            new = start and end and start + end != peer.text
            if new and not risky and guard.kept(row.text, start + end):
                variants.append(Variant(start + end, (peer,)))
        return variants


def _cut(text: str, share: float) -> tuple[str, str]:
    starts = spans.word_starts(text)[1:]
    if not starts:
        return "", ""
    position = starts[int(share * len(starts))]
    return text[:position], text[position:]
