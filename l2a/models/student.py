"""The finished model on torch."""

import os
from pathlib import Path

from l2a.data.columns import Columns
from l2a.files import atomic
from l2a.models.device import Device, find_device
from l2a.models.network import Network
from l2a.models.predictor import Predictor, check_new_folder
from l2a.models.storage import load_classifier, save_network
from l2a.tasks import create_task
from l2a.tasks.answers import Logits
from l2a.tasks.task import Task


class Student(Predictor):
    task: Task

    def __init__(self, network: Network, task: Task, columns: Columns) -> None:
        super().__init__(task, columns)
        self.network = network

    def logits(self, texts: list[str]) -> Logits:
        return self.network.final_logits(texts).cpu().numpy()

    def count_cut(self, texts: list[str]) -> int:
        return self.network.count_cut(texts, self.network.window)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a new folder that `l2a.load` reads, and for single texts `transformers` too."""
        check_new_folder(path := Path(folder).expanduser())
        with atomic(path) as partial:
            save_network(self.network, self.task, partial)
            self.describe_in(partial)


def load_saved(folder: Path, kind: str, columns: Columns, device: str) -> Student:
    on = Device(find_device(device))
    network, labels = load_classifier(str(folder), on, use_safetensors=True)
    return Student(network, create_task(kind, labels, paired=bool(columns.pair)), columns)
