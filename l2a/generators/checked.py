"""Building generators, and the checks that every generator's output passes through."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from l2a import plugins
from l2a.data.columns import Columns
from l2a.data.records import Row
from l2a.errors import L2AError, listing
from l2a.generators.catalogue import ENTRIES, references
from l2a.generators.pairs import Sides
from l2a.generators.protocol import Generator, Request, Variant
from l2a.generators.spans import edit_rate
from l2a.options import Job
from l2a.randomness import generator_for, seeded

# Past this share of other words, a plug-in's variant is a new text with negations of its own.
_MOST_EDITED = 0.5
_PLAIN = Columns(("text",), "label")


class CheckedGenerator:
    """A named generator of either form, seeded and held to the contract."""

    def __init__(
        self,
        name: str,
        generator: Generator | Callable[[list[str]], Any],
        seed: int = 0,
        columns: Columns = _PLAIN,
    ) -> None:
        if not (hasattr(generator, "generate") or callable(generator)):
            raise L2AError(f"The generator {name!r} must be a function or have a generate method.")
        self.name, self.generator = name, generator
        #: Whether it follows `Request.strength`.
        self.graded = bool(getattr(generator, "graded", False))
        #: The time that a variant takes, in teacher calls. A clock would make a seed unrepeatable.
        self.cost = float(getattr(generator, "cost", 0))
        #: Whether its texts are no edits of the row, so that nothing in them can be protected.
        self.writes_anew = bool(getattr(generator, "writes_anew", False))
        #: Whether it has returned any variant yet.
        self.fruitful = False
        self._filtered = not (self.writes_anew or getattr(generator, "guards", False))
        self._learn, self._seed = getattr(generator, "learn_from", None), seed
        self._title, self._first = f"The generator {name!r}", list[Row]()
        self._columns, self._tags = columns, bool(getattr(generator, "tags", False))
        self._sides = None
        if columns.pair and not getattr(generator, "pairs", False):
            self._sides = Sides(mirrors=bool(getattr(generator, "word_for_word", False)))
        if self._tags and not columns.form.by_word:
            raise L2AError(f"{self._title} is for entities, and the task is {columns.form.task}.")
        if getattr(generator, "needs_pairs", False) and not columns.pair:
            raise L2AError(f"{self._title} is for pairs of texts, and these are single.")
        if self._sides and self.writes_anew:
            raise L2AError(f"{self._title} writes single texts, and these are pairs.")

    def generate(self, request: Request) -> list[list[Variant]]:
        """Return each row's variants, without blanks, repeats or copies of the row."""
        self._first = self._first or list(request.rows)
        if self._learn:
            rng = generator_for(self._seed, f"{self.name} learning")
            with seeded(rng), plugins.blamed(self._title):
                lesson = replace(request, rng=rng, examples=request.examples or request.rows)
                self._learn(self._sides.for_learning(lesson) if self._sides else lesson)
            self._learn = None
        if self._columns.form.by_word:
            places = self._columns.form.fixed
            fixed = {} if self._tags else {row.text: places(row) for row in request.rows}
            guard = replace(request.protected, fixed=fixed)
            request = replace(request, protected=guard, most_tokens=None)
        return (
            self._sides.generate(self._checked, request) if self._sides else self._checked(request)
        )

    def label_of(self, row: Row, variant: Variant) -> str | None:
        """The label that a variant of this row was made for or inherits, if that can be known."""
        first = variant.parents(row)[0]
        if variant.label or first.text == variant.text:
            return variant.label or first.label
        if self.writes_anew and (self._columns.pair or not first.classed):
            return None
        if not first.classed and any(other.label != first.label for other in variant.others):
            return None
        return self._columns.form.inherited(first, variant.text)

    def _checked(self, request: Request) -> list[list[Variant]]:
        try:
            output = self._call(request)
        except Exception as error:
            if isinstance(error, L2AError) and self.name in ENTRIES:
                raise
            where = _naming(self._failing(request))
            raise L2AError(
                f"{self._title} failed with {type(error).__name__} on {where}: {error}"
            ) from error
        if not isinstance(output, list | tuple) or len(output) != len(request.rows):
            raise L2AError(
                f"{self._title} must return one list of variants for each of its"
                f" {len(request.rows)} texts, but returned {output!r:.80} for"
                f" {_naming(list(request.rows))}."
            )
        return [self._clean(*pair, request) for pair in zip(request.rows, output, strict=True)]

    def require_output(self) -> None:
        """Refuse a plug-in that has returned nothing for any row."""
        if self._first and not self.fruitful and self.name not in ENTRIES:
            raise L2AError(
                f"{self._title} returned no variant for any row, starting with"
                f" {_naming(self._first[:1])}."
            )

    def _call(self, request: Request) -> Any:
        with seeded(request.rng):
            if hasattr(self.generator, "generate"):
                return self.generator.generate(request)
            return self.generator(request.texts)

    def _failing(self, request: Request) -> list[Row]:
        """Halve the rows for as long as one half fails too."""

        def fails(rows: list[Row]) -> bool:
            try:
                self._call(replace(request, rows=rows))
            except Exception:
                return True
            return False

        rows = list(request.rows)
        while len(rows) > 1:
            halves = rows[: len(rows) // 2], rows[len(rows) // 2 :]
            if not (half := next(filter(fails, halves), None)):
                break
            rows = half
        return rows

    def _clean(self, row: Row, given: Any, request: Request) -> list[Variant]:
        if not (isinstance(given, list | tuple) and all(isinstance(v, _KINDS) for v in given)):
            raise L2AError(
                f"{self._title} must return a list of strings for each text, but returned"
                f" {given!r:.80} for {_naming([row])}."
            )
        variants = [one if isinstance(one, Variant) else Variant(str(one)) for one in given]
        distinct = {v.text: v for v in variants if v.text.strip()}
        self.fruitful = self.fruitful or bool(distinct)
        distinct.pop(row.text, None)
        for one in () if self.name in ENTRIES else distinct.values():
            if one.label and not self._columns.form.fits(one.text, one.label):
                raise L2AError(
                    f"{self._title} gave {one.text!r:.80} the label {one.label!r:.80}, which does"
                    " not fit it. Only tags may be given, as `Tagged.label` writes them."
                )
        new = list(distinct.values())
        if self._filtered:
            new = [variant for variant in new if _allowed(row.text, variant.text, request)]
        if len(new) <= request.per_row:
            return new
        return [new[i] for i in sorted(request.rng.permutation(len(new))[: request.per_row])]


_KINDS = (str, Variant)


def _allowed(text: str, variant: str, request: Request) -> bool:
    if request.guard.kept(text, variant):
        return True
    words_kept = replace(request.guard, negations=False).kept(text, variant)
    return words_kept and edit_rate(text.casefold(), variant.casefold()) > _MOST_EDITED


def _naming(rows: list[Row]) -> str:
    if len(rows) == 1:
        return f"row {rows[0].id} ({listing([rows[0].text])})"
    return f"the rows {listing((row.id for row in rows), 3)}"


def create_generators(
    job: Job, names: Iterable[str] | None = None, columns: Columns = _PLAIN
) -> list[CheckedGenerator]:
    """Build the named generators, or else those of the job."""
    config, settings = job.config, job.config.generation
    known = [*ENTRIES, *settings.generators, "real", "train", "unlabeled", "source"]
    if unknown := [name for name in settings.weights if name not in known]:
        raise L2AError(f"generation.weights names {listing(unknown)}, which is no generator here.")
    built_in = references(config)
    return [
        CheckedGenerator(
            name,
            plugins.create("generator", job.plugin(name), built_in, config),
            config.seed,
            columns,
        )
        for name in dict.fromkeys(settings.generators if names is None else names)
    ]
