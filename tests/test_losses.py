import math
from itertools import pairwise

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny import make_episode

from l2a import L2AError
from l2a.distillation.alignment import map_layers, shared_units
from l2a.distillation.batch import Anchors, Batch
from l2a.distillation.losses import LabelLoss, LogitLoss, PairwiseLoss
from l2a.environment.rewards import anchors_of
from l2a.models.network import Outputs
from l2a.tasks.classification.task import Classification

TASK = Classification(["a", "b"])
NAMES = ["logits", "pairwise", "embedding", "hidden", "attention"]


def only(name):
    return {f"losses.{other}": float(other == name) for other in ["labels", *NAMES]}


def test_the_logit_loss_is_the_scaled_divergence_of_softened_logits():
    teacher = Outputs(torch.tensor([[2 * math.log(3), 0]]), torch.zeros(1, 1))
    batch = Batch(["t"], torch.zeros(1, 2), torch.tensor([False]), teacher)
    loss = LogitLoss(TASK, 2.0)(Outputs(torch.zeros(1, 2), torch.zeros(1, 1)), batch, None)
    assert loss.item() == pytest.approx(4 * (0.75 * math.log(1.5) + 0.25 * math.log(0.5)))


def test_the_label_loss_ignores_samples_that_only_the_teacher_labelled():
    batch = Batch(["t", "u"], TASK.targets(["a", "a"]), torch.tensor([True, False]))
    outputs = Outputs(torch.tensor([[0.0, 0], [-9, 9]]), torch.zeros(2, 1))
    assert LabelLoss(TASK)(outputs, batch, None).mean().item() == pytest.approx(math.log(2))


def test_the_pairwise_loss_weighs_like_and_unlike_pairs_equally():
    embeddings, targets = torch.tensor([[2, 0], [0.6, 0.8], [0, 1], [1, 0]]), TASK.targets("aabb")
    batch = Batch(list("wxyz"), targets, torch.ones(4, dtype=torch.bool))
    loss, outputs = PairwiseLoss(TASK), Outputs(torch.zeros(4, 2), embeddings)
    assert loss(outputs, batch, None)[0].item() == pytest.approx((0.4**2 + (0 + 1) / 2) / 2)
    anchors = Anchors(embeddings[1:3], targets[1:3])
    assert loss(outputs, batch, anchors)[0].item() == pytest.approx(0.4**2 / 2)


@pytest.mark.parametrize("name", NAMES)
def test_each_loss_alone_trains_across_width_depth_heads_and_tokenizer(rows, tiny, models, name):
    episode = make_episode(rows, tiny, only(name) | {"teacher.model": models["byte_level"]})
    learner, batch = episode.learner, episode.propose().batch

    def loss():
        return learner.objective(learner.outputs(batch.texts), batch)[name].mean().item()

    before = loss()
    for step in range(20):
        learner.update(batch, step / 20, episode.rng("test"))
    assert 0 < loss() < 0.9 * before


def test_with_anchors_no_term_depends_on_the_rest_of_the_batch(rows, tiny):
    episode = make_episode(rows, tiny, {"losses.hidden": 1, "losses.attention": 1})
    learner, texts, anchors = episode.learner, episode.propose().batch.texts, anchors_of(episode)

    def terms(part):
        batch = Batch.taught([], part, episode.task, episode.teacher)
        return learner.objective(learner.outputs(part), batch, anchors)

    together, alone = terms(texts), terms(texts[5:6])
    for name in NAMES:
        assert alone[name].item() == pytest.approx(together[name][5].item(), rel=1e-3, abs=1e-6)


def test_attention_maps_are_free_of_dropout(rows, tiny, models):
    same = {
        "teacher.model": models["small"],
        "teacher.learning_rate": 1e-12,
        "student.dropout": True,
    }
    episode = make_episode(rows, tiny, only("attention") | same)
    assert (
        episode.learner.update(episode.propose().batch, 0.5, episode.rng("test"))["attention"]
        < 1e-9
    )


def test_a_loss_that_cannot_apply_is_an_error(rows, tiny, models, never_trains):
    with pytest.raises(L2AError, match="gives no attention maps"):
        make_episode(rows, tiny, {"losses.attention": 1, "teacher.model": models["no_attention"]})
    with pytest.raises(L2AError, match="needs 2 numbers from 1 to 4"):
        make_episode(rows, tiny, {"losses.hidden": 1, "losses.teacher_layers": [1, 5]})


def test_layers_are_mapped_evenly():
    assert map_layers(4, 12, None) == [3, 6, 9, 12]
    assert map_layers(4, 2, None) == [1, 1, 2, 2]


def test_tokens_that_overlap_form_one_unit():
    ours, theirs = shared_units([(0, 0), (0, 2), (2, 4), (5, 7), (0, 0)], [(0, 0), (0, 4), (0, 0)])
    assert ours.members.tolist() == [[0, 1, 1, 0, 0], [1, 0, 0, 0, 0], [0, 0, 0, 0, 1]]
    assert theirs.members.tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 1]]


@given(st.sets(st.integers(1, 11)), st.sets(st.integers(1, 11)))
def test_units_cover_the_same_characters_on_both_sides(our_cuts, their_cuts):
    def covered(cuts_by_side):
        bounds = [[0, *sorted(cuts), 12] for cuts in cuts_by_side]
        sides = [list(pairwise(b)) for b in bounds]
        for units, offsets in zip(shared_units(*sides), sides, strict=True):
            yield (
                units.members @ torch.tensor([float(end - start) for start, end in offsets])
            ).tolist()

    ours, theirs = covered([our_cuts, their_cuts])
    assert ours == theirs and sum(ours) == 12 and len(ours) == len(our_cuts & their_cuts) + 1
