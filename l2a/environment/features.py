"""What a selector observes. No feature's meaning depends on the task or the number of classes."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from l2a.environment.pool import REAL
from l2a.environment.rounds import Proposal, Values
from l2a.generators.spans import edit_rate

if TYPE_CHECKING:
    from l2a.environment.episode import Episode

#: Gives one number for each candidate.
Feature = Callable[[Proposal, "Episode"], Any]
LIMIT = 5.0


def _agrees_with_parent(logits: Tensor, proposal: Proposal, episode: "Episode") -> Tensor:
    labels = [candidate.parents[0].label for candidate in proposal.candidates]
    agreement = episode.task.agreement(logits, episode.task.targets(labels).to(logits)).cpu()
    return torch.where(torch.tensor([label is None for label in labels]), 0.5, agreement)


def _nearest(proposal: Proposal, episode: "Episode", texts: Sequence[str]) -> Tensor:
    """Each candidate's highest cosine with any of the texts, in the teacher's embedding."""
    if not texts:
        return torch.zeros(len(proposal.candidates))
    others = functional.normalize(episode.teacher.label(texts).embeddings)
    return (functional.normalize(proposal.teacher.embeddings) @ others.T).amax(dim=1)


# These run from 0 to 1 with a fixed meaning, which standardising within a round would destroy.
_ABSOLUTE: dict[str, Feature] = {
    "models_agree": lambda p, e: e.task.agreement(p.student.logits, p.batch.targets),
    "teacher_agrees_with_parent": lambda p, e: _agrees_with_parent(p.teacher.logits, p, e),
    "student_agrees_with_parent": lambda p, e: _agrees_with_parent(p.student.logits, p, e),
    "generated": lambda p, e: [c.generator != REAL for c in p.candidates],
    "from_labelled": lambda p, e: [
        c.parents[0].origin != "source" and c.parents[0].label is not None for c in p.candidates
    ],
    "from_source": lambda p, e: [c.parents[0].origin == "source" for c in p.candidates],
    "progress": lambda p, e: [min(e.step / e.config.student.steps, 1)] * len(p.candidates),
}
_RELATIVE: dict[str, Feature] = {
    "teacher_certainty": lambda p, e: e.task.certainty(p.teacher.logits),
    "student_certainty": lambda p, e: e.task.certainty(p.student.logits),
    "divergence": lambda p, e: e.task.divergence(p.student.logits, p.teacher.logits),
    "edit_rate": lambda p, e: [edit_rate(c.parents[0].text, c.text) for c in p.candidates],
    "closeness": lambda p, e: _nearest(p, e, e.target_texts),
    "novelty": lambda p, e: 1 - _nearest(p, e, e.recently_kept),
}
BUILT_IN = _RELATIVE | _ABSOLUTE


def observe(features: Mapping[str, Values], names: Sequence[str]) -> NDArray[np.float32]:
    """Candidates by features, standardised so that a policy carries over to other data."""
    columns = [_standardise(name, features[name]) for name in names]
    return np.stack(columns, axis=1).clip(-LIMIT, LIMIT).astype(np.float32)


def _standardise(name: str, values: Values) -> Values:
    if name in _ABSOLUTE:
        return 2 * values - 1
    standardised: Values = (values - values.mean()) / (values.std() + 1e-6)
    return standardised
