import json
import shutil

import pytest
import sentencepiece
import torch
import transformers as hf
from tiny import FILLERS

import l2a
from l2a import L2AError
from l2a.testing import HARD_TEXTS, check_generator

pytestmark = pytest.mark.filterwarnings("ignore:Recommended")
FLAN = {"backtranslation.model": "google/flan-t5-small", "precision": "float32"}


@pytest.fixture(scope="module")
def marian(tmp_path_factory):
    """Untrained models for both directions, laid out like those on the Hub."""
    root = tmp_path_factory.mktemp("marian")
    with (pieces := root / "pieces.spm").open("wb") as file:
        sentences = iter([*HARD_TEXTS, *FILLERS, "It came. Zz ~"])
        options = {"model_type": "char", "character_coverage": 1.0, "minloglevel": 2}
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=sentences, model_writer=file, **options
        )
    known = sentencepiece.SentencePieceProcessor(str(pieces))
    vocabulary = [*map(known.id_to_piece, range(len(known))), "<pad>"]
    (root / "vocab.json").write_text(json.dumps({piece: n for n, piece in enumerate(vocabulary)}))
    tokenizer = hf.MarianTokenizer(str(pieces), str(pieces), str(root / "vocab.json"))
    sizes = {
        f"{side}_{name}": 2
        for side in ("encoder", "decoder")
        for name in ("layers", "ffn_dim", "attention_heads")
    }
    pad = tokenizer.pad_token_id
    ends = {
        "pad_token_id": pad,
        "decoder_start_token_id": pad,
        "eos_token_id": tokenizer.eos_token_id,
    }
    model = hf.MarianMTModel(
        hf.MarianConfig(vocab_size=len(vocabulary), d_model=8, **sizes, **ends)
    )
    model.save_pretrained(root / "en-de")
    tokenizer.save_pretrained(root / "en-de")
    shutil.copytree(root / "en-de", root / "de-en")
    return {"backtranslation.model": str(root / "{source}-{target}"), "precision": "float32"}


@pytest.fixture
def translating(marian, monkeypatch):
    """The way there reverses a text, and the way back undoes that and applies `changes`."""
    tokenizer = hf.AutoTokenizer.from_pretrained(
        marian["backtranslation.model"].format(source="en", target="de")
    )
    changes, calls = {"the ": "my "}, []

    def generate(model, input_ids, num_return_sequences, **_):
        texts = [text[::-1] for text in tokenizer.batch_decode(input_ids, skip_special_tokens=True)]
        calls.append(len(texts))
        for old, new in changes.items() if model.name_or_path.endswith("de-en") else ():
            texts = [text.replace(old, new) for text in texts]
        ids = tokenizer(texts, padding=True, return_tensors="pt")["input_ids"]
        started = torch.nn.functional.pad(ids, (1, 0), value=tokenizer.pad_token_id)
        return started.repeat_interleave(num_return_sequences, dim=0)

    monkeypatch.setattr(hf.MarianMTModel, "generate", generate)
    return changes, calls


def vary(text, settings, **options):
    rows = [{"text": text, "label": "a"}]
    return [
        new["text"]
        for new in l2a.augment(rows, generator="backtranslation", settings=settings, **options)
    ]


def test_it_keeps_the_contract(marian, translating):
    check_generator("backtranslation", marian)


def test_a_sentence_that_loses_something_stays_as_it_was(marian, translating):
    changes, calls = translating
    changes |= {
        "not ": "",
        "17": "71",
        "my card is still very late again.": "card.",
        "depot": "box",
    }
    kept = "the box is not late.\n\nthe order is 17. the card is still very late again."
    kept += " the depot is wet! the ☂ came."
    assert vary(f"the box came. {kept}", marian, protect="depot") == [f"my box came. {kept}"]
    assert sum(calls) == 10 and len(calls) < 4


def test_an_untrained_model_runs_and_what_never_ends_is_not_used(marian):
    assert vary("the box came.", marian) == []


def test_a_model_that_cannot_translate_is_refused(models):
    with pytest.raises(L2AError, match="no sequence-to-sequence model"):
        vary("the box came.", {"backtranslation.model": models["small"]})


@pytest.mark.downloads
def test_flan_t5_keeps_the_contract_and_every_sentence():
    check_generator("backtranslation", FLAN)
    variants = vary("The house is very big. I like the garden. We have 2 dogs.", FLAN, per_row=8)
    assert len(variants) > 1 and all(text.count(".") >= 2 and "2" in text for text in variants)
    assert any("garden" in text and "house" in text for text in variants)
