import warnings

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env as check_env_for_sb3
from tiny import make_episode

from l2a import L2AError
from l2a.environment.vec_view import SelectVecEnv


def play(episode, keep):
    outcomes = []
    while not episode.done:
        outcomes.append(episode.apply([keep(c) for c in episode.propose().candidates]))
    return outcomes


def weights(network):
    return torch.cat([weight.detach().flatten() for weight in network.parameters()])


def shuffle_words(texts):
    return [[" ".join(np.random.permutation(text.split())) for _ in range(4)] for text in texts]


@pytest.fixture
def env(rows, tiny):
    return gymnasium.make("l2a:l2a/Select-v0", train=rows, generator=shuffle_words, settings=tiny)


def test_both_checkers_pass(env):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        check_env(env.unwrapped)
        check_env_for_sb3(env)


def test_stock_ppo_trains_on_it_and_a_finished_student_survives_the_reset(env, test_rows):
    agent = PPO("MlpPolicy", env, gamma=0, n_steps=256, seed=0, device="cpu")
    before = weights(agent.policy)
    agent.learn(512)
    assert len(agent.ep_info_buffer) >= 1 and not torch.equal(before, weights(agent.policy))
    episode = env.unwrapped.episode
    finished = episode.student()
    env.reset()
    assert torch.equal(weights(episode.student().network), weights(finished.network))
    assert finished.evaluate(test_rows)["accuracy"] > 0.8


def test_a_seed_replays_a_whole_episode_with_dropout_on(rows, tiny):
    settings = tiny | {"student.dropout": True}
    env = gymnasium.make("l2a/Select-v0", train=rows, settings=settings)

    def replay(seed):
        observation, _ = env.reset(seed=seed)
        trace, terminated = [], False
        while not terminated:
            observation, reward, terminated, truncated, info = env.step(int(observation[0] > 0))
            assert not truncated and observation in env.observation_space
            trace.append((reward, info))
        return trace, weights(env.unwrapped.episode.learner.network).tolist()

    assert replay(1) == replay(1) != replay(2)


def test_a_saved_state_continues_to_the_same_student(rows, tiny):
    episode = make_episode(rows, tiny)
    episode.apply([True, False, False, True] * 8)
    episode.propose()
    state = episode.state_dict()
    play(episode, lambda c: len(c.text) % 2)
    expected = weights(episode.learner.network)
    episode.load_state_dict(state)
    play(episode, lambda c: len(c.text) % 2)
    assert torch.equal(weights(episode.learner.network), expected)


@pytest.mark.parametrize("keep", [lambda c: True, lambda c: False, lambda c: len(c.text) % 3 == 0])
def test_every_selector_gets_the_same_budget_and_dropped_samples_never_train(rows, tiny, keep):
    episode, batches = make_episode(rows, tiny), []
    update = episode.learner.update
    episode.learner.update = lambda batch, *rest: (
        batches.append(batch.texts) or update(batch, *rest)
    )
    outcomes = play(episode, keep)
    assert [len(texts) for texts in batches] == [episode.config.student.batch_size + 8] * 20
    kept = [c.text for outcome in outcomes for c in outcome.candidates if keep(c)]
    labelled = {row.text for row in episode.corpus.train}
    trained = [text for texts in batches for text in texts if text not in labelled]
    assert trained == kept[: len(trained)]
    assert len(trained) >= min(len(kept) - 32, 20 * 8)


def test_nothing_made_of_a_validation_row_is_offered_until_it_stops_serving(rows, tiny):
    def blend(texts):
        return [[f"{text} | {other}" for other in texts] for text in texts]

    episode = make_episode(rows, tiny, generator=blend)
    episode.rewarded_steps = 10
    outcomes = play(episode, lambda c: len(c.text) % 2)

    def tainted(rewarded):
        texts = [
            c.text for o in outcomes if (o.rewards is not None) == rewarded for c in o.candidates
        ]
        return sum(row.text in text for text in texts for row in episode.validation)

    assert tainted(rewarded=True) == 0 < tainted(rewarded=False)
    assert len(episode.rows) == len(rows)


def test_unlabelled_and_source_rows_feed_both_the_generator_and_the_pool(rows, test_rows, tiny):
    episode = make_episode(rows, tiny, unlabeled=test_rows[:30], source=test_rows[30:])
    kinds = {(c.generator, c.parents[0].origin) for c in episode.stream.pool.chunk(0)}
    assert kinds == {
        ("mlm", "train"),
        ("crossover", "train"),
        *((g, o) for g in ("mlm", "crossover", "real") for o in ("unlabeled", "source")),
    }


def test_work_is_bounded_by_the_budget_and_not_by_the_rows(rows, tiny):
    asked = []

    def generator(texts):
        asked.extend(texts)
        return [[f"{text} {len(asked)} {n}" for n in range(8)] for text in texts]

    unlabeled = [f"text {n}" for n in range(20_000)]
    episode = make_episode(
        rows, tiny, {"generation.pool_size": 10**6}, generator=generator, unlabeled=unlabeled
    )
    play(episode, lambda c: True)
    assert len(asked) < 200 and episode.teacher.calls < 600


def test_the_teacher_sees_each_text_once(rows, tiny):
    episode, seen = make_episode(rows, tiny, {"generation.pool_size": 50}), []
    cached = episode.teacher.calls
    network, tokenize = episode.teacher.network, episode.teacher.network.tokenize
    network.tokenize = lambda texts, **options: seen.extend(texts) or tokenize(texts, **options)
    play(episode, lambda c: len(c.text) % 2)
    assert len(seen) == len(set(seen)) == episode.teacher.calls - cached
    assert episode.teacher.calls <= 50 + len(rows)


def test_the_gate_and_the_mixer_decide_what_is_offered(rows, test_rows, tiny):
    episode = make_episode(rows, tiny, {"generation.pool_size": 2000}, unlabeled=test_rows)
    episode.stream.gate = lambda candidates: ["late" in c.text for c in candidates]
    episode.stream.pool.mixer = lambda supplies: [
        float(s == ("mlm", "unlabeled")) for s in supplies
    ]
    assert all("late" in c.text for c in episode.propose().candidates)
    assert {c.parents[0].origin for c in episode.stream.pool.chunk(1)} == {"unlabeled"}


def test_the_vec_view_pays_what_the_gym_view_pays(env):
    episode, actions = env.unwrapped.episode, np.arange(32) % 2
    first, _ = env.reset(seed=0)
    paid = [env.step(action)[1] for action in actions]
    vec = SelectVecEnv(episode)
    vec.seed(episode.state_dict()["position"].seed)
    assert np.array_equal(vec.reset()[0], first)
    assert vec.step(actions)[1] == pytest.approx(paid)
    while not (result := vec.step(actions))[2].any():
        pass
    assert result[2].all() and "terminal_observation" in result[3][0] and episode.step == 0


@pytest.mark.parametrize(
    ("generator", "message"),
    [
        (lambda texts: texts, "list of strings for each text.*train:"),
        (lambda texts: None, "one list of variants for each"),
        (lambda texts: 1 / 0, "lambda.*failed with ZeroDivisionError"),
        (lambda texts: [[text] for text in texts], "made no new text"),
    ],
)
def test_a_broken_generator_is_reported_before_training(
    rows, tiny, never_trains, generator, message
):
    with pytest.raises(L2AError, match=message):
        make_episode(rows, tiny, generator=generator)
