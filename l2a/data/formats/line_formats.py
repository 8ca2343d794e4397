"""Text files that are no tables: a text a line, CoNLL's token a line, and fastText's labels."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from l2a.data.records import Line
from l2a.errors import L2AError

#: A tag of IOB1, IOB2, BIOES, BMES or BILOU. Corpora with one type may leave the type out.
TAG = re.compile(r"[Oo]|[BI]|[BIESMLUbiesmlu]-[^\s].*")
_HEADERS = {"tag", "tags", "label", "labels", "ner", "ner_tag", "ner_tags"}
_PREFIX = "__label__"
_FASTTEXT_LABEL = re.compile(rf"(?<!\S){_PREFIX}(\S+)\s*")
_SAMPLE, _WIDEST = 200, 1000


def check_tag(tag: object, place: str) -> str:
    if not (isinstance(tag, str) and TAG.fullmatch(tag := tag.strip())):
        numbered = isinstance(tag, int) or str(tag).isdecimal()
        raise L2AError(
            f"{place}: {tag!r:.60} is no tag. Expected O, or a type after B-, I-, E-, S- or M-,"
            f" such as B-PER.{' Replace numbers by their names.' * numbered}"
        )
    return tag


def looks_like_conll(lines: Iterable[str]) -> bool:
    """Whether most lines are a single word and a tag."""
    rows = [_cells(line[:_WIDEST]) for line in islice(lines, _SAMPLE) if not _is_remark(line)]
    tags = [row[-1] for row in rows if 2 <= len(row) <= 4 and TAG.fullmatch(row[-1])]
    single_words = sum(" " not in row[0] for row in rows if row)
    filled = sum(map(bool, rows))
    # A table's classes may be called O, B and I, but it has no types and no sentences.
    marked = filled < len(rows) or any("-" in tag for tag in tags)
    return marked and "O" in tags and len(tags) > filled / 2 and single_words > 0.9 * filled


def parse_conll(lines: Iterable[str], name: str) -> Iterator[Line]:
    """A record of `tokens` and `tags` for each sentence. The tag is a line's last column."""
    record, width = None, 0
    for number, line in enumerate(lines, start=1):
        if _is_remark(line) and not line.startswith("-DOCSTART-"):
            continue
        if not (cells := _cells(line)) or _is_remark(line):
            yield from filter(None, [record])
            record = None
            continue
        place, first, width = f"{name}, line {number}", not width, width or len(cells)
        if first and width > 1 and cells[-1].lower() in _HEADERS:
            continue
        # The token was itself a space.
        if len(cells) == width - 1 and line[0].isspace() and TAG.fullmatch(cells[-1]):
            cells = ["", *cells]
        if len(cells) != width:
            raise L2AError(
                f"{place}: expected {width} columns as on the first line, found {len(cells)}."
                " Each line needs a token and, last, its tag."
            )
        record = record or Line({"tokens": [], **({"tags": []} if width > 1 else {})}, number)
        record["tokens"].append(cells[0])
        if width > 1:
            record["tags"].append(check_tag(cells[-1], place))
    yield from filter(None, [record])


def looks_like_fasttext(lines: Iterable[str]) -> bool:
    found = [bool(_FASTTEXT_LABEL.search(one)) for one in islice(filter(str.strip, lines), _SAMPLE)]
    return sum(found) > len(found) / 2 or (len(found) > 1 and found[0])


def parse_fasttext(lines: Iterable[str]) -> Iterator[Line]:
    for number, line in enumerate(lines, start=1):
        if line.strip():
            text, labels = _FASTTEXT_LABEL.sub("", line).strip(), _FASTTEXT_LABEL.findall(line)
            yield Line({"text": text, "label": labels or None}, number)


def parse_plain(lines: Iterable[str]) -> Iterator[Line]:
    for number, line in enumerate(lines, start=1):
        if line.strip():
            yield Line({"text": line.rstrip("\r\n")}, number)


def _cells(line: str) -> list[str]:
    """Only tabs part the columns of a line that has one, so that a token may hold a space."""
    return [cell for part in line.split("\t" if "\t" in line else " ") if (cell := part.strip())]


def _is_remark(line: str) -> bool:
    if line.startswith("# "):
        *inner, last = line.split()
        return len(inner) > 3 or "=" in inner or not TAG.fullmatch(last)
    return line.startswith("-DOCSTART-")
