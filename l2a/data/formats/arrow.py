"""Parquet files, and `datasets` in memory, in a folder or on the Hub."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from l2a.data.records import Record
from l2a.data.tables import Repeatable, Scan
from l2a.errors import L2AError, listing

_BATCH = 4096
_ALSO_CALLED = {
    "validation": ("dev", "valid", "val"),
    "unlabeled": ("unsupervised", "train"),
    "source": ("train",),
}


def scan_parquet(path: Path) -> Scan:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def records() -> Iterator[Record]:
        try:
            with pq.ParquetFile(path) as file:
                rows = _records(file.iter_batches(_BATCH))
                if b"huggingface" in (file.schema_arrow.metadata or {}):
                    from datasets import Features

                    rows = _named(rows, Features.from_arrow_schema(file.schema_arrow))
                yield from rows
        except (pa.ArrowException, OSError, ValueError) as error:
            raise L2AError(f"{path} is damaged, or no Parquet file: {error}") from None

    return Scan(str(path), Repeatable(records))


def is_saved(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("dataset_dict.json", "dataset_info.json"))


def scan_saved(folder: Path, part: str, split: str) -> Scan:
    with _explained(f"{folder} is damaged, or was not written by save_to_disk") as datasets:
        loaded = datasets.load_from_disk(str(folder))
    return _scan(loaded, str(folder), part, split)


def scan_hub(name: str, part: str, split: str) -> Scan:
    """`part` is a split, or a subset and a split with a colon between them."""
    from l2a.hub import bound_timeout

    bound_timeout()
    subset, colon, wanted = part.rpartition(":")
    problem = (
        f"{name} is no file or folder here, and cannot be loaded as a data set of the Hugging Face"
        f" Hub. Its first use needs a connection, and a subset is named as {name}#SUBSET:SPLIT"
    )
    with _explained(problem) as datasets:
        loaded = datasets.load_dataset(name, subset if colon else None)
    return _scan(loaded, name, wanted, split)


def dataset_records(dataset: Any) -> Iterator[Record]:
    # Iterating over the data set itself would decode images and sounds, a row at a time.
    return _named(_records(dataset.with_format("arrow").iter(_BATCH)), dataset.features or {})


def choose_split(
    splits: Collection[str], name: str, wanted: str, usual: str
) -> tuple[str, tuple[str, ...]]:
    """The split that the user wants, or else the usual one for the input's part in the job."""
    fitting = [wanted] if wanted else [usual, *_ALSO_CALLED.get(usual, ())]
    only = list(splits) if len(splits) == 1 and not wanted else []
    # Folders have names such as Training and 20news-bydate-test.
    alike = [name for name in splits if usual in name.casefold() and not wanted]
    if not (found := [one for one in fitting if one in splits] or alike[: len(alike) == 1] or only):
        raise L2AError(
            f"{name} has the splits {listing(splits)}, and no {wanted or usual!r}. Name one, as in"
            f" '{name}#{next(iter(splits), usual)}'."
        )
    notice = f"{name}: read the split {found[0]!r}. For another, write '{name}#SPLIT'."
    return found[0], () if wanted or only else (notice,)


def _scan(loaded: Any, name: str, wanted: str, usual: str) -> Scan:
    notices: tuple[str, ...] = ()
    if isinstance(loaded, Mapping):
        split, notices = choose_split(loaded, name, wanted, usual)
        loaded, name = loaded[split], f"{name}#{split}"
    elif wanted:
        raise L2AError(f"{name} has no splits. Leave #{wanted} out.")
    return Scan(name, Repeatable(partial(dataset_records, loaded)), notices)


def _records(batches: Iterable[Any]) -> Iterator[Record]:
    return (record for batch in batches for record in batch.to_pylist())


def _named(records: Iterable[Record], features: Mapping[str, Any]) -> Iterator[Record]:
    """The records, with each `ClassLabel`'s names in place of its numbers."""
    from datasets import ClassLabel

    # A dict, so that the -1 of unlabelled rows becomes no label and not the last one.
    namers = {
        column: dict(enumerate(each.names)).get
        for column, feature in features.items()
        if isinstance(each := getattr(feature, "feature", feature), ClassLabel)
    }
    for record in records:
        for column, name_of in namers.items():
            cell = record[column]
            record[column] = [*map(name_of, cell)] if isinstance(cell, list) else name_of(cell)
        yield record


@contextmanager
def _explained(problem: str) -> Iterator[Any]:
    """Give the library with its bars held back, and explain whatever it raises."""
    import datasets

    bars = not datasets.are_progress_bars_disabled()
    datasets.disable_progress_bars()
    try:
        yield datasets
    except Exception as error:
        raise L2AError(f"{problem}. Cause: {' '.join(str(error).split())[:400]}") from error
    finally:
        if bars:
            datasets.enable_progress_bars()
