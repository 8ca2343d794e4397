"""The arithmetic of guessed labels. Each function takes a row of probabilities for each text."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from l2a.settings.methods import Schedule


def sharpened(guesses: Tensor, temperature: float) -> Tensor:
    return (guesses.clamp(min=1e-12).log() / temperature).softmax(dim=1)


def hardened(guesses: Tensor) -> Tensor:
    return functional.one_hot(guesses.argmax(dim=1), guesses.shape[1]).to(guesses)


def aligned(guesses: Tensor, wanted: Tensor, usual: Tensor) -> Tensor:
    """Favour each class by its wanted share, over the share that the model usually gives it."""
    return functional.normalize(guesses * wanted / usual.clamp(min=1e-6), p=1, dim=1)


def kl(logits: Tensor, guesses: Tensor) -> Tensor:
    return (torch.xlogy(guesses, guesses) - guesses * logits.log_softmax(dim=1)).sum(dim=1)


def squared(logits: Tensor, guesses: Tensor) -> Tensor:
    return (logits.softmax(dim=1) - guesses).square().sum(dim=1)


def tsa_threshold(schedule: Schedule, progress: float, classes: int) -> float:
    """The probability of its label above which a labelled row is left out."""
    rise = {
        "none": 1,
        "linear": progress,
        "exp": math.exp(5 * (progress - 1)),
        "log": 1 - math.exp(-5 * progress),
    }[schedule]
    return 1 / classes + (1 - 1 / classes) * rise
