"""What test_resuming.py runs in processes of their own, which stop at a chosen call."""

import os
import pkgutil
import resource
import signal
import sys
import time
from pathlib import Path

import torch

import l2a.pipeline
import l2a.resuming.checkpoints
from l2a.cli import main


def _hold():
    Path("holding").touch()
    time.sleep(120)


_WAYS = {
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "interrupt": lambda: os.kill(os.getpid(), signal.SIGINT),
    # To a program, a limit on the size of files is much like a full disk.
    "fill": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, resource.RLIM_INFINITY)),
    "hold": _hold,
}


def run(folder, arguments, way, target, call):
    os.chdir(folder)
    torch.set_num_threads(1)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.stderr = Path("log").open("w", buffering=1)  # noqa: SIM115
    l2a.resuming.checkpoints._SECONDS_BETWEEN = 0
    place, _, name = target.rpartition(".")
    original, calls = getattr(owner := pkgutil.resolve_name(place), name), []

    def stopping(*given, **options):
        calls.append(None)
        if len(calls) == call:
            _WAYS[way]()
        return original(*given, **options)

    setattr(owner, name, stopping)
    main(arguments)
