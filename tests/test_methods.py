"""Each training method against a value that is worked out by hand or by another route."""

import math
from collections import Counter
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import torch
from tiny import make_episode

import l2a
from l2a import L2AError
from l2a.data.records import Row
from l2a.data.sampling import RowSampler, sampling_for
from l2a.distillation.batch import Batch
from l2a.distillation.heads import start_head
from l2a.distillation.learner import Learner
from l2a.distillation.losses import LabelLoss
from l2a.distillation.methods import create_methods, guesses
from l2a.distillation.methods.calibration import draw_around
from l2a.distillation.methods.protocol import Step
from l2a.distillation.objective import Objective
from l2a.environment.assembly import task_of
from l2a.environment.method_setup import method_setup
from l2a.models.encoders import load_encoder
from l2a.models.interventions import Shift, mixed_logits
from l2a.models.loading import load_masked_lm
from l2a.models.network import Outputs
from l2a.options import make_job
from l2a.settings.methods import CalibrationSettings, MethodName
from l2a.tasks import create_task
from l2a.tasks.inputs import read_corpus

TEXTS = ["help with my parcel today", "the invoice is late again please help", "card"]


def close(found, expected, tolerance=1e-5):
    torch.testing.assert_close(
        found.detach(), torch.as_tensor(expected).detach().to(found), atol=tolerance, rtol=1e-3
    )


def shouting(texts):
    return [[f"{text} very very"] for text in texts]


def whispering(texts):
    return [[f"please {text}"] for text in texts]


def mute(texts):
    return [[] for _ in texts]


class Bench:
    """One method on a tiny network, with a batch of three labelled rows."""

    def __init__(self, tiny, rows, name, settings=None, unlabeled=TEXTS, model=None):
        own = {"generator": "test_methods:shouting", "weak_generator": "test_methods:whispering"}
        base = {"student.methods": [name] if name else [], "consistency": own}
        job = make_job(rows, tiny, base, unlabeled=unlabeled or None, settings=settings)
        config, corpus = job.config, read_corpus(job.inputs, job.config)
        self.task = task_of(corpus)
        self.network = load_encoder(model or config.student.model, 3, config)
        start_head(self.network, self.task, corpus.train)
        methods = create_methods(method_setup(job, corpus, self.task), self.network, config.student)
        objective = Objective({"labels": (1.0, LabelLoss(self.task))})
        self.learner = Learner(self.network, objective, config.student, methods)
        self.method = next(iter(methods.values()))
        self.batch = Batch.of_rows(corpus.train[::15][:3], self.task, torch.device("cpu"))

    def step(self, progress=0.5, probabilities=None):
        outputs = self.network(self.batch.texts)
        if probabilities is not None:
            outputs = Outputs(torch.tensor(probabilities).log(), outputs.embeddings)
        return Step(self.learner, self.batch, outputs, progress, np.random.default_rng(0))

    def p(self, texts):
        return self.network(texts).logits.softmax(dim=1).detach()

    def words(self, text):
        ids = self.network.tokenizer(text, return_tensors="pt")["input_ids"]
        return self.network.model.get_input_embeddings()(ids).detach()

    def from_words(self, words):
        """Logits through `inputs_embeds`, with none of l2a's batching or hooks."""
        states = self.network.model(inputs_embeds=words).last_hidden_state
        return self.network.head(self.network.from_sums(states.sum(dim=1)))


def kl(p, q):
    return (p * (p / q).log()).sum(dim=1)


def normalised(p):
    return p / p.sum(dim=1, keepdim=True)


@pytest.fixture
def bench(tiny, rows):
    return lambda *arguments, **options: Bench(tiny, rows, *arguments, **options)


