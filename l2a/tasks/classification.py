"""Learning one label for each text."""

from collections.abc import Sequence

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn import functional

from l2a.tasks.class_answers import ClassAnswers

# Cosines lie between -1 and 1, too close together to serve as logits.
_COSINE_SCALE = 10.0
_INVERSE_REGULARISATION = 30.0


class Classification(ClassAnswers):
    """Targets are probabilities over the labels. See `Task` for each method's meaning."""

    problem_type = "single_label_classification"

    def __init__(self, labels: Sequence[str]) -> None:
        super().__init__(labels)
        self._index = {label: index for index, label in enumerate(self.labels)}

    def targets(self, labels: Sequence[str | None]) -> Tensor:
        count = len(self.labels)
        indices = torch.tensor([self._index[label] if label else count for label in labels])
        return functional.one_hot(indices, count + 1)[:, :count].float()

    def soften(self, logits: Tensor, temperature: float = 1.0) -> Tensor:
        return (logits / temperature).softmax(dim=-1)

    def label_loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(logits, targets, reduction="none")

    def divergence(
        self, logits: Tensor, teacher_logits: Tensor, temperature: float = 1.0
    ) -> Tensor:
        student = (logits / temperature).log_softmax(dim=-1)
        teacher = (teacher_logits / temperature).log_softmax(dim=-1)
        # The square keeps the gradient's size the same at any temperature.
        return (teacher.exp() * (teacher - student)).sum(dim=-1) * temperature**2

    def similarity(self, targets: Tensor, others: Tensor) -> Tensor:
        return functional.normalize(targets, dim=-1) @ functional.normalize(others, dim=-1).T

    def certainty(self, logits: Tensor) -> Tensor:
        best = self.soften(logits).topk(2, dim=-1).values
        return best[:, 0] - best[:, 1]

    def agreement(self, logits: Tensor, targets: Tensor) -> Tensor:
        chosen = targets.gather(1, logits.argmax(dim=-1, keepdim=True))[:, 0]
        return chosen / targets.amax(dim=-1).clamp(min=1e-9)

    def start_head(self, head: nn.Linear, embeddings: Tensor, targets: Tensor) -> None:
        means = functional.normalize(targets.T @ embeddings, dim=-1)
        weight = means * _COSINE_SCALE / embeddings.norm(dim=-1).mean()
        head.load_state_dict({"weight": weight, "bias": torch.zeros(len(weight))})

    def fit_head(
        self, head: nn.Linear, embeddings: Tensor, targets: Tensor, evenness: float
    ) -> None:
        weights = (targets @ targets.sum(dim=0)).cpu().numpy() ** -evenness
        size = float(embeddings.norm(dim=-1).mean())
        fitted = LogisticRegression(C=_INVERSE_REGULARISATION, max_iter=500).fit(
            embeddings.cpu().numpy() / size,
            targets.argmax(dim=-1).cpu().numpy(),
            weights / weights.mean(),
        )
        weight, bias = torch.tensor(fitted.coef_) / size, torch.tensor(fitted.intercept_)
        if len(weight) == 1:
            weight, bias = torch.cat([-weight, weight]) / 2, torch.cat([-bias, bias]) / 2
        # Tuning has set the rows apart, so weights barely move the boundary, and a rare class's
        # new texts fall short of it. Each favoured class adds errors, so many share the shift.
        sizes = targets.sum(dim=0).log().cpu()
        bias -= evenness * (sizes - sizes.mean()) / (len(sizes) - 1)
        head.load_state_dict({"weight": weight, "bias": bias})
