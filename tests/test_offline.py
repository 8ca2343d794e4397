"""A model that is in the cache, while the Hub does not answer."""

import shutil

import pytest
from huggingface_hub import constants

from l2a import Config, L2AError, hub
from l2a.models.encoders import load_encoder

NAME, COMMIT = "someone/small", "0" * 40


@pytest.fixture
def cached(models, tmp_path, monkeypatch):
    """The model's files, and the requests that were tried."""
    requests, folder = [], tmp_path / "models--someone--small"
    shutil.copytree(models["small"], folder / "snapshots" / COMMIT)
    (folder / "refs").mkdir()
    (folder / "refs/main").write_text(COMMIT)

    def unanswered(_, request, **__):
        requests.append(request)
        raise ConnectionError

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(type(hub.get_session()), "send", unanswered)
    hub._hub_answers.cache_clear()
    yield folder / "snapshots" / COMMIT, requests
    hub._hub_answers.cache_clear()


def test_it_loads_without_asking_for_its_files(cached):
    assert load_encoder(NAME, 2, Config(device="cpu")).width == 32
    assert not [request for request in cached[1] if NAME in str(request.url)]


def test_a_timeout_that_the_system_cannot_wait_for_is_bounded(cached, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    load_encoder(NAME, 2, Config(device="cpu"))
    assert 3600 < constants.HF_HUB_ETAG_TIMEOUT < 2**31 / 1000


def test_a_damaged_one_names_the_folder_to_delete(cached):
    (cached[0] / "model.safetensors").write_bytes(b"half")
    with pytest.raises(L2AError, match=r"delete .*models--someone--small and"):
        load_encoder(NAME, 2, Config(device="cpu"))
