"""The one loop that owns progress, stopping and interruption."""

import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import jax
import numpy as np
from tqdm import tqdm

from par_ppl import checkpoints
from par_ppl.sharding import of_each_process

type Status = Literal["converged", "step limit", "interrupted", "chains disagree"]

CALM_ROUNDS = 2  # in a row, to count as converged


class Info(NamedTuple):
    """What a round of steps reports."""

    loss: float
    unrest: float = math.inf
    """How much the fit still moves, as a multiple of what counts as converged."""


class Run(NamedTuple):
    status: Status
    steps: list[int]
    """How many steps had been taken after each round."""
    losses: list[float]

    def then(self, later: Run) -> Run:
        return Run(later.status, self.steps + [self.steps[-1] + n for n in later.steps], self.losses + later.losses)


def _leaves(state: Any) -> list[Any]:
    return [np.array(leaf) for leaf in jax.tree.leaves(state)]


def _with_leaves(state: Any, leaves: list[Any]) -> Any:
    return jax.tree.unflatten(jax.tree.structure(state), leaves)


def run[State](
    advance: Callable[[State, int], tuple[State, Info]],
    state: State,
    *,
    round_steps: Sequence[int],
    max_steps: int,
    progress: bool,
    to_end: bool = False,
    snapshot: Callable[[State], Any] = _leaves,
    restore: Callable[[State, Any], State] = _with_leaves,
) -> tuple[State, Run]:
    """Call `advance(state, steps)` until it is calm, `max_steps` are taken, or the user presses Ctrl-C.

    With `to_end`, every step is taken, and it is for the caller to doubt that the run has converged.
    For checkpoints, `snapshot` copies a state to plain containers of arrays, and `restore` puts one into the first.
    """
    checkpoint = checkpoints.current()
    record = checkpoint.begin() or {"steps": [], "losses": [], "unrest": [], "status": None}
    steps, losses, unrest, status = (record[name] for name in ("steps", "losses", "unrest", "status"))
    state = restore(state, record["state"]) if steps else state
    bar = tqdm(
        desc="Compiling",
        bar_format="{desc} [{elapsed}]",
        disable=not progress,
        miniters=1,
        leave=False,
        mininterval=0.2 if sys.stderr.isatty() or "ipykernel" in sys.modules else 2,
    )
    with bar, deferred_interrupt() as interrupted:
        while not status:
            size = round_steps[min(len(steps), len(round_steps) - 1)]
            began, taken = time.perf_counter(), steps[-1] if steps else 0
            steps.append(min(taken + size, max_steps))
            state, info = advance(state, steps[-1] - taken)
            losses.append(info.loss)
            unrest.append(math.inf if to_end else info.unrest)
            if is_calm(unrest) or steps[-1] == max_steps:
                status = "converged" if is_calm(unrest) or to_end else "step limit"
            stop = any(of_each_process(interrupted.is_set())) if checkpoint.joint else interrupted.is_set()
            if checkpoint.wants(ended=bool(status) or stop):
                checkpoint.keep(record | {"status": status, "state": snapshot(state)}, interrupted=stop)
            if stop and not is_calm(unrest):
                status = "interrupted"
            line = f"Step {steps[-1]}, loss {info.loss:,.0f}"
            if len(steps) > 3:
                left = min(
                    math.inf if to_end else steps_left(steps, unrest) + CALM_ROUNDS * size, max_steps - steps[-1]
                )
                line += f", about {tqdm.format_interval(1 + left * (time.perf_counter() - began) / size)} left"
            bar.set_description_str(line, refresh=False)
            bar.update()
    return state, Run(status, steps, losses)


def is_calm(unrest: list[float]) -> bool:
    """Small movement that is growing is a fit leaving a saddle, not one that has arrived."""
    recent = unrest[-CALM_ROUNDS:]
    return len(unrest) > CALM_ROUNDS and max(recent) < 1 and recent[-1] <= max(recent[0], 0.1)


def steps_left(steps: list[int], unrest: list[float]) -> float:
    """Extrapolated from how unrest fell over the last half of the run, as a power of the step."""
    half = (len(steps) + 1) // 2
    level, before = max(min(unrest), 1), min(unrest[:half])
    power = math.log(before / level) / math.log(steps[-1] / steps[half - 1]) if level < before < math.inf else 0
    return steps[-1] * (level ** (1 / max(power, 2)) - 1)


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C sets a flag, so that the round ends whole. The second acts as usual."""
    flag = threading.Event()
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield flag
        return

    def defer(*_: object) -> None:
        flag.set()
        signal.signal(signal.SIGINT, usual)

    signal.signal(signal.SIGINT, defer)
    try:
        yield flag
    finally:
        signal.signal(signal.SIGINT, usual)
