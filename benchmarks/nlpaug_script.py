"""What a user would write without l2a: nlpaug's variants, and `transformers.Trainer` twice."""

import time
from typing import Any

import numpy as np
import torch
import transformers as hf
from datasets import Dataset
from measuring import Case
from nlpaug.augmenter.word import ContextualWordEmbsAug
from nlpaug.model.lang_models import Bert
from peers import STUDENT, TEACHER, scored
from splits import labels, texts
from torch.nn import functional

MASKED_LM = "distilbert/distilbert-base-uncased"
_TEMPERATURE = 2
# nlpaug calls private methods that transformers 5 no longer has.
Bert.token2id = lambda self, token: self.tokenizer.convert_tokens_to_ids(token)
Bert.id2token = lambda self, index: self.tokenizer.convert_ids_to_tokens(int(index))


def variants(case: Case) -> dict[str, Any]:
    rows, start = texts(case.split().labelled), time.perf_counter()
    made = _vary(rows, 8 * len(rows), case.options["edit_rate"])
    return {"variants a second": len(made) / (time.perf_counter() - start)}


def distill(case: Case) -> dict[str, Any]:
    """The teacher labels each text once, and both models train in bfloat16 where l2a would."""
    (labelled, _, test), asked = case.split(), case.options
    names, rows = sorted(set(labels(labelled))), texts(labelled)
    pool = rows + _vary(rows, asked["variants"], asked["edit_rate"])
    targets = np.eye(len(names))[[names.index(label) for label in labels(labelled)]]
    teacher = _train(TEACHER, rows, targets, 1, *asked["teacher"])
    soft = torch.tensor(_logits(teacher, pool) / _TEMPERATURE).softmax(dim=1).numpy()
    student = _train(STUDENT, pool, soft, _TEMPERATURE, *asked["student"])
    student.save_model("student")
    return scored([names[index] for index in _logits(student, texts(test)).argmax(axis=1)], test)


def _vary(rows: list[str], count: int, rate: float) -> list[str]:
    """Its batched form takes a list. Like lengths side by side spare it padding."""
    augmenter = ContextualWordEmbsAug(MASKED_LM, aug_p=rate, aug_max=None, top_k=100, device="cpu")
    return list(augmenter.augment(sorted(np.resize(rows, count).tolist(), key=len)))


def _train(
    name: str, rows: list[str], targets: Any, temperature: float, steps: int, size: int
) -> Any:
    model = hf.AutoModelForSequenceClassification.from_pretrained(name, num_labels=len(targets[0]))
    tokenizer = hf.AutoTokenizer.from_pretrained(name)
    arguments = hf.TrainingArguments(
        "trainer",
        max_steps=steps,
        per_device_train_batch_size=size,
        per_device_eval_batch_size=64,
        learning_rate=0.04 / model.config.hidden_size,
        bf16=torch.cpu._is_avx512_bf16_supported(),
        use_cpu=True,
        save_strategy="no",
        report_to="none",
    )

    def loss(outputs: Any, wanted: torch.Tensor, **_: Any) -> torch.Tensor:
        return functional.cross_entropy(outputs.logits / temperature, wanted)

    data = Dataset.from_dict({**tokenizer(rows, truncation=True), "labels": targets.tolist()})
    trainer = hf.Trainer(
        model, arguments, train_dataset=data, processing_class=tokenizer, compute_loss_func=loss
    )
    trainer.train()
    return trainer


def _logits(trainer: Any, rows: list[str]) -> Any:
    encoded = trainer.processing_class(rows, truncation=True)
    return trainer.predict(Dataset.from_dict(dict(encoded))).predictions