def test_the_arithmetic_of_guesses():
    p = torch.tensor([[0.6, 0.3, 0.1]])
    close(guesses.sharpened(p, 0.5), [[36 / 46, 9 / 46, 1 / 46]])
    close(guesses.aligned(p, torch.tensor([0.2, 0.3, 0.5]), p[0]), [[0.2, 0.3, 0.5]])
    close(guesses.squared(torch.zeros(1, 2), torch.tensor([[0.9, 0.1]])), [0.32])
    close(guesses.kl(torch.zeros(1, 2), torch.tensor([[1.0, 0.0]])), [math.log(2)])


@pytest.mark.parametrize(
    ("schedule", "threshold"), [("linear", 0.625), ("exp", 0.3116), ("log", 0.9384)]
)
def test_the_three_tsa_schedules_half_way_with_four_classes(schedule, threshold):
    assert guesses.tsa_threshold(schedule, 0.5, 4) == pytest.approx(threshold, abs=1e-4)


def test_tsa_averages_over_the_rows_that_are_not_yet_learnt(bench):
    b = bench("uda")
    step = b.step(0.5, [[0.9, 0.05, 0.05], [0.25, 0.5, 0.25], [0.4, 0.35, 0.25]])
    close(b.learner.terms(step.outputs, step)["labels"].mean(), (math.log(2) + math.log(4)) / 2)


def test_uda_masks_by_the_unsharpened_guess_and_averages_over_all(bench):
    clean = bench("uda").p(TEXTS)
    threshold = float(clean.amax(dim=1).sort().values[:2].mean())
    b = bench("uda", {"consistency.threshold": threshold})
    terms = kl(normalised(clean**2.5), b.p([f"{text} very very" for text in TEXTS]))
    close(b.method.loss(b.step()), terms[clean.amax(dim=1) > threshold].sum() / 3)


def test_fixmatch_gives_the_weak_variants_hard_label_to_the_strong_one(bench):
    b = bench("fixmatch", {"consistency.threshold": 0})
    weak, strong = b.p([f"please {t}" for t in TEXTS]), b.p([f"{t} very very" for t in TEXTS])
    close(b.method.loss(b.step()), -strong[range(3), weak.argmax(dim=1)].log().mean())


def test_the_pi_model_compares_two_passes_with_dropout_under_a_ramp(bench):
    b = bench("pi-model")
    step = b.step(progress=0.15)
    torch.manual_seed(1)
    loss = b.method.loss(step)
    assert not b.network.model.training
    b.network.train()
    torch.manual_seed(1)
    close(loss, 10 / 2 * (b.p(TEXTS) - b.p(TEXTS)).square().sum(dim=1).mean(), 1e-6)
    assert loss > 1e-5


def test_temporal_ensembling_corrects_its_running_mean(bench):
    b = bench("temporal-ensembling")
    for prediction in ([[1.0, 0, 0]], [[0, 1.0, 0]]):
        b.method._remember(["seen"], torch.tensor(prediction))
    close(b.method._guess(["seen", "new"], b.step()), [[0.24 / 0.64, 0.4 / 0.64, 0], [0, 0, 0]])
    assert b.method.loss(b.step()) == 0 < b.method.loss(b.step())


def test_the_mean_teacher_guesses_with_averaged_weights(bench):
    b = bench("mean-teacher", {"consistency.decay": 0.75})
    b.method.loss(b.step())
    before = b.p(TEXTS)
    b.network.head.bias.data += torch.tensor([4.0, 0, 0])
    with torch.no_grad():
        close(b.method._guess(TEXTS, b.step()), normalised(before * torch.tensor([math.e, 1, 1])))
    assert b.network.head.bias[0] == 4


def test_vat_follows_the_gradient_of_the_divergence_from_a_random_start(bench):
    b = bench("vat", unlabeled=TEXTS[:1])
    step, words, clean = b.step(), b.words(TEXTS[0]), b.p(TEXTS[:1])
    length = 0.5 * b.network.model.get_input_embeddings().weight.norm(dim=1).mean()
    torch.manual_seed(1)
    loss = b.method.loss(step)
    torch.manual_seed(1)
    start = (length * (noise := torch.randn_like(words)) / noise.norm()).requires_grad_()
    (gradient,) = torch.autograd.grad(kl(clean, b.from_words(words + start).softmax(1)), start)
    worst = b.from_words(words + length * gradient / gradient.norm()).softmax(1)
    close(loss, kl(clean, worst)[0], 1e-6)
    assert loss > 2 * kl(clean, b.from_words(words + start).softmax(1))


