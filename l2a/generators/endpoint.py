"""`lm` through an OpenAI-compatible API."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self
from urllib.parse import urlsplit

import regex

from l2a.config import Config
from l2a.data.records import Row
from l2a.errors import L2AError, needs_extra
from l2a.generators.protocol import Request, Variant
from l2a.settings.generators import LanguageModelSettings

with needs_extra("openai", "lm.endpoint"):
    import openai

_TIMEOUT_SECONDS = 120
_TRIES_FOR_TEXT = 3
# Longer lists grow repetitive, and are cut off.
_MOST_A_REQUEST = 25
_CHARACTERS_A_TOKEN = 5
_LIST_MARK = regex.compile(r"^(?:[-*•]|\d{1,3}[.)])\s+")
_QUOTED = regex.compile(r'^["“]([^"“”]*)["”]$')
_REMARK = regex.compile(
    r"(?i):$|^(?:sure|certainly|of course)[,!.].* here|^here are |^let me know if|^as an ai"
    r"|^(?:i['’]m )?sorry, but i can|^i can(?:not|['’]t) (?:help|assist) with"
)
_THINKING = regex.compile(r"(?s)<think>.*?(?:</think>|$)")


class EndpointGenerator:
    """Sends one request for each row. The key is read from the environment, and never kept."""

    cost = 6.0
    writes_anew = True

    def __init__(self, settings: LanguageModelSettings) -> None:
        address = urlsplit(settings.endpoint or "")
        if address.username or address.password or address.query:
            raise L2AError(
                "lm.endpoint is saved with a run, so it may hold no password or query. Put the key"
                f" in the environment variable {settings.key_variable}."
            )
        if address.scheme not in ("http", "https") or not address.hostname:
            raise L2AError("lm.endpoint must be a URL, such as http://localhost:8000/v1.")
        self.settings, self._answered = settings, False

    @classmethod
    def from_config(cls, config: Config) -> Self:
        return cls(config.lm)

    def generate(self, request: Request) -> list[list[Variant]]:
        settings, count = self.settings, min(request.per_row, _MOST_A_REQUEST)
        peers = [request.draw_peers(row, settings.examples - 1) for row in request.rows]
        shown = [[*others, row] for row, others in zip(request.rows, peers, strict=True)]
        seeds = request.rng.integers(2**30, size=len(shown)).tolist()
        # A local server needs no key, but the client insists on one.
        key = os.environ.get(settings.key_variable, "").strip()
        options = {"max_retries": settings.retries, "timeout": _TIMEOUT_SECONDS}
        client: Any = openai.OpenAI(base_url=settings.endpoint, api_key=key or "none", **options)  # type: ignore[arg-type]
        try:
            with client, ThreadPoolExecutor(settings.requests) as threads:
                written = list(
                    threads.map(lambda r, s: self._ask(client, r, count, s), shown, seeds)
                )
        except (openai.OpenAIError, ValueError) as error:
            raise L2AError(self._explained(error, key)) from None
        self._answered = self._answered or any(written)
        if not self._answered:
            raise L2AError(
                f"The generator 'lm' got only empty replies from {settings.endpoint}, starting"
                f" with row {request.rows[0].id}. Check lm.model."
            )
        pairs = zip(written, peers, strict=True)
        return [[Variant(text, tuple(others)) for text in texts] for texts, others in pairs]

    def _ask(self, client: Any, rows: list[Row], count: int, seed: int) -> list[str]:
        for attempt in range(_TRIES_FOR_TEXT):
            reply = client.chat.completions.create(
                model=self.settings.model,
                messages=[{"role": "user", "content": self._prompt(rows, count)}],
                temperature=self.settings.temperature,
                seed=seed + attempt,
            )
            if texts := [text for c in getattr(reply, "choices", None) or [] for text in _texts(c)]:
                return texts
        return []

    def _prompt(self, rows: list[Row], count: int) -> str:
        label, longest = rows[-1].group, _CHARACTERS_A_TOKEN * self.settings.most_tokens
        examples = "".join(f"- {' '.join(row.text.split())[:longest]}\n" for row in rows)
        heading = f'These texts have the label "{label}":' if label else "Here are some texts:"
        return (
            f"{heading}\n{examples}\nWrite {count} new and varied texts of the same kind, in the"
            ' same language and style. Start each on a new line with "- ", and write nothing else.'
        )

    def _explained(self, error: Exception, key: str) -> str:
        settings = self.settings
        hints: dict[type, str] = {
            openai.AuthenticationError: f"Put a valid key in {settings.key_variable}.",
            openai.RateLimitError: "Lower lm.requests, or raise lm.retries.",
        }
        hint = hints.get(type(error), "Check lm.endpoint and lm.model.")
        # A server may quote the key in its refusal.
        cause = str(error).replace(key, "[key]") if key else str(error)
        return f"The generator 'lm' failed at {settings.endpoint}. {hint} Cause: {cause:.300}"


def _texts(choice: Any) -> list[str]:
    """The lines of a reply, without list marks and the model's own remarks."""
    content = _THINKING.sub("", getattr(choice.message, "content", None) or "")
    lines = [line.strip() for line in content.splitlines() if line.strip()]
    if choice.finish_reason == "length":
        lines = lines[:-1]
    listed = [_LIST_MARK.sub("", line) for line in lines if _LIST_MARK.match(line)]
    if len(listed) < min(2, len(lines)):
        listed = [_LIST_MARK.sub("", line) for line in lines if not _REMARK.search(line)]
    return [_QUOTED.sub(r"\1", line) for line in listed if not line.startswith("```")]
