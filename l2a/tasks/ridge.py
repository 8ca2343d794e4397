"""Least-squares heads, whose answer for a row that they had not seen costs nothing more."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor


class Fit(NamedTuple):
    weight: Tensor
    bias: Tensor
    #: Each row's prediction from a fit to the other rows.
    left_out: Tensor


def fit_ridge(inputs: Tensor, targets: Tensor, penalties: Sequence[float]) -> Fit:
    """With the penalty, in mean squared lengths of the inputs, that predicts unseen rows best."""
    inputs, targets = inputs.cpu().double(), targets.cpu().double()
    centre, mean = inputs.mean(dim=0), targets.mean(dim=0)
    left, values, right = torch.linalg.svd(inputs - centre, full_matrices=False)
    projected, unit = left.T @ (targets - mean), inputs.square().sum(dim=1).mean()

    def fit(penalty: float) -> Fit:
        scales = values / (values.square() + penalty * unit)
        weight = (right.T @ (scales[:, None] * projected)).T
        leverage = left.square() @ (scales * values) + 1 / len(inputs)
        errors = targets - mean - (inputs - centre) @ weight.T
        left_out = targets - errors / (1 - leverage[:, None]).clamp(min=1e-9)
        return Fit(weight.float(), (mean - weight @ centre).float(), left_out.float())

    return min(map(fit, penalties), key=lambda one: float((one.left_out - targets).square().sum()))
