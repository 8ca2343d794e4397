"""A pool on disk with the teacher's outputs, on which episodes need no teacher and no generator."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

import pyarrow as pa
import pyarrow.parquet as pq
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from l2a.config import Config
from l2a.data.columns import Columns
from l2a.data.corpus import Corpus
from l2a.data.records import Row
from l2a.environment.assembly import Assembly, Materials, task_of
from l2a.environment.candidates import Candidate, Kind
from l2a.environment.episode import Episode
from l2a.environment.supply import Supply
from l2a.errors import L2AError, listing
from l2a.models import ragged
from l2a.models.device import Device
from l2a.models.grouping import chunks
from l2a.models.manifest import read_manifest, write_manifest
from l2a.models.network import Network, Outputs
from l2a.models.storage import load_classifier
from l2a.models.teacher import Teacher
from l2a.options import Job, Options, StrPath, make_job
from l2a.progress import Stopwatch
from l2a.tasks import form_of, stored_task

MANIFEST = "pool.json"
TEACHER = "teacher"
_ROWS, _CANDIDATES, _OUTPUTS = "rows.parquet", "candidates.parquet", "outputs.safetensors"
_PARTS = ("train", "validation", "judges", "unlabeled", "source")
# Only these come back from a pool's file: the others may name plug-ins, which would import code.
_INHERITED: dict[str, Any] = {
    "data": {"max_length", "long_text"},
    "student": True,
    "losses": True,
    "generation": True,
}


class RecordedTeacher(Teacher):
    """Counts the calls and the seconds that a live teacher with an empty cache would have spent."""

    def __init__(self, recording: Recording, config: Config, stopwatch: Stopwatch) -> None:
        super().__init__(None, stopwatch)
        self._recording, self._config = recording, config
        self._device = Device.from_config(config)
        self.saved_seconds = 0.0

    @cached_property
    def network(self) -> Network:
        """Loaded only for the losses on token states, which are too large to record."""
        folder = str(self._recording.folder / TEACHER)
        length = self._config.data.max_length
        return load_classifier(folder, self._device, length, use_safetensors=True)[0]

    @property
    def width(self) -> int:
        return self._recording.embeddings.shape[1]

    def expect(self, texts: Sequence[str]) -> None:
        """An arm pays only for the texts that it is offered."""

    def _run(self, texts: Sequence[str], **extras: bool) -> Outputs:
        if any(extras.values()):
            return super()._run(texts, **extras)
        recording, device = self._recording, self._device.torch
        self.saved_seconds += recording.seconds_a_character * sum(map(len, texts))
        rows = [recording.position[text] for text in texts]
        logits = ragged.stack([recording.logits[row] for row in rows])
        return Outputs(logits.to(device), recording.embeddings[rows].to(device))


class Recording:
    """A recorded pool, read whole. Reading one imports nothing."""

    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder).expanduser()
        if not (self.folder / MANIFEST).is_file():
            raise L2AError(f"{folder} holds no recorded pool. `l2a record` writes one.")
        manifest = read_manifest(self.folder / MANIFEST, "task", "labels", "settings", "seconds")
        kind = stored_task(manifest["task"], self.folder)
        try:
            self._settings = Config(**manifest["settings"]).model_dump(include=_INHERITED)
            self._costs, seconds = _numbers(manifest["costs"]), manifest["seconds"]
            self._making = _numbers(seconds["a_candidate"])
            self.seconds_a_character = float(seconds["a_character"])
            self._read(Columns.from_stored(manifest, form_of(kind)))
        except (OSError, ValueError, TypeError, LookupError, SafetensorError) as error:
            cause = str(error).partition("\n")[0]
            raise L2AError(f"The pool in {folder} is damaged: {cause}") from None

    def job(self, **options: Unpack[Options]) -> Job:
        """The options, over the student, loss and generation settings that it was recorded with."""
        job = make_job(None, self._settings, **options)
        if job.inputs:
            raise L2AError(f"A recorded pool has its own rows. Leave out {listing(job.inputs)}.")
        if options.get("teacher"):
            raise L2AError("A recorded pool has its own teacher. Leave out 'teacher'.")
        return job

    def materials(self, config: Config) -> Materials:
        """Fresh counters over the shared rows, candidates and outputs."""
        if lacking := [name for name in config.generation.generators if name not in self._costs]:
            raise L2AError(
                f"The pool in {self.folder} was recorded with {listing(self._costs)}, and not with"
                f" {listing(lacking)}."
            )
        supplies = {
            kind: Supply(candidates, self._costs.get(kind.generator, 0))
            for kind, candidates in self._candidates.items()
        }
        teacher = RecordedTeacher(self, config, stopwatch := Stopwatch())
        return Materials(self.corpus, self.task, teacher, supplies, stopwatch)

    def episode(self, job: Job) -> Episode:
        """An episode that is rewarded to the end."""
        return Assembly(job, self.materials(job.config)).episode(job.config.student.steps)

    def saved_seconds(self, episode: Episode) -> float:
        """What making and labelling the candidates that the episode has used would have taken."""
        assert isinstance(episode.teacher, RecordedTeacher)
        rates, drawn = self._making, episode.stream.pool.drawn
        making = sum(count * rates.get(kind.generator, 0) for kind, count in drawn.items())
        return float(making + episode.teacher.saved_seconds)

    def _read(self, columns: Columns) -> None:
        parts, rows = defaultdict[str, Any](list), []
        for record in pq.read_table(self.folder / _ROWS).to_pylist():
            part = record.pop("part")
            rows.append(Row(**record))
            parts[part].append(rows[-1])
        self.corpus = Corpus(columns, **parts)
        self.task = task_of(self.corpus)
        self._candidates: dict[Kind, list[Candidate]] = defaultdict(list)
        for record in pq.read_table(self.folder / _CANDIDATES).to_pylist():
            kind = Kind(*(record[field] for field in Kind._fields))
            parents = tuple(rows[index] for index in record["parents"])
            candidate = Candidate(
                record["text"], kind, parents, record.get("label", parents[0].label)
            )
            self._candidates[kind].append(candidate)
        texts = texts_of(self.corpus, [c for alike in self._candidates.values() for c in alike])
        self.position = {text: index for index, text in enumerate(texts)}
        tensors = load_file(self.folder / _OUTPUTS)
        logits, self.embeddings = tensors["logits"], tensors["embeddings"]
        self.logits = list(
            logits.split(tensors["words"].tolist()) if "words" in tensors else logits
        )
        shapes = len(self.logits), logits.shape[-1], len(self.embeddings)
        if shapes != (len(texts), len(self.task.labels), len(texts)):
            raise ValueError(f"{_OUTPUTS} is from another pool.")


def _numbers(named: Any) -> dict[str, float]:
    return {name: float(number) for name, number in dict(named).items()}


def texts_of(corpus: Corpus, candidates: Sequence[Candidate]) -> list[str]:
    """The texts that an episode may show the teacher, in the order of the recorded outputs."""
    return list(dict.fromkeys([row.text for row in corpus.labelled] + [c.text for c in candidates]))


def write_recording(
    folder: Path, materials: Materials, config: Config, details: Mapping[str, Any]
) -> None:
    """Write the candidates that the supplies have made, and last of all the manifest."""
    corpus, task, supplies = materials.corpus, materials.task, materials.supplies
    rows = [(part, row) for part in _PARTS for row in getattr(corpus, part)]
    position = {row: index for index, (_, row) in enumerate(rows)}
    candidates = [candidate for supply in supplies.values() for candidate in supply.made]
    tables = {
        _ROWS: [{"part": part, **asdict(row)} for part, row in rows],
        _CANDIDATES: [
            {
                "text": c.text,
                "label": c.label,
                **c.kind._asdict(),
                "parents": [position[p] for p in c.parents],
            }
            for c in candidates
        ],
    }
    for name, records in tables.items():
        pq.write_table(pa.Table.from_pylist(records), folder / name)
    save_file(_outputs(materials, texts_of(corpus, candidates)), folder / _OUTPUTS)
    described = {
        "task": task.name,
        "labels": task.labels,
        **corpus.columns.stored(),
        "costs": {kind.generator: supply.cost for kind, supply in supplies.items()},
        "settings": config.model_dump(mode="json"),
    }
    write_manifest(folder / MANIFEST, {**described, **details})


def _outputs(materials: Materials, texts: list[str]) -> dict[str, torch.Tensor]:
    """A tagger's logits are stored without padding, with each text's number of `words`."""
    logits, embeddings = list[torch.Tensor](), []
    for outputs in map(materials.teacher.label, chunks(texts, len)):
        logits += ragged.unstack(outputs.logits)
        embeddings.append(outputs.embeddings)
    words = {"words": torch.tensor(list(map(len, logits)))} if materials.task.by_word else {}
    flat = torch.cat(logits).view(-1, len(materials.task.labels))
    return {"logits": flat, "embeddings": torch.cat(embeddings), **words}
