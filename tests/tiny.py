"""A planted three-class problem, and randomly initialised models whose vocabularies cover it."""

import string

import torch
import transformers as hf
from tokenizers import (
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

from l2a.environment.assembly import open_episode
from l2a.options import make_job

TOPICS = {
    "Billing": ["invoice", "charge", "payment", "card", "price", "tax"],
    "delivery": ["parcel", "courier", "driver", "box", "tracking", "depot"],
    "log in": ["password", "account", "email", "profile", "code", "username"],
}
FILLERS = "the my your please help with about today again is was still not never very late".split()
CHINESE = "这家店的面很好吃下次还会再来不太贵"
_WORDS = [word for words in TOPICS.values() for word in words] + FILLERS
_SPECIALS = {"cls": "<s>", "pad": "<pad>", "sep": "</s>", "unk": "<unk>", "mask": "<mask>"}


def make_rows(per_class, rng):
    rows = []
    for label, words in TOPICS.items():
        for _ in range(per_class):
            chosen = rng.sample(words, 3) + rng.sample(FILLERS, rng.randint(2, 5))
            rng.shuffle(chosen)
            rows.append({"text": " ".join(chosen), "label": label})
    return rows


def make_episode(rows, tiny, settings=None, **options):
    return open_episode(make_job(rows, settings={**tiny, **(settings or {})}, **options))


def _wordpiece():
    letters = string.ascii_lowercase + string.digits
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *_WORDS, *letters, *CHINESE]
    pieces += [
        *string.punctuation,
        "##ing",
        "##ed",
        "isn",
        "ll",
        *(f"##{c}" for c in letters + CHINESE),
    ]
    return hf.BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)})


def _wrap(tokenizer):
    tokenizer.post_processor = processors.RobertaProcessing(
        ("</s>", 2), ("<s>", 0), add_prefix_space=False
    )
    names = {f"{role}_token": token for role, token in _SPECIALS.items()}
    return hf.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **names)


def _byte_level():
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=list(_SPECIALS.values()),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(
        [*(f" {word}" for word in _WORDS), "Thanks", " Thanks", " thanks", "Xq"], trainer
    )
    return _wrap(tokenizer)


def _sentencepiece():
    pieces = [*_SPECIALS.values(), "▁", *(f"▁{word}" for word in _WORDS), "ing", "ed", "好吃"]
    pieces += [*string.ascii_letters, *string.digits, *string.punctuation, *CHINESE, "é"]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    tokenizer.decoder = decoders.Metaspace()
    return _wrap(tokenizer)


def build_models(folder):
    """Model folders by nickname. They differ in width, depth, head count and tokenizer."""
    wordpiece, byte_level = _wordpiece(), _byte_level()
    recipes = {
        "wordpiece": (hf.BertForMaskedLM, wordpiece, 48, 4, 4),
        "byte_level": (hf.RobertaForMaskedLM, byte_level, 48, 3, 3),
        "sentencepiece": (hf.XLMRobertaForMaskedLM, _sentencepiece(), 32, 1, 2),
        "small": (hf.BertModel, wordpiece, 32, 2, 2),
        "distilbert": (hf.DistilBertModel, wordpiece, 32, 2, 2),
        "electra": (hf.ElectraModel, wordpiece, 32, 2, 2),
        "mpnet": (hf.MPNetModel, byte_level, 32, 2, 2),
        "modernbert": (hf.ModernBertModel, wordpiece, 32, 2, 2),
        "albert": (hf.AlbertModel, wordpiece, 32, 2, 2),
        "no_attention": (hf.FNetModel, wordpiece, 32, 2, 2),
        "llama": (hf.LlamaForCausalLM, byte_level, 32, 2, 2),
        "gpt2": (hf.GPT2LMHeadModel, byte_level, 32, 2, 2),
    }
    for name, (kind, tokenizer, width, depth, heads) in recipes.items():
        config = kind.config_class(
            vocab_size=len(tokenizer),
            hidden_size=width,
            num_hidden_layers=depth,
            num_attention_heads=heads,
            intermediate_size=2 * width,
            hidden_dim=2 * width,
            max_position_embeddings=66,
            pad_token_id=tokenizer.pad_token_id,
            initializer_range=0.05,
        )
        torch.manual_seed(0)
        model = kind(config)
        # As in a pretrained model, words outweigh positions and gradients are of a usual size.
        model.get_input_embeddings().weight.data *= 8
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    return {name: str(folder / name) for name in recipes}


TYPES = {"money": TOPICS["Billing"], "post": TOPICS["delivery"]}


def make_tagged(count, rng):
    """Each word of a topic is an entity, and `code` continues one."""
    rows = []
    for _ in range(count):
        tokens, tags = [], []
        for _ in range(rng.randint(3, 6)):
            if kind := rng.choice([None, None, *TYPES]):
                words = [rng.choice(TYPES[kind])] + ["code"] * (kind == "post") * rng.randint(0, 1)
                tags += [f"B-{kind}", f"I-{kind}"][: len(words)]
            else:
                words = [rng.choice(FILLERS[:-1])]
                tags.append("O")
            tokens += words
        rows.append({"tokens": tokens, "tags": tags})
    return rows


def make_task_rows(task, count, rng):
    """A planted problem for each task besides the classification of single texts."""
    if task == "entities":
        return make_tagged(count, rng)
    rows = []
    for _ in range(count):
        topics = rng.sample(list(TOPICS), rng.randint(1, 2))
        words = [word for topic in topics for word in rng.sample(TOPICS[topic], 3)]
        text, kept = " ".join([*words, *rng.sample(FILLERS, 2)]), rng.choice([0, 6])
        pair = {"text": text, "text_pair": " ".join(words[:kept] + rng.sample(FILLERS, 2))}
        made = {
            "multi_label": {"text": text, "labels": topics},
            "regression": {
                "text": text,
                "score": 1000 + 250 * ("Billing" in topics) + rng.random(),
            },
            "pairs": pair | {"label": "same" if kept else "other"},
            "scored pairs": pair | {"score": kept + rng.random()},
        }
        rows.append(made[task])
    return rows
