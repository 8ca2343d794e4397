"""What the selector kept and dropped."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from l2a.data.sampling import shuffled
from l2a.environment.candidates import REAL, Candidate
from l2a.environment.rounds import Outcome
from l2a.randomness import generator_for
from l2a.reporting.report.passages import edits, shortened
from l2a.tasks.answers import Answers

_SAMPLES, _MOST_PREFERENCES = 8, 8
# Below these, a gap between two keep rates may well be chance.
_LEAST_OFFERS, _LEAST_GAP, _LEAST_ERRORS = 30, 0.02, 3
_ROWS = {"train": "labelled rows", "unlabeled": "unlabelled texts", "source": "source rows"}
_MEANINGS = {
    "teacher_certainty": "The teacher is sure",
    "student_certainty": "The student is sure",
    "divergence": "The student is far from the teacher",
    "edit_rate": "Much of it was edited",
    "closeness": "It is close to your labelled rows",
    "novelty": "It is unlike what was just kept",
    "models_agree": "Student and teacher agree",
    "teacher_agrees_with_parent": "The teacher gives it its parent's label",
    "student_agrees_with_parent": "The student gives it its parent's label",
    "generated": "It is generated",
    "from_labelled": "It comes from a labelled row",
    "from_source": "It comes from the source data",
    "real_target": "It is one of your unlabelled texts",
    "teacher_backs_inherited": "The teacher backs its inherited label",
    "student_backs_inherited": "The student backs its inherited label",
}


class Source(NamedTuple):
    name: str
    offers: int
    keep_rate: float


class Preference(NamedTuple):
    meaning: str
    #: The keep rates of the candidates above and below their round's mean.
    more: float
    less: float


class Sample(NamedTuple):
    pieces: list[tuple[str, str]]
    source: str
    label: str
    chance: float | None


def by_source(outcomes: Sequence[Outcome]) -> list[Source]:
    decisions = defaultdict(list)
    for outcome in outcomes:
        for candidate, kept in zip(outcome.candidates, outcome.kept, strict=True):
            decisions[_source_of(candidate)].append(kept)
    sources = [Source(name, len(kept), float(np.mean(kept))) for name, kept in decisions.items()]
    return sorted(sources, key=lambda source: -source.keep_rate)


def preferences(outcomes: Sequence[Outcome]) -> list[Preference]:
    """Among the features that the selector read, those that go most with its decisions."""
    above, below = defaultdict[str, list[bool]](list), defaultdict[str, list[bool]](list)
    for outcome in outcomes:
        for name, values in outcome.features.items():
            if np.ptp(values):
                above[name] += outcome.kept[values > values.mean()].tolist()
                below[name] += outcome.kept[values <= values.mean()].tolist()
    found = []
    for name, high in above.items():
        if min(len(high), len(low := below[name])) >= _LEAST_OFFERS:
            error = float(np.std(high + low) * (1 / len(high) + 1 / len(low)) ** 0.5)
            more, less = float(np.mean(high)), float(np.mean(low))
            if abs(more - less) > max(_LEAST_GAP, _LEAST_ERRORS * error):
                meaning = _MEANINGS.get(name, f"{name.rpartition(':')[2]} is high")
                found.append(Preference(meaning, more, less))
    return sorted(found, key=lambda one: -abs(one.more - one.less))[:_MOST_PREFERENCES]


def samples(outcomes: Sequence[Outcome], kept: bool, task: Answers) -> list[Sample]:
    """A random few, each as it was decided when it was last offered."""
    last = {c.text: (o, index) for o in outcomes for index, c in enumerate(o.candidates)}
    decided = [(outcome, index) for outcome, index in last.values() if outcome.kept[index] == kept]
    found = []
    for outcome, index in shuffled(decided, generator_for(0, "report"))[:_SAMPLES]:
        candidate, chances = outcome.candidates[index], outcome.keep_probabilities
        label = task.form.told(candidate.text, outcome.teacher_labels[index])
        pieces = edits(candidate.parents[0].text, candidate.text)
        chance = None if chances is None else float(chances[index])
        found.append(Sample(pieces, _source_of(candidate), shortened(label), chance))
    return found


def _source_of(candidate: Candidate) -> str:
    generator, rows = candidate.generator.rpartition(":")[2], _ROWS[candidate.kind.group]
    return f"{rows} as they are" if generator == REAL else f"{generator} on {rows}"
