"""Reaching the Hugging Face Hub, and using its cache where there is no connection."""

from functools import cache
from pathlib import Path

from huggingface_hub import constants, get_session, try_to_load_from_cache

_PATIENCE_SECONDS, _A_DAY = 5, 86_400


def bound_timeout() -> None:
    """Some mirrors advise a timeout of decades, which overflows when a connection is opened."""
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _A_DAY)


def cached_folder(name: str) -> Path | None:
    """Where the cache holds files of the named model, if it does."""
    return snapshot.parents[1] if (snapshot := _snapshot(name)) else None


def cached_commit(name: str) -> str | None:
    """The version of a Hub model that was last loaded."""
    return snapshot.name if (snapshot := _snapshot(name)) else None


def _snapshot(name: str) -> Path | None:
    try:
        file = None if Path(name).exists() else try_to_load_from_cache(name, "config.json")
    # It is no name that the Hub allows.
    except ValueError:
        return None
    return Path(file).parent if isinstance(file, str) else None


def only_from_cache(name: str) -> bool:
    """Without a connection, the library would retry each of a model's files for half a minute."""
    return cached_folder(name) is not None and (constants.HF_HUB_OFFLINE or not _hub_answers())


@cache
def _hub_answers() -> bool:
    try:
        get_session().head(constants.ENDPOINT, timeout=_PATIENCE_SECONDS)
    # The errors are those of whichever HTTP client this version of the library uses.
    except Exception:
        return False
    return True
