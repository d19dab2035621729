"""Where a long fit's loops have got to, on disk, so that the same fit can go on from there."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jax
import numpy as np

from par_ppl.archives import CHECKPOINT, pack, unpack
from par_ppl.errors import InputError
from par_ppl.executables import CODE
from par_ppl.sharding import agree
from par_ppl.terminal import say

EVERY = 30  # seconds
PATIENCE = 20  # or this many times as long as a write takes


@dataclass
class Checkpoint:
    joint: bool = False
    """Whether all of JAX's processes are making this fit together."""
    path: Path | None = None
    loops: list[Any] = field(default_factory=list)
    """The record of each loop of the fit, in order."""
    begun: int = 0
    due: float = np.inf

    def begin(self) -> Any:
        """The next loop's record, if it has one."""
        self.begun += 1
        self.loops += [None] * (self.begun - len(self.loops))
        return self.loops[self.begun - 1]

    def wants(self, *, ended: bool) -> bool:
        return self.path is not None and (ended or time.monotonic() >= self.due)

    def keep(self, record: Any, *, interrupted: bool) -> None:
        """A short fit never writes, even at Ctrl-C."""
        self.loops[self.begun - 1], began = record, time.monotonic()
        writes = not (self.joint and jax.process_index())
        if self.path and writes and (began >= self.due or (interrupted and self.path.exists())):
            CHECKPOINT.write(self.path, lambda member: {"loops": pack(self.loops, member)})
        if began >= self.due:
            self.due = time.monotonic() + max(EVERY, PATIENCE * (time.monotonic() - began))

    def remove(self) -> None:
        if self.path:
            self.path.unlink(missing_ok=True)


_current: ContextVar[Checkpoint] = ContextVar("checkpoint")


def current() -> Checkpoint:
    return _current.get(Checkpoint())


@contextmanager
def keeping(
    folder: str | os.PathLike[str] | None, identity: Any, *, joint: bool, progress: bool
) -> Iterator[Checkpoint]:
    """The file is named by `identity`, a pytree of all that bears on the fit. So no other fit can take it up."""
    if joint and not agree((digest(identity), folder is None)):
        raise InputError("Every process must have the same reviews, model and options, and the same par-ppl.")
    checkpoint = Checkpoint(joint)
    if folder is not None:
        path = Path(folder).expanduser() / f"par-ppl-{digest(identity)}{CHECKPOINT.suffix}"
        CHECKPOINT.check_destination(path)
        checkpoint = Checkpoint(joint, path, due=time.monotonic() + EVERY)
        if path.exists():
            with CHECKPOINT.reading(path) as (header, member):
                checkpoint.loops = unpack(header["loops"], member)
            if progress:
                say(f"Going on from {path}.")
        if joint and not agree([len(loop["steps"]) if loop else 0 for loop in checkpoint.loops]):
            raise InputError("The processes see different checkpoints. Keep them in a folder that all hosts share.")
    token = _current.set(checkpoint)
    try:
        yield checkpoint
    finally:
        _current.reset(token)


def digest(identity: Any) -> str:
    leaves, structure = jax.tree.flatten(identity)
    found = hashlib.sha256(f"{structure}{CODE}".encode())
    for leaf in leaves:
        found.update(np.ascontiguousarray(leaf).data if hasattr(leaf, "shape") else repr(leaf).encode())
    return found.hexdigest()[:16]
