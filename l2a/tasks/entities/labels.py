"""Entities as files hold them: a tag for each token, or spans of characters."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from l2a.data.cells import listed
from l2a.data.formats.line_formats import check_tag
from l2a.data.labels import LabelForm, name_in
from l2a.data.records import TOKEN_NAMES, Record, Row, folded
from l2a.data.words import Bounds, word_bounds
from l2a.errors import L2AError
from l2a.tasks.entities.tagged import (
    BETWEEN_TAGS,
    Mention,
    Tagged,
    mentions_in,
    split_tags,
    tags_for,
)

_SPAN_KEYS = (
    ("start", "start_offset", "start_char", "begin"),
    ("end", "end_offset", "end_char"),
    ("label", "type", "labels", "tag", "entity_group", "entity"),
)


def holds_spans(items: Sequence[Any]) -> bool:
    return any(isinstance(item, Mapping | list | tuple) for item in items)


class Tags(LabelForm):
    task = "entities"
    classes = False
    by_word = True
    column_names = ("spans", "entities", "ner_tags", "tags")
    written_as = ("spans", "tokens", "tags")

    def read(
        self, text: str, tokens: list[str] | None, cell: Any, place: str, column: str
    ) -> tuple[str, str | None]:
        items = listed(cell)
        items = name_in(cell, place, column).split() if items is None else items
        if holds_spans(items) or not (items or (tokens and column not in self.column_names[:2])):
            tagged = Tagged(text, _read_spans(text, items, place))
        else:
            tokens = text.split() if tokens is None else tokens
            if len(tokens) != len(items):
                raise L2AError(f"{place}: there are {len(tokens)} tokens and {len(items)} tags.")
            tagged = Tagged.from_tokens(tokens, [check_tag(tag, place) for tag in items])
        for mention in tagged.mentions:
            if not word_bounds(tagged.surface(mention)):
                raise L2AError(f"{place}: an entity of type {mention.type!r} holds no word.")
        return tagged.text, tagged.label or None

    def remarks(self, text: Any, cell: Any, name: str) -> list[str]:
        if not holds_spans(items := listed(cell) or []):
            return []
        if not isinstance(text, str):
            raise L2AError(
                f"{name} has spans and tokens, but no text in which to count characters. Add a"
                " `text` column, or give a tag for each token."
            )
        within = {at for start, end in word_bounds(text) for at in range(start + 1, end)}
        spans = (_span(item, "") for item in items)
        cut = sum(start in within or end in within for _, start, end in spans)
        return ["spans that end or start within a word, and were widened to it"] * cut

    def names(self, label: str) -> list[str]:
        return [tag[2:] for tag in split_tags(label) if tag[0] == "B"]

    def respelt(self, label: str, spelling: Mapping[str, str]) -> str:
        return BETWEEN_TAGS.join(tag[:2] + spelling.get(tag[2:], "") for tag in split_tags(label))

    def label_for(self, name: str) -> str:
        return Tagged(name, (Mention(name, 0, len(name)),)).label

    def value(self, label: str) -> list[str]:
        return split_tags(label)

    def told(self, text: str, label: str) -> str:
        tagged = Tagged.of(text, label)
        return ", ".join(f"{tagged.surface(one)} ({one.type})" for one in tagged.mentions) or "none"

    def written(self, text: str, label: str | None) -> dict[str, Any]:
        tagged = Tagged.of(text, label)
        tokens = tagged.tokens()
        spans = [
            {"start": start, "end": end, "label": kind} for kind, start, end in tagged.mentions
        ]
        return {
            "spans": spans if label else None,
            "tokens": [text[start:end] for start, end in tokens],
            "tags": tags_for(tokens, tagged.mentions) if label else None,
        }

    def restates(self, column: str, record: Record) -> bool:
        """That includes lists with an entry for each token, such as parts of speech."""
        lengths = {len(listed(v) or ()) for k, v in record.items() if folded(k) in TOKEN_NAMES}
        by_token = len(listed(record.get(column)) or ()) in lengths - {0}
        return by_token or folded(column) in ("text", *TOKEN_NAMES, *self.column_names)

    def check_training(
        self, name: str, counts: Mapping[str, int], rows: Sequence[Row]
    ) -> list[str]:
        if not counts:
            raise L2AError(f"Training needs entities, and no row of {name} has one.")
        return []

    def fixed(self, row: Row) -> list[Bounds]:
        return [(start, end) for _, start, end in Tagged.of(row.text, row.label).mentions]

    def inherited(self, row: Row, text: str) -> str | None:
        """An entity is found again as the same occurrence of its words, of as many as before."""
        old, new = _Words(row.text), _Words(text)
        moved = []
        for kind, start, end in mentions_in(split_tags(row.label)):
            before, after = (one.starts_of(old.words[start:end]) for one in (old, new))
            if len(before) != len(after):
                return None
            at = after[bisect_left(before, start)]
            moved.append(Mention(kind, new.bounds[at][0], new.bounds[at + end - start - 1][1]))
        moved.sort(key=lambda mention: mention.start)
        if not row.label or any(a.end > b.start for a, b in pairwise(moved)):
            return None
        return BETWEEN_TAGS.join(tags_for(new.bounds, moved)) or None

    def fits(self, text: str, label: str) -> bool:
        tags = split_tags(label)
        return (
            len(tags) == len(word_bounds(text))
            and all(tags)
            and Tagged.of(text, label).label == label
        )


class _Words:
    def __init__(self, text: str) -> None:
        self.bounds = word_bounds(text)
        self.words = [text[start:end] for start, end in self.bounds]
        self._places, self._found = defaultdict(list), dict[tuple[str, ...], list[int]]()
        for index, word in enumerate(self.words):
            self._places[word].append(index)

    def starts_of(self, phrase: list[str]) -> list[int]:
        if (key := tuple(phrase)) not in self._found:
            starts, size = self._places[phrase[0]], len(phrase)
            self._found[key] = [at for at in starts if self.words[at : at + size] == phrase]
        return self._found[key]


def _read_spans(text: str, items: Sequence[Any], place: str) -> tuple[Mention, ...]:
    spans = sorted({_span(item, place) for item in items}, key=lambda one: (*one[1:], one.type))
    for _, start, end in spans:
        if not 0 <= start < end <= len(text):
            raise L2AError(
                f"{place}: the span from {start} to {end} does not lie in the text, which has"
                f" {len(text)} characters."
            )
    for first, second in pairwise(spans):
        if first.end > second.start:
            raise L2AError(
                f"{place}: the spans {first[1:]} and {second[1:]} overlap. Keep one of them."
            )
    return tuple(spans)


def _span(item: Any, place: str) -> Mention:
    parts = listed(item) or []
    if isinstance(item, Mapping):
        parts = [next((item[key] for key in keys if key in item), None) for keys in _SPAN_KEYS]
    if len(parts) == 3:
        kind = parts[2][0] if isinstance(parts[2], list) and len(parts[2]) == 1 else parts[2]
        start, end, kind = (name_in(one, place, "span") for one in (*parts[:2], kind))
        if start.isdecimal() and end.isdecimal() and kind:
            return Mention(" ".join(kind.split()), int(start), int(end))
    raise L2AError(
        f"{place}: expected a span with a start, an end and a label, found {item!r:.80}."
    )
