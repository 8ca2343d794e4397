"""Runs that are stopped, in real processes where that matters, and then repeated."""

import json
import multiprocessing
import random
import shutil
import time
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import stopping
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny import make_episode, make_rows, make_task_rows

import l2a
from l2a import L2AError
from l2a.data.writers import write_records
from l2a.distillation.learner import Learner
from l2a.resuming.checkpoints import Checkpoints

UPDATE = "l2a.distillation.learner.Learner.update"
# 3 steps for the teacher, 2 for the baseline, 10 for the student and 2 more at the end.
SHORT = {"teacher.steps": 3, "baseline.steps": 2, "student.steps": 10}
COMMAND = ["train", "rows.csv", "--unlabeled=more.csv", "--config=tiny.yaml"]
OUT = Path("runs/rows")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, tiny):
    """A folder of inputs, with the run that they give. It has a gate, and a pool that grows."""
    folder = tmp_path_factory.mktemp("unbroken")
    write_records(make_rows(35, random.Random(0)), folder / "rows.csv")
    write_records(make_rows(50, random.Random(1)), folder / "more.csv")
    settings = tiny | SHORT | {"generation.pool_size": 1100, "selection.offered": 64}
    settings |= {"student.samples": 32}
    (folder / "tiny.yaml").write_text(yaml.safe_dump(settings))
    l2a.distill(
        folder / "rows.csv", unlabeled=folder / "more.csv", config=settings, out=folder / OUT
    )
    return folder


@pytest.fixture
def start(unbroken, tmp_path):
    """Start the command in a process that stops in this way at that call."""
    shutil.copytree(unbroken, tmp_path, ignore=lambda *_: ["runs"], dirs_exist_ok=True)
    context, started = multiprocessing.get_context("forkserver"), []
    # With what a run imports on first use, or each process would spend ten seconds on that.
    late = ["torch._dynamo", "pandas", "sklearn.linear_model", "l2a.generators.mlm"]
    context.set_forkserver_preload(
        ["l2a.pipeline", *late, "transformers.models.bert.modeling_bert"]
    )

    def launch(*stop):
        started.append(context.Process(target=stopping.run, args=(tmp_path, COMMAND, *stop)))
        started[-1].start()
        return started[-1]

    yield launch
    for process in started:
        process.kill()


@pytest.fixture
def steps(monkeypatch):
    """The model of each step taken. Setting `stop` interrupts the run at that many."""

    class Steps(list):
        stop = None

    taken, update = Steps(), Learner.update

    def counted(self, *arguments):
        if len(taken) == taken.stop:
            taken.clear()
            taken.stop = None
            raise KeyboardInterrupt
        taken.append(self._name)
        return update(self, *arguments)

    monkeypatch.setattr(Learner, "update", counted)
    monkeypatch.setattr(Checkpoints, "due", property(lambda _: taken.stop is not None))
    return taken


def contents(run):
    metrics = json.loads((run / "metrics.json").read_text())
    parts = [path for name in ("student", "teacher", "selector") for path in (run / name).iterdir()]
    files = {p.relative_to(run): p.read_bytes() for p in [*parts, run / "samples.parquet"]}
    events = EventAccumulator(str(run / "tensorboard")).Reload()
    curves = {tag: [e.value for e in events.Scalars(tag)] for tag in events.Tags()["scalars"]}
    names = sorted(path.name for path in run.iterdir())
    return metrics | {"seconds": None, "resumed": None}, files, curves, names


@pytest.mark.parametrize(
    ("way", "target", "call", "code", "most_steps"),
    [
        ("kill", UPDATE, 2, -9, 17),
        ("interrupt", UPDATE, 5, 130, 14),
        ("kill", "l2a.files._settle", 6, -9, 10),
        ("fill", UPDATE, 13, 2, 5),
        ("kill", "l2a.reporting.scores.Scoreboard.add", 2, -9, 2),
        ("fill", "l2a.reporting.results.save_network", 1, 2, 0),
        ("kill", "l2a.reporting.results.write_manifest", 1, -9, 0),
    ],
)
def test_the_same_command_ends_as_an_unbroken_run(
    start, unbroken, cli, steps, way, target, call, code, most_steps
):
    (process := start(way, target, call)).join(120)
    log = Path("log").read_text()
    assert process.exitcode == code and "Traceback" not in log, log
    assert ("Error: Cannot write runs/rows/" in log) == (way == "fill")
    assert ("The same command resumes" in log) == (way != "kill")
    assert cli(*COMMAND)[0] == 0 and len(steps) <= most_steps
    assert contents(OUT) == contents(unbroken / OUT)