@pytest.mark.parametrize("name", ["mixmatch", "remixmatch", "mixtext"])
def test_the_mixing_relatives_shape_their_guess_and_mix_it_with_the_labels(bench, name):
    b = bench(name, {"consistency.mixing": "sentences"})
    weak = b.p([f"please {text}" for text in TEXTS])
    guess = {"mixmatch": weak, "remixmatch": weak / weak.mean(dim=0), "mixtext": weak + b.p(TEXTS)}
    targets = torch.cat([b.batch.targets, normalised(guess[name] ** 2)])
    partners, step = [3, 4, 5, 0, 1, 2], b.step()

    class Draws(np.random.Generator):
        def beta(self, *_):
            return 0.3

        def permutation(self, count):
            return np.array(partners)

    logits = b.network(b.batch.texts + [f"{text} very very" for text in TEXTS]).logits
    p, t = (
        (0.7 * logits + 0.3 * logits[partners]).softmax(1),
        0.7 * targets + 0.3 * targets[partners],
    )
    unknown = 10 * (p - t).square().sum(dim=1) if name == "mixmatch" else kl(t, p)
    expected = -0.3 * (t * p.log()).sum(dim=1)[:3].mean() + unknown[3:].mean()
    close(b.method.loss(replace(step, rng=Draws(np.random.PCG64(0)))), expected)


@pytest.mark.parametrize(
    ("name", "layers"), [("word-mixup", [0]), ("tmix", [2, 3, 4]), ("sentence-mixup", [4])]
)
def test_mixup_layers_scale_with_the_depth(bench, models, name, layers):
    assert bench(name, model=models["wordpiece"]).method._mixer.layers == layers


@pytest.mark.parametrize("layer", [0, 1])
def test_mixing_equals_running_the_upper_layers_on_blended_states(bench, layer):
    b = bench("tmix")
    model, texts = b.network.model, TEXTS[1:]
    inputs = b.network.tokenizer(texts, padding=True, return_tensors="pt")
    states = model(**inputs, output_hidden_states=True).hidden_states[layer]
    mixed = 0.7 * states + 0.3 * states.flip(0)
    for upper in model.encoder.layer[layer:]:
        mixed = upper(mixed)
    expected = b.network.head(b.network.from_sums(mixed.sum(dim=1)))
    close(mixed_logits(b.network, texts, torch.tensor([1, 0]), 0.7, layer), expected, 1e-4)


@pytest.mark.parametrize("model", ["distilbert", "mpnet", "electra", "byte_level", "modernbert"])
def test_a_text_that_is_wholly_its_partner_gets_the_partners_logits(bench, models, model):
    network = bench("tmix", model=models[model]).network
    mixed = mixed_logits(network, TEXTS[1:], torch.tensor([1, 0]), 0.0, 1)
    close(mixed[1], network(TEXTS[1:2]).logits[0], 1e-4)


def test_fgm_adds_the_gradient_at_each_texts_worst_shift(bench):
    b = bench("fgm")
    length = 0.15 * b.network.model.get_input_embeddings().weight.norm(dim=1).mean()
    total = 0
    for text, target in zip(b.batch.texts, b.batch.targets, strict=True):
        words = b.words(text).requires_grad_()
        plain = -b.from_words(words).log_softmax(1)[0] @ target
        (gradient,) = torch.autograd.grad(plain, words, retain_graph=True)
        total += (
            plain
            - b.from_words(words + length * gradient / gradient.norm()).log_softmax(1)[0] @ target
        )
    weight = b.network.model.encoder.layer[0].output.dense.weight
    (expected,) = torch.autograd.grad(total / 3, weight)
    losses = b.learner._backward(b.batch, 0.5, np.random.default_rng(0))
    close(weight.grad, expected)
    assert losses["fgm"] > losses["labels"]


