import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import shared_job
import torch
import transformers
import yaml
from tiny import make_episode
from torch.overrides import TorchFunctionMode

from l2a.models.device import Device

TWO = [
    "-m",
    "torch.distributed.run",
    "--standalone",
    "--local-addr=127.0.0.1",
    "--nproc-per-node=2",
]
ON_LOOPBACK = {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
ON_LOOPBACK |= {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}


def launch(folder, *arguments):
    folder.mkdir(exist_ok=True)
    command, environment = [sys.executable, *map(str, arguments)], os.environ | ON_LOOPBACK
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300
    )


def test_two_processes_share_the_work_and_give_the_results_of_one(tiny, models, tmp_path):
    settings = tiny | {"lm.model": models["llama"], "lm.examples": 2, "lm.most_tokens": 8}
    settings |= {"retrieval.model": models["small"], "generation.per_row": 24}
    settings |= {"teacher.steps": 3, "baseline.steps": 1, "student.steps": 6}
    done = launch(tmp_path / "two", *TWO, shared_job.__file__, json.dumps(settings))
    assert done.returncode == 0, done.stderr
    (tmp_path / "one").mkdir()
    with contextlib.chdir(tmp_path / "one"):
        shared_job.main(settings)
    for file in ("found.json", "run/student/model.safetensors", "run/samples.parquet"):
        assert (tmp_path / "one" / file).read_bytes() == (tmp_path / "two" / file).read_bytes()
    helped = {path.name for path in (tmp_path / "two").glob("* by 1")}
    # Only the teacher is 48 wide, and only mlm asks for the best tokens.
    assert helped >= {"width 48 by 1", "_best_tokens by 1", "lm by 1", "student by 1"}


def test_a_command_under_a_launcher_answers_once(run, tiny, tmp_path, cli):
    Path("tiny.yaml").write_text(yaml.safe_dump(tiny))
    command = "augment", run.config.data.train, "--config=tiny.yaml", "--output"
    done = launch(tmp_path, *TWO, "-m", "l2a", *command, "two.csv")
    assert done.returncode == 0 and done.stderr.count("new rows") == 1
    cli(*command, "one.csv")
    assert Path("one.csv").read_bytes() == Path("two.csv").read_bytes()


class HostReads(TorchFunctionMode):
    """Counts the calls that would make the host wait for an accelerator."""

    count = 0

    def __torch_function__(self, function, types, arguments=(), options=None):
        waits = {"item", "tolist", "cpu", "numpy", "__bool__", "__float__", "__int__", "__index__"}
        self.count += getattr(function, "__name__", "") in waits
        return function(*arguments, **(options or {}))


def test_a_round_reads_the_device_as_often_whatever_its_size(rows, tiny):
    counts = []
    for size in (16, 64):
        episode = make_episode(rows, tiny, {"selection.offered": size, "student.samples": size})
        with HostReads() as reads:
            dict(episode.propose().features)
            episode.apply([True] * size)
        counts.append(reads.count)
    assert 0 < counts[0] == counts[1]


@pytest.mark.parametrize(("gigabytes", "tokens"), [(0.1, 512), (4, 1695), (80, 32_768)])
def test_a_gpu_call_is_sized_to_its_free_memory(monkeypatch, gigabytes, tokens):
    monkeypatch.setattr("l2a.models.device._free_bytes", lambda _: int(gigabytes * 1e9))
    assert Device(torch.device("cuda")).most_tokens(transformers.BertConfig()) == tokens


@pytest.mark.parametrize(("width", "layers", "tokens"), [(384, 6, 8192), (1024, 24, 2048)])
def test_on_a_cpu_a_small_model_holds_more_tokens_before_it_recomputes(width, layers, tokens):
    shape = transformers.BertConfig(hidden_size=width, num_hidden_layers=layers)
    assert Device(torch.device("cpu")).most_held(shape) == tokens
