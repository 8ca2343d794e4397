"""Networks on disk: a transformers folder with safetensors weights, and no pickle."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn
from transformers import AutoModel, AutoModelForSequenceClassification

from l2a.errors import L2AError, listing
from l2a.models.device import Device
from l2a.models.loading import load_config, load_model, load_tokenizer, quiet
from l2a.models.network import MeanPooled, Network, StockClassifier
from l2a.tasks.protocol import Task

_HEAD_FILE = "head.safetensors"


def save_network(network: Network, task: Task, folder: Path) -> None:
    """Save a stock classifier as itself, and a mean-pooled network as an encoder and a head."""
    model = network.model
    model.config.id2label = dict(enumerate(task.labels))
    model.config.label2id = {label: index for index, label in enumerate(task.labels)}
    model.config.problem_type = task.problem_type
    weights = dict(model.state_dict())
    head = network.head.state_dict()
    if isinstance(network, StockClassifier):
        weights |= {f"{network.head_name}.{key}": value for key, value in head.items()}
    network.tokenizer.model_max_length = network.window
    if network.tokenizer.is_fast:
        # The last call's cut would otherwise be saved as the tokenizer's own.
        network.tokenizer.backend_tokenizer.no_truncation()
    with quiet():
        model.save_pretrained(folder, state_dict=weights)
        network.tokenizer.save_pretrained(folder)
    if isinstance(network, MeanPooled):
        save_file(head, folder / _HEAD_FILE)


def is_classifier(name: str) -> bool:
    """Whether the named model comes with a trained classification head."""
    architectures = load_config(name).architectures or []
    has_stock_head = any(kind.endswith("ForSequenceClassification") for kind in architectures)
    return has_stock_head or (Path(name) / _HEAD_FILE).is_file()


def load_classifier(
    name: str, device: Device, max_length: int | None = None, **options: Any
) -> tuple[Network, list[str]]:
    """A trained classifier and its labels."""
    config, tokenizer = load_config(name), load_tokenizer(name)
    labels = [str(config.id2label[index]) for index in range(config.num_labels)]
    head_file = Path(name) / _HEAD_FILE
    auto_class = AutoModel if head_file.is_file() else AutoModelForSequenceClassification
    model, missing = load_model(auto_class, name, config, **options)
    if missing:
        raise L2AError(f"The files of {name} lack the weights {listing(sorted(missing), 3)}.")
    if not head_file.is_file():
        return StockClassifier(model, tokenizer, device, max_length), labels
    head = nn.Linear(config.hidden_size, len(labels), device="meta")
    try:
        head.load_state_dict(load_file(head_file), assign=True)
    except (SafetensorError, RuntimeError) as error:
        raise L2AError(f"{head_file} is damaged: {error}") from None
    return MeanPooled(model, tokenizer, head, device, max_length), labels
