"""A label's name as one more row of its class: `card_arrival` says much that five rows may not."""

from collections import defaultdict
from collections.abc import Sequence

import regex
import torch
from torch.nn import functional

from l2a.config import Recipe
from l2a.data.labels import LabelForm
from l2a.data.records import Row
from l2a.data.words import name_as_words
from l2a.models.network import Network
from l2a.tasks.task import Task

_WORD = regex.compile(r"\p{L}{2,}")
_ROWS_A_CLASS = 8
# Names are telling if they find their class this part of the way from chance to always.
_TELLING = 0.3


def with_names(network: Network, task: Task, rows: Sequence[Row], recipe: Recipe) -> list[Row]:
    """The rows, and one for each label if the recipe asks for that and the names are telling."""
    wanted = recipe.label_names and task.names and network.reads == "text" and not task.paired
    return [*rows, *(name_rows(network, rows, task.form) if wanted else [])]


def name_rows(network: Network, rows: Sequence[Row], form: LabelForm) -> list[Row]:
    """A row for each label, if the names lie near their own classes. Codes give none."""
    classes = defaultdict(list)
    for row in rows:
        for name in form.names(str(row.label)):
            classes[name].append(row)
    names = [
        Row(name_as_words(name), form.label_for(name), classed=form.classes) for name in classes
    ]
    words = {tuple(_WORD.findall(name.text)) for name in names}
    if (() in words and form.classes) or len(words) == 1:
        return []
    examples = [[row.text for row in alike[:_ROWS_A_CLASS]] for alike in classes.values()]
    distinct = list(dict.fromkeys(text for texts in examples for text in texts))
    vectors = dict(zip(distinct, network.infer(distinct).embeddings, strict=True))
    embedded = torch.stack([vectors[text] for texts in examples for text in texts])
    means = torch.stack([part.mean(dim=0) for part in embedded.split(list(map(len, examples)))])
    named = network.infer([name.text for name in names]).embeddings
    # Centred, as all names differ from all texts in the same way.
    named, means = (functional.normalize(side - side.mean(dim=0)) for side in (named, means))
    found = int(((named @ means.T).argmax(dim=1).cpu() == torch.arange(len(names))).sum())
    return names if found >= 1 + _TELLING * (len(names) - 1) else []
