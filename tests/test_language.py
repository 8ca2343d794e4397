import string

import pytest
import transformers as hf

import l2a
from l2a import L2AError
from l2a.data.languages import detect
from l2a.data.records import Row
from l2a.fitting import read_fitted
from l2a.language import fit_language, generator_models
from l2a.options import make_job

ENGLISH = ["where is my parcel", "thanks", "ok", "play Despacito by Luis Fonsi", "refund please"]
SPANISH = ["¿Dónde está mi paquete? Todavía no ha llegado.", "Quiero que me devuelvan el dinero"]
CHINESE = ["这家店的面很好吃", "送餐太慢了，下次不来"]


def rows_of(texts):
    return [Row(text) for text in texts]


@pytest.fixture(scope="module")
def english_model(tmp_path_factory):
    words = "although thought enough between another whether themselves anything already would"
    words += " " + " ".join(f"{c} ##{c}" for c in string.ascii_lowercase)
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words.split()]
    folder = tmp_path_factory.mktemp("english")
    hf.BertTokenizer(vocab={piece: n for n, piece in enumerate(pieces)}).save_pretrained(folder)
    hf.BertConfig().save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (ENGLISH, ("en", 0)),
        (SPANISH, ("es", 1)),
        (["acute sinusitis", "otitis media", "diabetes mellitus", "angina pectoris"], ("en", 0)),
        ([*SPANISH, "no funciona", "quiero cancelar", *ENGLISH[:3] * 4], ("es", 0.25)),
        (CHINESE + ENGLISH[:2], ("zh", 0.5)),
        (["この店のラーメンは美味しい"], ("ja", 1)),
        (["0800 555 0199", "???", "🙂"], ("en", 0)),
        (
            ["danke", "gut", "kaputt", "teuer", "lecker", "super", "mies", "kalt", "Preis", "nett"],
            ("de", 1),
        ),
    ],
)
def test_the_language_is_found(texts, expected):
    assert detect(rows_of(texts)) == expected


@pytest.mark.parametrize(("texts", "preset"), [(CHINESE, "chinese"), (SPANISH, "multilingual")])
def test_default_models_give_way_and_other_settings_stay(texts, preset, models):
    job = make_job(None, preset="quick", student=models["small"])
    fitted, (notice,) = fit_language(job, rows_of(ENGLISH), rows_of(texts))
    config, wanted = fitted.config, make_job(None, preset=preset).config
    assert (config.teacher.model, config.mlm.model) == (wanted.teacher.model, wanted.mlm.model)
    assert (config.student.model, config.teacher.steps) == (
        models["small"],
        job.config.teacher.steps,
    )
    assert f"--preset {preset}" in notice


def test_english_leaves_no_mark_that_would_pass_other_data_later():
    assert fit_language(job := make_job(None), rows_of(ENGLISH)) == (job, [])


def test_a_chosen_english_model_is_refused_by_every_job(english_model, never_trains, tmp_path):
    rows = [{"text": f"{text}{n}", "label": text} for text in CHINESE for n in range(4)]
    jobs = [
        lambda: l2a.distill(rows, student=english_model),
        lambda: l2a.record(rows, teacher=english_model, out=tmp_path),
        lambda: l2a.compare(rows, test=rows, arms={"a": {"student.model": english_model}}),
        lambda: l2a.augment(rows, settings={"mlm.model": english_model}),
        lambda: l2a.clean(rows, teacher=english_model),
    ]
    for job in jobs:
        with pytest.raises(L2AError, match=r"only English.*--preset chinese.*language=en"):
            job()
    insisting = make_job(None, student=english_model, settings={"language": "en"})
    assert fit_language(insisting, rows_of(CHINESE)) == (insisting, [])


@pytest.mark.parametrize("generator", ["melm", "code-mix"])
def test_the_tagger_that_filters_variants_knows_the_language(generator):
    job = make_job(None, generator=generator)
    fitted, _ = fit_language(job, rows_of(CHINESE), used=generator_models)
    assert "multilingual" in generator_models(fitted.config)["student.model"]


def test_a_model_that_will_not_be_used_is_not_fetched(monkeypatch):
    fetched = []
    monkeypatch.setattr("l2a.language._english_only", fetched.append)
    rows = [{"text": text, "spans": [[0, 2, "X"]]} for text in ENGLISH * 4 + CHINESE]
    job, _ = read_fitted(make_job(rows, preset="multilingual"))
    assert job.config.student.model in fetched and job.config.lm.model not in fetched


def test_a_few_foreign_texts_get_a_notice(english_model):
    job = make_job(None, teacher=english_model)
    same, (notice,) = fit_language(job, rows_of(ENGLISH * 4 + CHINESE))
    assert same is job and notice.startswith("9% of the texts")


def test_a_preset_that_knows_the_language_stays():
    job = make_job(None, preset="multilingual")
    fitted, notices = fit_language(job, rows_of(CHINESE))
    assert fitted.config.mlm == job.config.mlm and not notices


def test_test_rows_get_a_notice_and_choose_no_model(rows):
    job, corpus = read_fitted(
        make_job(rows, test=[{"text": t, "label": "log in"} for t in CHINESE])
    )
    assert (
        job.config.teacher == l2a.Config().teacher and "test rows are in 'zh'" in corpus.notices[-1]
    )


@pytest.mark.parametrize(
    ("preset", "own", "layers"),
    [("default", 0, 9), ("compact", 0, 5), ("chinese", 1, None), ("default", 1, None)],
)
def test_only_the_presets_own_student_is_cut(models, preset, own, layers):
    job = make_job(None, preset=preset, student=models["small"] if own else None)
    assert fit_language(job, rows_of(CHINESE))[0].config.student.layers == layers


@pytest.mark.parametrize(("texts", "preset"), [(SPANISH, None), (ENGLISH, "multilingual")])
def test_entities_get_a_multilingual_teacher_that_reads_words(texts, preset, monkeypatch):
    monkeypatch.setattr("l2a.language._english_only", lambda _: False)
    rows = [{"text": text, "spans": [[0, 2, "X"]]} for text in texts]
    general = make_job(None, preset="multilingual").config.teacher.model
    for named, expected in ((None, "google-bert/bert-base-multilingual-cased"), (general, general)):
        job, _ = read_fitted(make_job(rows, preset=preset, teacher=named))
        assert job.config.teacher.model == expected


def test_a_teacher_that_has_not_learnt_entailment_reads_pairs_apart():
    rows = [{"text": a, "text_pair": b, "label": a} for a in SPANISH for b in SPANISH]
    teacher = read_fitted(make_job(rows, settings={"teacher.steps": 7}))[0].config.teacher
    assert (teacher.pairs, teacher.steps) == ("apart", 7)
