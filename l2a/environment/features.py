"""What a selector observes. No feature's meaning depends on the task or the number of classes."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from l2a import plugins
from l2a.config import Config
from l2a.data.sampling import at_most
from l2a.environment.rounds import Proposal, Values
from l2a.errors import L2AError, listing
from l2a.generators.spans import edit_rate

if TYPE_CHECKING:
    from l2a.environment.episode import Episode

#: Gives one number for each candidate.
Feature = Callable[[Proposal, "Episode"], Any]
LIMIT = 5.0
_STUDENT_TARGETS = 96


def _agrees_with_parent(logits: Tensor, proposal: Proposal, episode: Episode) -> Tensor:
    labels = [candidate.label for candidate in proposal.candidates]
    agreement = episode.task.agreement(logits, episode.task.targets_like(labels, logits)).cpu()
    return torch.where(torch.tensor([label is None for label in labels]), 0.5, agreement)


def _student_backs_inherited(proposal: Proposal, episode: Episode) -> Values:
    inherits = [episode.config.student.inherit_labels and c.label for c in proposal.candidates]
    return np.where(list(map(bool, inherits)), proposal.features["student_agrees_with_parent"], 1)


def _nearest(proposal: Proposal, episode: Episode, texts: Sequence[str]) -> Tensor:
    """Each candidate's highest cosine with any of the texts, in the teacher's embedding."""
    if not texts:
        return torch.zeros(len(proposal.candidates))
    return _highest_cosine(proposal.teacher.embeddings, episode.teacher.label(texts).embeddings)


def _student_closeness(proposal: Proposal, episode: Episode) -> Tensor:
    rows = at_most(episode.rows, _STUDENT_TARGETS, episode.rng("student closeness"))
    others = episode.learner.network.infer([row.text for row in rows]).embeddings
    return _highest_cosine(proposal.student.embeddings, others)


def _highest_cosine(embeddings: Tensor, others: Tensor) -> Tensor:
    return (functional.normalize(embeddings) @ functional.normalize(others).T).amax(dim=1)


# These run from 0 to 1 with a fixed meaning, which standardising within a round would destroy.
_ABSOLUTE: dict[str, Feature] = {
    "models_agree": lambda p, e: e.task.agreement(
        p.student.logits, e.task.soften(p.teacher.logits)
    ),
    "teacher_agrees_with_parent": lambda p, e: _agrees_with_parent(p.teacher.logits, p, e),
    "student_agrees_with_parent": lambda p, e: _agrees_with_parent(p.student.logits, p, e),
    "generated": lambda p, e: [not c.real for c in p.candidates],
    "from_labelled": lambda p, e: [not c.from_source and bool(c.label) for c in p.candidates],
    "from_source": lambda p, e: [c.from_source for c in p.candidates],
    "progress": lambda p, e: [min(e.step / e.config.student.steps, 1)] * len(p.candidates),
}
# Rewards are ranks within a round, so these say nothing in a round where all are alike.
_CENTRED: dict[str, Feature] = {
    "real_target": lambda p, e: [c.real and not c.from_source for c in p.candidates],
    "teacher_backs_inherited": lambda p, e: e.task.agreement(p.teacher.logits, p.batch.targets),
    "student_backs_inherited": _student_backs_inherited,
}
_RELATIVE: dict[str, Feature] = {
    "teacher_certainty": lambda p, e: e.task.certainty(p.teacher.logits),
    "student_certainty": lambda p, e: e.task.certainty(p.student.logits),
    "divergence": lambda p, e: e.task.divergence(p.student.logits, p.teacher.logits),
    "edit_rate": lambda p, e: [edit_rate(c.parents[0].text, c.text) for c in p.candidates],
    "closeness": lambda p, e: _nearest(p, e, e.target_texts),
    "novelty": lambda p, e: 1 - _nearest(p, e, e.recently_kept),
}
BUILT_IN = _RELATIVE | _ABSOLUTE | _CENTRED | {"student_closeness": _student_closeness}
#: What a new policy reads. The one left out costs a pass over the labelled rows in every round.
FOR_POLICIES = (*_RELATIVE, *_ABSOLUTE, *_CENTRED)
#: Those that need no teacher, and so can decide what the teacher sees.
STUDENT_SIDE = (
    "student_certainty",
    "student_closeness",
    "student_agrees_with_parent",
    "student_backs_inherited",
    "edit_rate",
    "generated",
    "from_labelled",
    "from_source",
    "real_target",
)


def create_features(config: Config) -> dict[str, Feature]:
    """The built-in features, and the user's."""
    own = {name: plugins.create("feature", name, {}, config) for name in config.selection.features}
    return BUILT_IN | own


def known_features(names: Sequence[str], features: Collection[str]) -> list[str]:
    """The names, which must all be among the features."""
    if unknown := [name for name in names if name not in features]:
        raise L2AError(f"Unknown feature {listing(unknown)}. Choose from {listing(features, 30)}.")
    return list(names)


def observe(features: Mapping[str, Values], names: Sequence[str]) -> NDArray[np.float32]:
    """Candidates by features, standardised so that a policy carries over to other data."""
    columns = [_standardise(name, features[name]) for name in names]
    return np.stack(columns, axis=1).clip(-LIMIT, LIMIT).astype(np.float32)


def _standardise(name: str, values: Values) -> Values:
    if name in _CENTRED:
        return 2 * (values - float(values.mean()))
    if name in _ABSOLUTE:
        return 2 * values - 1
    standardised: Values = (values - values.mean()) / (values.std() + 1e-6)
    return standardised
