"""Networks on disk: a transformers folder with safetensors weights, and no pickle."""

import copy
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn
from transformers import AutoModel, AutoModelForSequenceClassification
from transformers import AutoModelForTokenClassification as AutoTagger

from l2a.errors import L2AError, listing
from l2a.models.device import Device
from l2a.models.loading import load_config, load_model, load_tokenizer, quiet
from l2a.models.network import MeanPooled, Network, StockClassifier
from l2a.models.pairs import PairNetwork
from l2a.models.tagger import Tagger
from l2a.tasks import task_class, task_of_model
from l2a.tasks.task import Task

_HEAD_FILE, CRF_FILE = "head.safetensors", "crf.safetensors"
_STOCK_HEADS = ("ForSequenceClassification", "ForTokenClassification")


def save_network(network: Network, task: Task, folder: Path) -> None:
    """Save a stock model as itself, and any other network as an encoder and a head."""
    model = network.model
    model.config.id2label = dict(enumerate(task.labels))
    model.config.label2id = {label: index for index, label in enumerate(task.labels)}
    model.config.problem_type = task.problem_type
    model.config.l2a_reads = (
        "together" if task.paired and network.reads == "text" else network.reads
    )
    weights = dict(model.state_dict())
    task.release_head(head := copy.deepcopy(network.head))
    if isinstance(network, StockClassifier):
        weights |= {f"{network.head_name}.{k}": value for k, value in head.state_dict().items()}
    network.tokenizer.model_max_length = network.window
    if network.tokenizer.is_fast:
        # The last call's cut would otherwise be saved as the tokenizer's own.
        network.tokenizer.backend_tokenizer.no_truncation()
    with quiet():
        model.save_pretrained(folder, state_dict=weights)
        network.tokenizer.save_pretrained(folder)
    if not isinstance(network, StockClassifier):
        save_file(head.state_dict(), folder / _HEAD_FILE)
    if isinstance(network, Tagger) and (crf := network.crf.state_dict()):
        save_file(crf, folder / CRF_FILE)


def is_classifier(name: str) -> bool:
    """Whether the named model comes with a trained head."""
    architectures = load_config(name).architectures or []
    has_stock_head = any(kind.endswith(_STOCK_HEADS) for kind in architectures)
    return has_stock_head or (Path(name) / _HEAD_FILE).is_file()


def load_classifier(
    name: str, device: Device, max_length: int | None = None, **options: Any
) -> tuple[Network, list[str]]:
    """A trained network and the names of its outputs."""
    config, tokenizer = load_config(name), load_tokenizer(name)
    labels = [str(config.id2label[index]) for index in range(config.num_labels)]
    kind, head_file = task_class(task_of_model(config)), Path(name) / _HEAD_FILE
    if hasattr(config, "l2a_reads") or head_file.is_file():
        # What claims to be from a run must never be read from a pickle.
        options["use_safetensors"] = True
    stock = AutoTagger if kind.form.by_word else AutoModelForSequenceClassification
    model, missing = load_model(
        AutoModel if head_file.is_file() else stock, name, config, **options
    )
    if missing:
        raise L2AError(f"The files of {name} lack the weights {listing(sorted(missing), 3)}.")
    if kind.form.by_word:
        tagger = Tagger(model, tokenizer, device, max_length)
        if (crf_file := Path(name) / CRF_FILE).is_file():
            tagger.crf = _filled(kind(labels).chain(), crf_file).to(device.torch)
        return tagger, labels
    if not head_file.is_file():
        return StockClassifier(model, tokenizer, device, max_length), labels
    pooled = PairNetwork if getattr(config, "l2a_reads", "") == "apart" else MeanPooled
    head = nn.Linear(pooled.head_width(config.hidden_size), len(labels), device="meta")
    return pooled(model, tokenizer, _filled(head, head_file), device, max_length), labels


def _filled(module: Any, file: Path) -> Any:
    try:
        module.load_state_dict(load_file(file), assign=True)
    except (SafetensorError, RuntimeError) as error:
        raise L2AError(f"{file} is damaged: {error}") from None
    return module
