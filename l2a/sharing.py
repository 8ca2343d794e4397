"""Several processes on one job: the first runs it, and all share its batches of heavy work.

The first process alone decides what a batch holds, so the results equal those of one process.
"""

import atexit
import io
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from itertools import count
from typing import Any
from weakref import finalize

from l2a.errors import L2AError

# The others wait for as long as the first process trains.
_PATIENCE = timedelta(days=7)


class _Team:
    """Every exchange is one order from the first process, and one reply from each."""

    def __init__(self) -> None:
        # Imported later, this would hold the group in its default arguments, and gloo's threads
        # would outlive Python, which at times aborts the process.
        import torch.distributed.nn
        from accelerate import PartialState

        # Only bytes are exchanged, and gloo also serves two processes on one GPU.
        self.state = PartialState(
            cpu=not torch.cuda.is_available(), backend="gloo", timeout=_PATIENCE
        )
        atexit.register(self.state.destroy_process_group)
        self.size: int = self.state.num_processes
        self.dropped: list[int] = []
        self._functions: dict[int, Callable[[Any], Any]] = {}

    def serve(self) -> None:
        while order := self.broadcast(None):
            key, sent, dropped, items = order
            for old in dropped:
                self._functions.pop(old, None)
            if sent is not None:
                self._functions[key] = sent
            self.reply(self._functions[key], items)

    def leave(self) -> None:
        """Wait for the others, so that none closes a connection that is still in use."""
        from torch import distributed

        distributed.barrier()

    def broadcast(self, order: Any) -> Any:
        from accelerate.utils import broadcast_object_list

        data = broadcast_object_list([_packed(order)])[0]
        return order if self.state.is_main_process else self._unpacked(data)

    def reply(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        """Each process's answers to its share of the items, or else its error."""
        from accelerate.utils import gather_object

        # Work that this starts stays in this process.
        token, rank = _team.set(None), self.state.process_index
        try:
            answers: Any = [function(item) for item in items[rank :: self.size]]
            sent = _packed(answers if rank else None)
        # Whatever happens, the others must get their reply, or they would wait for ever.
        except BaseException as error:
            kind = "" if isinstance(error, L2AError) else f"{type(error).__name__}: "
            answers, sent = error, _packed(L2AError(f"In process {rank}: {kind}{error}"))
        finally:
            _team.reset(token)
        others = gather_object([sent])[1:]
        return [] if rank else [answers, *map(self._unpacked, others)]

    def _unpacked(self, data: bytes) -> Any:
        import torch

        def here(storage: Any, location: str) -> Any:
            return storage if location == "cpu" else storage.to(device=self.state.device)

        # These bytes come from this job's own processes, and never from a file.
        return torch.load(io.BytesIO(data), map_location=here, weights_only=False)


_team: ContextVar[_Team | None] = ContextVar("team", default=None)
_keys = count()


@contextmanager
def cluster() -> Iterator[bool]:
    """Join the processes that `accelerate launch` or `torchrun` started, if there are any.

    The first gets True and runs the block. The others help until it has left, and then get False.
    """
    if "LOCAL_RANK" not in os.environ or int(os.environ.get("WORLD_SIZE", 1)) < 2:
        yield True
        return
    team = _Team()
    if not team.state.is_main_process:
        team.serve()
        team.leave()
        yield False
        return
    token = _team.set(team)
    try:
        yield True
    finally:
        _team.reset(token)
        team.broadcast(None)
        team.leave()


def processes() -> int:
    """How many share the work."""
    return team.size if (team := _team.get()) else 1


class Shared[Item, Answer]:
    """A function that every process can run. It is sent once, so it must not change after that."""

    def __init__(self, function: Callable[[Item], Answer]) -> None:
        self._function, self._key = function, next(_keys)
        self._known_to: _Team | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_known_to": None}

    def map(self, items: Sequence[Item]) -> list[Answer]:
        """The answer to each item, in order."""
        team = _team.get()
        if team is None or len(items) < 2:
            return [self._function(item) for item in items]
        sent = None if self._known_to is team else self._function
        team.broadcast((self._key, sent, [team.dropped.pop() for _ in team.dropped[:]], items))
        if sent is not None:
            self._known_to = team
            finalize(self, team.dropped.append, self._key)
        replies = team.reply(self._function, items)
        for reply in replies:
            if isinstance(reply, BaseException):
                raise reply
        return [replies[index % team.size][index // team.size] for index in range(len(items))]


def _packed(content: Any) -> bytes:
    import cloudpickle
    import torch

    try:
        torch.save(content, buffer := io.BytesIO(), pickle_module=cloudpickle)
    except (TypeError, cloudpickle.pickle.PicklingError) as error:
        raise L2AError(
            f"A plug-in cannot be sent to the other processes ({error}). Name it as module:Name."
        ) from None
    return buffer.getvalue()
