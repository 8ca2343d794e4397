"""SetFit and two cheap references, each as its own manual uses it."""

from typing import Any

from measuring import Case
from splits import Records, labels, texts

STUDENT = "sentence-transformers/all-MiniLM-L6-v2"
TEACHER = "sentence-transformers/all-mpnet-base-v2"
# Uncapped, they would take hours for each split. l2a's default takes no more steps than these.
_TEACHER_STEPS, _DISTILLING_STEPS = 100, 300


def setfit(case: Case) -> dict[str, Any]:
    split = case.split()
    model = _trained(STUDENT, split.labelled, case.seed)
    model.save_pretrained("setfit")
    return scored(model.predict(texts(split.test)), split.test)


def setfit_distilled(case: Case) -> dict[str, Any]:
    import torch
    from datasets import Dataset
    from setfit import DistillationTrainer, SetFitModel
    from setfit.sampler import ContrastiveDistillationDataset as Pairs

    def with_indices(pairs: Any, generate: Any = Pairs.generate_pairs) -> None:
        pairs.sentence_labels = [(text, index) for index, text in enumerate(pairs.sentences)]
        generate(pairs)

    # SetFit 1.2.0 draws the pairs before it numbers the texts, so that every target would be 1.
    Pairs.generate_pairs = with_indices
    split, student = case.split(), SetFitModel.from_pretrained(STUDENT)
    rows = Dataset.from_dict({"text": texts(split.labelled + split.rest)})
    arguments = _arguments(case.seed, _DISTILLING_STEPS)
    with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported(), cache_enabled=False):
        teacher = _trained(TEACHER, split.labelled, case.seed, _TEACHER_STEPS)
        DistillationTrainer(teacher, student, arguments, rows).train()
        taught = scored(teacher.predict(texts(split.test)), split.test)["accuracy"]
    return scored(student.predict(texts(split.test)), split.test) | {"teacher": taught}


def tfidf(case: Case) -> dict[str, Any]:
    from sklearn.feature_extraction.text import TfidfVectorizer

    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    return _linear(case, words.fit(texts(case.split().labelled)).transform)


def model2vec(case: Case) -> dict[str, Any]:
    """Static embeddings distilled from the encoder that every other method gets."""
    from model2vec.distill import distill

    return _linear(case, distill(STUDENT, device="cpu").encode)


def scored(predicted: Any, rows: Records) -> dict[str, Any]:
    right = [str(a) == b for a, b in zip(predicted, labels(rows), strict=True)]
    return {"accuracy": sum(right) / len(right)}


def _linear(case: Case, encode: Any) -> dict[str, Any]:
    from sklearn.linear_model import LogisticRegression

    labelled, _, test = case.split()
    head = LogisticRegression(alpha=1 / 30, max_iter=1000).fit(
        encode(texts(labelled)), labels(labelled)
    )
    return scored(head.predict(encode(texts(test))), test)


def _arguments(seed: int, most_steps: int) -> Any:
    from setfit import TrainingArguments

    quiet = {"save_strategy": "no", "report_to": "none", "show_progress_bar": False}
    return TrainingArguments(num_iterations=20, seed=seed, max_steps=most_steps, **quiet)


def _trained(name: str, rows: Records, seed: int, most_steps: int = -1) -> Any:
    from datasets import Dataset
    from setfit import SetFitModel, Trainer

    model = SetFitModel.from_pretrained(name)
    Trainer(model, _arguments(seed, most_steps), Dataset.from_list(rows)).train()
    return model
