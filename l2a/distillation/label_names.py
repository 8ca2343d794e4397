"""A label's name as one more row of its class: `card_arrival` says much that five rows may not."""

from collections.abc import Sequence

import regex
import torch
from torch.nn import functional

from l2a.data.records import Row
from l2a.data.sampling import by_label
from l2a.models.network import Network

_JOINT = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})|[_\-./]+")
_WORD = regex.compile(r"\p{L}{2,}")
_ROWS_A_CLASS = 8
# Names are telling if they find their class this part of the way from chance to always.
_TELLING = 0.3


def name_rows(network: Network, rows: Sequence[Row]) -> list[Row]:
    """A row for each label, if the names lie near their own classes. Codes give none."""
    classes = by_label(rows)
    names = [Row(_JOINT.sub(" ", str(label)).lower(), label) for label in classes]
    words = {tuple(_WORD.findall(name.text)) for name in names}
    if () in words or len(words) == 1:
        return []
    examples = [[row.text for row in alike[:_ROWS_A_CLASS]] for alike in classes.values()]
    embedded = network.infer([text for texts in examples for text in texts]).embeddings
    means = torch.stack([part.mean(dim=0) for part in embedded.split(list(map(len, examples)))])
    named = network.infer([name.text for name in names]).embeddings
    # Centred, as all names differ from all texts in the same way.
    named, means = (functional.normalize(side - side.mean(dim=0)) for side in (named, means))
    found = int(((named @ means.T).argmax(dim=1).cpu() == torch.arange(len(names))).sum())
    return names if found >= 1 + _TELLING * (len(names) - 1) else []
