"""TensorBoard curves and examples."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from l2a.data.records import sides
from l2a.environment.episode import Episode
from l2a.environment.rounds import Outcome

_ROUNDS_BETWEEN_CHECKS = 4
_EXAMPLES = 6


class Curves:
    def __init__(self, folder: Path) -> None:
        self._writer = SummaryWriter(str(folder))

    def add_losses(self, model: str, losses: Sequence[Mapping[str, float]], start: int = 0) -> None:
        for step, terms in enumerate(losses, start + 1):
            self.add_scalars({f"{model}_loss/{name}": v for name, v in terms.items()}, step)

    def add_scalars(self, scalars: Mapping[str, float], step: int) -> None:
        for tag, value in scalars.items():
            self._writer.add_scalar(tag, value, step)

    def add_round(self, outcome: Outcome, episode: Episode) -> None:
        self.add_losses("student", outcome.losses, outcome.step - len(outcome.losses))
        scalars = {"selector/keep_rate": outcome.kept.mean()}
        check = outcome.round % _ROUNDS_BETWEEN_CHECKS == 0
        if outcome.rewards is not None:
            scalars["selector/reward"] = outcome.paid.mean()
            # The curve ends with the rewards, since the validation rows then train the student.
            if check or not episode.rewarded:
                scalars |= {f"validation/{k}": v for k, v in episode.validation_scores().items()}
        self.add_scalars(scalars, outcome.step)
        for tag, mask in (("kept", outcome.kept), ("dropped", ~outcome.kept)) if check else ():
            self._writer.add_text(f"examples/{tag}", _examples(outcome, mask), outcome.step)

    def close(self) -> None:
        self._writer.close()


def _examples(outcome: Outcome, mask: np.ndarray) -> str:
    lines = [
        f"{outcome.teacher_labels[i][:300]}: {' | '.join(sides(outcome.candidates[i].text))[:300]}"
        for i in np.flatnonzero(mask)[:_EXAMPLES]
    ]
    # TensorBoard renders Markdown, in which only an indented block stays plain text.
    return textwrap.indent("\n".join(" ".join(line.split()) for line in lines), "    ")