def test_a_folder_is_held_until_its_process_dies(start, cli):
    process = start("hold", UPDATE, 5)
    while process.is_alive() and not Path("holding").exists():
        time.sleep(0.05)
    code, _, error = cli(*COMMAND, "--out", OUT)
    assert code == 2 and "Another run is writing" in error
    process.kill()
    process.join()
    assert "Resuming the teacher" in cli(*COMMAND, "--out", OUT)[2]


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("entities", {"teacher.crf": True, "generation.generators": ["mention-replace", "mlm"]}),
        ("regression", {"selection.selector": "regression"}),
        ("multi_label", {"selection.selector": "reinforce", "losses.hidden": 1}),
        ("pairs", {"selection.selector": "all"}),
    ],
)
def test_each_task_and_kind_of_selector_resumes_within_its_last_steps(
    tiny, steps, tmp_path, task, settings
):
    rows = make_task_rows(task, 30, random.Random(0))
    settings = tiny | SHORT | settings | {"student.steps": 7, "student.samples": 32}
    l2a.distill(rows, out=tmp_path / "unbroken", settings=settings)
    steps.stop = 2 * len(steps) - 1
    with pytest.raises(KeyboardInterrupt):
        l2a.distill(rows, out=tmp_path / "broken", settings=settings)
    resumed = l2a.distill(rows, out=tmp_path / "broken", settings=settings).metrics["resumed"]
    assert resumed == ["teacher", "baseline", "student", "scoring", "final"]
    assert contents(tmp_path / "broken") == contents(tmp_path / "unbroken")


@pytest.mark.parametrize(
    ("change", "again", "message"),
    [
        ("label", {"teacher", "baseline"}, "settings have changed"),
        ("hub", {"teacher"}, "teacher stage starts over"),
        ("setting", set(), "student stage starts over"),
        ("flipped", {"teacher"}, "teacher.l2a.safetensors is damaged"),
        ("cut", {"baseline"}, "baseline.l2a.safetensors is damaged"),
    ],
)
def test_only_what_is_changed_or_damaged_runs_again(
    rows, tiny, steps, tmp_path, capsys, monkeypatch, change, again, message
):
    settings, steps.stop = tiny | SHORT, 14
    with pytest.raises(KeyboardInterrupt):
        l2a.distill(rows, out=tmp_path, settings=settings)
    if change == "label":
        rows = [rows[0] | {"label": "delivery"}, *rows[1:]]
    elif change == "hub":
        moved = {settings["teacher.model"]: "newer"}
        monkeypatch.setattr("l2a.resuming.digests.cached_commit", moved.get)
    elif change == "setting":
        settings["losses.labels"] = 0.5
    else:
        content = (path := tmp_path / f"checkpoints/{min(again)}.l2a.safetensors").read_bytes()
        path.write_bytes(content[:-9] if change == "cut" else content[:-9999] + bytes(9999))
    resumed = l2a.distill(rows, out=tmp_path, settings=settings, progress=True).student
    assert set(steps) - {"student"} == again and message in capsys.readouterr().err
    fresh = l2a.distill(rows, settings=settings).student
    assert np.array_equal(*(one.predict_proba(["tax box"]) for one in (resumed, fresh)))


def test_a_generator_with_state_goes_on_where_it_stood(rows, tiny):
    def stream():
        calls = count()

        def numbered(texts):
            return [[f"{text} {next(calls)}" for _ in range(8)] for text in texts]

        options = {"generator": numbered, "unlabeled": make_rows(9, random.Random(5))}
        return make_episode(rows, tiny | SHORT, {"generation.pool_size": 2000}, **options).stream

    first, second = stream(), stream()
    first.take(1100)
    second.load_state_dict(first.state_dict())
    assert second.take(800) == first.take(800)


def test_a_selector_with_state_of_its_own_starts_the_student_over(rows, tiny, steps, tmp_path):
    options = {"selector": lambda p, e: [True] * len(p.candidates), "settings": tiny | SHORT}
    steps.stop = 12
    with pytest.raises(KeyboardInterrupt):
        l2a.distill(rows, out=tmp_path, **options)
    assert l2a.distill(rows, out=tmp_path, **options).metrics["resumed"] == ["teacher", "baseline"]


@pytest.mark.parametrize("model", ["teacher", "student"])
def test_a_loss_that_is_not_finite_names_the_setting(rows, tiny, tmp_path, model):
    with pytest.raises(L2AError, match=f"no longer finite. Lower {model}.learning_rate"):
        l2a.distill(rows, out=tmp_path, settings=tiny | SHORT | {f"{model}.learning_rate": 1e30})
    resumed = l2a.distill(rows, out=tmp_path, settings=tiny | SHORT).metrics["resumed"]
    assert resumed == (["teacher", "baseline"] if model == "student" else [])


def test_a_run_never_clears_its_own_input(run, rows, tiny, tmp_path):
    (tmp_path / ".unfinished").touch()
    teacher = shutil.copytree(run.folder / "teacher", tmp_path / "teacher")
    with pytest.raises(L2AError, match="would overwrite its input"):
        l2a.distill(rows, out=tmp_path, settings=tiny | {"teacher.model": teacher})
    teacher = teacher.rename(tmp_path / "checkpoints")
    l2a.distill(rows, out=tmp_path, settings=tiny | SHORT | {"teacher.model": teacher})
    assert {p.name for p in teacher.iterdir()} == {p.name for p in run.folder.glob("teacher/*")}
    (tmp_path / ".unfinished").write_text("another command")
    with pytest.raises(L2AError, match="finished run"):
        l2a.distill(rows, out=tmp_path, settings=tiny)
