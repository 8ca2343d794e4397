"""The contract that every built-in generator passes, for use in the tests of your own."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from l2a.data.columns import Columns
from l2a.data.labels import CLASSES, LabelForm
from l2a.data.records import Row
from l2a.errors import L2AError
from l2a.generators import spans
from l2a.generators.checked import CheckedGenerator, create_generators
from l2a.generators.guard import Guard, count_negations
from l2a.generators.protocol import Request, Variant
from l2a.options import make_job
from l2a.randomness import generator_for
from l2a.tasks import form_of
from l2a.tasks.entities.tagged import Mention, Tagged

#: Each text, with the pieces that an edit may remove or move, but not respell.
HARD_TEXTS: dict[str, tuple[str, ...]] = {
    "the parcel was late again and the box was still wet": (),
    "please help with my invoice. The payment failed. My card is new.": (),
    "the driver did not call and we haven't had the parcel": ("haven't",),
    "ESA's U.S. depot sent my eBook today": ("ESA's", "U.S.", "eBook"),
    "charge €12.50 for v3.0.1 at https://shop.example/p?q=my or ask kim@shop.example": (
        "€12.50",
        "v3.0.1",
        "https://shop.example/p?q=my",
        "kim@shop.example",
    ),
    "help with order 17\r\n\t\t18 is late\u00a0today": ("17\r\n\t\t18",),
    "my Müller crème arrived 👩‍🔧 with the 🧾🧾 invoice": ("Müller", "crème", "👩‍🔧", "🧾🧾"),
    "the code shows [MASK] and <mask> and [SEP] today": ("[MASK]", "<mask>", "[SEP]"),
    "ze\u200bro \u200b width in my profile": ("ze\u200bro",),
    "=SUM(B2:B9) <img/src=x> is in my email": ("=SUM(B2:B9)", "<img/src=x>"),
    "这家店很好吃，不太贵。下次还会再来。": (),
    "この店のラーメンは高くない。また来ます。": (),
    "thanks": (),
    "NA": (),
    "020 7946 0000": (),
    "?!": (),
    "the courier took my box to the depot. " * 40 + "Ticket #4711": ("#4711",),
}
_PROTECTED = {"generation.protect": ["parcel", "my card"], "generation.protect_patterns": ["好吃"]}
_UNKNOWN = re.compile(r"\[UNK\]|<unk>|\ufffd|(?<!\S)##\w|▁|Ġ")
_SPACE_WITHIN = re.compile("[\u3001-\u9fff，] +[\u3001-\u9fff，]")
_EXACT = re.compile(r"\d|@|://")
_ENTITIES = re.compile(
    "(?P<who>the driver|the courier|Müller|这家店)|(?P<what>box|invoice|payment|crème)"
)
_PER_ROW = 6


def check_generator(generator: Any, settings: Mapping[str, Any] | None = None) -> None:
    """Raise an `AssertionError` that lists each way in which the generator breaks the contract.

    `generator` is anything that `l2a.augment` takes as one. It is built twice, with `settings`.
    If those name the task `entities`, the rows are tagged.
    """
    job = make_job(None, _PROTECTED, generator=generator, settings=settings)
    columns = Columns(("text",), "label", form=form_of(job.config.task or CLASSES.task))
    rows = [_row(text, index, columns.form) for index, text in enumerate(HARD_TEXTS)]
    corpus = [Row(f"so, {row.text}", None, "unlabeled", row.index) for row in rows]
    guard = Guard.of(job.config.generation)
    request = Request(rows, _PER_ROW, generator_for(0, ""), True, corpus=corpus, protected=guard)
    try:
        checked, again = (create_generators(job, columns=columns)[0] for _ in range(2))
        made, remade = (
            one.generate(replace(request, rng=generator_for(0, "check")))
            for one in (checked, again)
        )
        checked.generate(replace(request, rows=[Row("a text with no label")], keep_label=False))
    except L2AError as error:
        raise AssertionError(str(error)) from error
    faults = [] if any(made) else ["It made no variant of any text."]
    if made != remade:
        faults.append("The same seed gave other variants. Draw from request.rng.")
    found = {}
    for row, variants in zip(rows, made, strict=True):
        for variant in variants:
            for fault in _faults(checked, row, variant, request):
                found[fault, row] = f"{fault}: {row.text!r:.70} became {variant.text!r:.70}"
    if faults := [*faults, *found.values()]:
        raise AssertionError("\n- ".join([f"{checked.name} breaks the contract:", *faults]))


def _row(text: str, index: int, form: LabelForm) -> Row:
    if not form.by_word:
        return Row(text, "ab"[index % 2], index=index)
    mentions = (Mention(str(found.lastgroup), *found.span()) for found in _ENTITIES.finditer(text))
    return Row(text, Tagged(text, tuple(mentions)).label, index=index, classed=False)


def _faults(
    checked: CheckedGenerator, row: Row, variant: Variant, request: Request
) -> Iterator[str]:
    if checked.writes_anew:
        return
    old, new = "\n".join(parent.text for parent in variant.parents(row)), variant.text
    if _UNKNOWN.search(new):
        yield "A tokenizer's symbol came through"
    added = set(new.split()) - set(old.split())
    reordered = new.split() != old.split() and sorted(new.split()) == sorted(old.split())
    for piece in () if reordered else HARD_TEXTS[row.text]:
        if piece not in new and _bare(piece) in _bare(new):
            yield f"The case, accents or spacing of {piece!r} changed"
        elif piece not in new and _EXACT.search(piece) and get_close_matches(piece, added, 1, 0.8):
            yield f"The number or address {piece!r} was respelt"
    if _SPACE_WITHIN.search(new) and not _SPACE_WITHIN.search(old):
        yield "Spaces were added to a text that has none"
    if not replace(request.guard, negations=False).kept(row.text, new):
        yield "A protected word was lost"
    negated = row.classed and count_negations(row.text) != count_negations(new)
    if negated and spans.edit_rate(old, new) <= 0.5:
        yield "A negation came or went where the label is inherited"


def _bare(text: str) -> str:
    return "".join(spans.plain_form(text).replace("\u200b", "").split())