def test_a_shift_survives_the_recomputation_of_a_large_batch(bench, recomputes):
    network, texts = bench("fgm").network, [f"{TEXTS[1] * 3} {n}" for n in range(120)]
    shift = Shift(network)
    network(texts, around=shift.around).logits[:, 0].sum().backward()
    assert len(shift.offsets) > 1 and all(offset.grad.abs().sum() > 0 for offset in shift.offsets)


def test_smoothing_feeds_the_masked_lms_distribution_through_the_embeddings(
    bench, models, monkeypatch
):
    monkeypatch.setattr("l2a.distillation.methods.smoothing._TOKENS", 10_000)
    b = bench("smoothing")
    mlm, tokenizer = load_masked_lm(models["wordpiece"], b.network.device)
    table, losses = b.network.model.get_input_embeddings().weight, []
    for text, target in zip(b.batch.texts, b.batch.targets, strict=True):
        words = b.words(text)
        guessed = mlm(**tokenizer(text, return_tensors="pt")).logits.softmax(-1) @ table
        words[:, 1:-1] = (0.1 * words + 0.9 * guessed)[:, 1:-1]
        losses.append(-b.from_words(words).log_softmax(1)[0] @ target)
    close(b.method.loss(b.step()), 0.3 * sum(losses) / 3)


def test_calibration_draws_from_the_nearest_classes_gaussian():
    def cross(centre, x, y):
        return torch.tensor([[x, 0], [-x, 0], [0, y], [0, -y]]) + torch.tensor(centre)

    base = [cross([3.0, 0], 3, 0), cross([50.0, 50], 9, 9), cross([0.0, 3], 0, 6)]
    settings = CalibrationSettings(alpha=0.4)
    drawn = draw_around(torch.tensor([0.0, 3]), base, 40_000, settings, np.random.default_rng(0))
    # The two covariances are diag(6, 0) and diag(0, 24). Alpha adds 0.4 of their mean variance.
    close(drawn.mean(dim=0), [1, 2], 0.06)
    close(drawn.T.cov(), [[3 + 3, 0], [0, 12 + 3]], 0.25)


def test_self_training_takes_confident_labels_when_a_round_is_due(bench):
    p = bench("self-training").p(TEXTS)
    threshold = float(p.amax(dim=1).sort().values[:2].mean())
    b = bench("self-training", {"self_training.threshold": threshold})
    assert b.method.loss(b.step(0.3)) is None and b.method.loss(b.step(0.4)) > 0
    expected = {
        t: b.task.labels[q.argmax()] for t, q in zip(TEXTS, p, strict=True) if q.max() > threshold
    }
    assert {row.text: row.label for row in b.method.state["rows"]} == expected and len(
        expected
    ) == 2


def test_entropy_and_the_focal_loss(bench):
    p = [[0.5, 0.25, 0.25], [0.1, 0.8, 0.1], [0.5, 0.25, 0.25]]
    b = bench("entropy", unlabeled=None)
    close(b.method.loss(b.step(0.5, p)), 0.1 * (1.0397 + 0.6390 + 1.0397) / 3, 1e-4)
    b = bench("focal")
    step = b.step(0.5, p)
    close(b.learner.terms(step.outputs, step)["labels"], [0.1733, 0.0089, 0.7798], 1e-4)


def test_class_weights_are_those_of_scikit_learn(tiny, rows):
    from sklearn.utils.class_weight import compute_class_weight

    skewed = rows[:18] + rows[30:36]
    b = Bench(tiny, skewed, None, {"student.sampling": "natural"})
    step = replace(b.step(), batch=replace(b.batch, targets=torch.eye(3)))
    labels = [row["label"] for row in skewed]
    close(
        b.method.label_weights(step),
        compute_class_weight("balanced", classes=np.unique(labels), y=labels),
    )


