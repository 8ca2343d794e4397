"""Hugging Face models by name or folder, with clear errors and no remote code."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForMaskedLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
)
from transformers.utils import logging

from l2a import progress
from l2a.errors import L2AError
from l2a.hub import bound_timeout, cached_folder, only_from_cache
from l2a.models.device import Device


@contextmanager
def quiet() -> Iterator[None]:
    """Hold back the bars and loading reports of transformers, whose causes l2a checks itself."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def load_config(name: str, layers: int | None = None) -> Any:
    """A model's configuration, cut to its first `layers` if given."""
    with _explained(name):
        config = AutoConfig.from_pretrained(name, **_safely(name))
    if layers is not None:
        if layers > config.num_hidden_layers:
            raise L2AError(f"Cannot keep {layers} layers: {name} has {config.num_hidden_layers}.")
        config.num_hidden_layers = layers
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[:layers]
    return config


def load_tokenizer(name: str, *, padded: bool = True) -> Any:
    """A tokenizer that does not look for special tokens, such as `[MASK]`, in a text."""
    with _explained(name):
        tokenizer = AutoTokenizer.from_pretrained(name, split_special_tokens=True, **_safely(name))
    if padded and tokenizer.pad_token_id is None:
        raise L2AError(f"{name} has no padding token. Choose an encoder, such as a BERT model.")
    # Given a folder with no vocabulary, transformers builds a tokenizer that knows no word.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise L2AError(f"{name} has no tokenizer files. Save the tokenizer beside the model.")
    return tokenizer


def load_model(auto_class: Any, name: str, config: Any, **options: Any) -> tuple[Any, set[str]]:
    """A float32 model in evaluation mode, and the names of the weights its files lacked."""
    # New layers draw random weights, which must not move or depend on the caller's state.
    with _explained(name), progress.bar("Loading a model"), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        model, report = auto_class.from_pretrained(
            name,
            config=config,
            dtype=torch.float32,
            # Named here, because a configuration file could name a remote kernel instead.
            attn_implementation="eager",
            output_loading_info=True,
            **_safely(name) | options,
        )
    return model.eval(), set(report["missing_keys"])


def place(model: Any, device: Device, *, lowered: bool = False) -> Any:
    """Move a model to the device, with its fastest attention there and, if `lowered`, precision."""
    use_attention(model, "sdpa" if device.fuses_attention else "eager")
    return model.to(device.torch, torch.bfloat16 if lowered and device.mixed else None)


def use_attention(model: Any, kind: str) -> None:
    """Switch to `sdpa` or `eager` attention, if the model has that kind."""
    with quiet(), suppress(ValueError):
        model.set_attn_implementation(kind)


def load_masked_lm(name: str, device: Device, *, lowered: bool = True) -> tuple[Any, Any]:
    """A masked language model and its tokenizer."""
    config, tokenizer = load_config(name), load_tokenizer(name)
    model, missing = load_model(AutoModelForMaskedLM, name, config)
    if missing or tokenizer.mask_token_id is None:
        raise L2AError(
            f"{name} has no trained masked-LM head. Set mlm.model to one that has, such as"
            " distilbert/distilbert-base-uncased."
        )
    if not tokenizer.is_fast:
        raise L2AError(f"The tokenizer of {name} gives no character offsets. Change mlm.model.")
    return place(model, device, lowered=lowered), tokenizer


def load_causal_lm(name: str, device: Device, *, lowered: bool = True) -> tuple[Any, Any]:
    """A causal language model and its tokenizer."""
    config, tokenizer = load_config(name), load_tokenizer(name, padded=False)
    model, missing = load_model(AutoModelForCausalLM, name, config)
    if missing or not getattr(config, "is_decoder", True):
        raise L2AError(
            f"{name} is no causal language model. Set lm.model to one, such as"
            " HuggingFaceTB/SmolLM2-135M-Instruct."
        )
    return place(model, device, lowered=lowered), tokenizer


def load_translator(name: str, device: Device) -> tuple[Any, Any]:
    """A sequence-to-sequence model and its tokenizer."""
    config = load_config(name)
    if not config.is_encoder_decoder:
        raise L2AError(
            f"{name} is no sequence-to-sequence model. Set backtranslation.model to one, such as"
            " google/flan-t5-base."
        )
    model, _ = load_model(AutoModelForSeq2SeqLM, name, config)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Recommended: pip install sacremoses")
        return place(model, device, lowered=True), load_tokenizer(name)


def window_of(model: Any, tokenizer: Any) -> int:
    """The most tokens that the model can read."""
    positions = getattr(model.config, "max_position_embeddings", None) or 512
    return int(min(positions - first_position(model), tokenizer.model_max_length))


def first_position(model: Any) -> int:
    """RoBERTa and its relatives count positions from after the padding index."""
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    padding_index = getattr(table, "padding_idx", None)
    return 0 if padding_index is None else int(padding_index) + 1


def _safely(name: str) -> dict[str, Any]:
    return {"trust_remote_code": False, "local_files_only": only_from_cache(name)}


@contextmanager
def _explained(name: str) -> Iterator[None]:
    bound_timeout()
    try:
        with quiet():
            yield
    # A bad name or file raises anything from OSError to the parsers' own types.
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        advice = "Give a Hugging Face model name or a folder. A name's first use needs a connection"
        if cached := cached_folder(name):
            advice = f"If its download is damaged or partial, delete {cached} and go online"
        elif Path(name, "config.json").is_file():
            advice = "Its files are damaged, incomplete or of another kind of model"
        raise L2AError(f"Cannot load the model {name!r}. {advice}. Cause: {reason}") from error
