import gymnasium
import numpy as np
import pytest
import torch
from scipy.stats import spearmanr
from tiny import make_episode

from l2a import L2AError
from l2a.distillation.batch import Batch
from l2a.environment.rewards import MetricReward, anchors_of


@pytest.mark.parametrize("settings", [{}, {"losses.hidden": 1, "losses.attention": 1}])
def test_the_sample_reward_ranks_like_real_keep_against_drop_updates(rows, tiny, settings):
    episode = make_episode(rows, tiny, settings)
    episode.apply([True] * 32)
    texts, worth, anchors = episode.propose().batch.texts, episode.worth(), anchors_of(episode)
    learner, task = episode.learner, episode.task
    trainable = [weight for weight in learner.network.parameters() if weight.requires_grad]
    start = learner.state_dict()
    labelled = Batch.taught(episode.rows[::4], [], task, episode.teacher)
    validation = Batch.of_rows(episode.validation, task, torch.device("cpu"))

    def validation_loss_after_a_step(kept):
        loss = learner.objective(learner.outputs(labelled.texts), labelled)["total"].mean()
        if kept:
            sample = Batch.taught([], kept, task, episode.teacher)
            term = learner.objective(learner.outputs(kept), sample, anchors)["total"].sum()
            loss = loss + term / (len(labelled.texts) + 1)
        learner.network.zero_grad()
        loss.backward()
        torch.optim.SGD(trainable, lr=1e-4).step()
        logits = learner.network.infer(validation.texts).logits
        learner.load_state_dict(start)
        return task.label_loss(logits.double(), validation.targets).mean().item()

    dropped = validation_loss_after_a_step([])
    gains = [dropped - validation_loss_after_a_step([text]) for text in texts]
    assert spearmanr(gains, worth).statistic >= 0.9


def test_scoring_leaves_the_student_as_it_was_and_pays_centred_ranks(rows, tiny):
    episode = make_episode(rows, tiny)
    before = episode.learner.state_dict()["weights"]
    worth = episode.worth()
    assert all(map(torch.equal, before, episode.learner.state_dict()["weights"], strict=True))
    assert np.sort(worth) == pytest.approx(np.arange(-31, 32, 2) / 32)
    assert episode.apply([True] * 16 + [False] * 16).rewards == pytest.approx(
        [*worth[:16], *-worth[16:]]
    )


def share_of_billing(labels, predicted):
    return predicted.count("Billing") / len(labels)


@pytest.mark.parametrize("metric", ["accuracy", "macro_f1", "loss", share_of_billing])
def test_the_metric_reward_adds_up_to_the_change_in_the_metric(rows, tiny, metric):
    # The planted problem is solved from the start, so a ruinous rate is what moves the metric.
    tiny = tiny | {"student.learning_rate": 0.1}
    env = gymnasium.make("l2a/Select-v0", train=rows, reward=MetricReward(metric), settings=tiny)
    episode = env.unwrapped.episode

    def measure():
        labels = [row.label for row in episode.validation]
        logits = episode.learner.network.infer([row.text for row in episode.validation]).logits
        if metric == "loss":
            return -torch.nn.functional.cross_entropy(logits, episode.task.targets(labels)).item()
        predicted = episode.task.decode(logits)
        return (
            metric(labels, predicted)
            if callable(metric)
            else episode.task.metrics(predicted, labels)[metric]
        )

    env.reset(seed=0)
    start, paid = measure(), []
    while not episode.done:
        paid.append(env.step(1)[1])
    assert measure() != start
    assert sum(paid) == pytest.approx(measure() - start, abs=1e-6)
    assert not any(reward for index, reward in enumerate(paid) if index % 32 != 31)


def test_a_plain_function_serves_as_the_reward(rows, tiny):
    def length(proposal, episode):
        return [len(candidate.text) for candidate in proposal.candidates]

    env = gymnasium.make("l2a/Select-v0", train=rows, reward=length, settings=tiny)
    _, first = env.reset(seed=0)
    _, kept, _, _, second = env.step(1)
    assert (kept, env.step(0)[1]) == (len(first["text"]), -len(second["text"]))


def test_a_reward_of_the_wrong_shape_is_named(rows, tiny):
    with pytest.raises(L2AError, match=r"reward .*lambda.* one finite value for each of the 32"):
        make_episode(rows, tiny, reward=lambda proposal, episode: 1.0).worth()


def test_a_measure_that_is_not_finite_is_named(rows, tiny):
    episode = make_episode(rows, tiny, reward=MetricReward(lambda *_: float("nan")))
    with pytest.raises(L2AError, match="must measure a finite number"):
        episode.apply([True] * 32)