@pytest.mark.parametrize(("evenness", "rare"), [(0, 0.1), (1, 0.9)])
def test_the_head_evens_classes_out_and_then_favours_the_rare_by_their_odds(evenness, rare):
    task, head = create_task("classification", "ab"), torch.nn.Linear(2, 2)
    task.fit_head(head, torch.ones(20, 2), task.targets("a" * 18 + "bb"), evenness)
    close(head(torch.ones(2)).softmax(0)[1], rare, 0.01)


@pytest.mark.parametrize(
    ("sampling", "rare", "used"), [("over", 0.5, 40), ("under", 0.5, 8), ("natural", 0.1, 40)]
)
def test_resampling(sampling, rare, used):
    rows, rng = (
        [Row(str(n), "rare" if n < 4 else "usual") for n in range(40)],
        np.random.default_rng(0),
    )
    drawn = [row for _ in range(300) for row in RowSampler(rows, sampling).draw(8, rng)]
    assert Counter(row.label for row in drawn)["rare"] / len(drawn) == pytest.approx(rare, abs=0.02)
    assert len(set(drawn)) == used


@pytest.mark.parametrize(
    ("sizes", "expected"), [([10, 10], "over"), ([30, 10], "natural"), ([30] + [3] * 20, "over")]
)
def test_few_skewed_classes_are_drawn_as_they_come(sizes, expected):
    rows = [Row("", str(label)) for label, size in enumerate(sizes) for _ in range(size)]
    assert sampling_for(rows, "auto") == expected


def test_all_methods_combine_for_each_model(rows, test_rows, tiny):
    names = list(get_args(MethodName))
    short = {f"{model}.methods": names for model in ("teacher", "baseline", "student")}
    short |= {"teacher.steps": 6, "baseline.steps": 2, "student.steps": 4, "consistency.ratio": 0.2}
    source = [row | {"label": f"other {row['label']}"} for row in test_rows]
    unlabeled = [f"{row['text']} today" for row in test_rows]
    result = l2a.distill(
        rows, test=test_rows, unlabeled=unlabeled, source=source, settings=tiny | short
    )
    assert (
        result.metrics["teacher"]["accuracy"] > 0.6 and result.metrics["student"]["accuracy"] > 0.5
    )


def test_a_reset_restores_the_methods_state(rows, test_rows, tiny):
    methods = ["mean-teacher", "temporal-ensembling", "remixmatch", "self-training"]
    settings = {"student.methods": methods, "student.steps": 8, "self_training.threshold": 0}
    episode = make_episode(rows, tiny, settings, unlabeled=test_rows)
    first = episode.apply([True] * 32).losses
    episode.reset(0)
    assert episode.apply([True] * 32).losses == first and set(methods) < set(first[-1])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"teacher.methods": ["self-training"]}, "Give --unlabeled"),
        ({"baseline.methods": ["calibration"]}, "in --source, and found 0"),
        (
            {"student.methods": ["smoothing"], "student.model": "byte_level"},
            "matching vocabularies",
        ),
        ({"student.methods": ["tmix"], "student.model": "albert"}, "no separate layers"),
        ({"student.methods": ["vat"], "consistency.mixing": "words"}, "cannot mix"),
        ({"student.methods": ["uda"], "consistency.generator": "crossover"}, "edits of one text"),
        ({"student.methods": ["uda"], "consistency.generator": "test_methods:mute"}, "no variant"),
        ({"student.methods": ["udaa"]}, "'uda'"),
    ],
)
def test_a_method_that_cannot_serve_is_refused_early(
    rows, tiny, models, never_trains, settings, message
):
    model = models[settings.get("student.model", "small")]
    with pytest.raises(L2AError, match=message):
        l2a.distill(rows, settings=tiny | settings | {"student.model": model})
