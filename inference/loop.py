"""The one loop that owns progress, stopping and interruption."""

import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from tqdm import tqdm

type Status = Literal["converged", "step limit", "interrupted"]

CALM_ROUNDS = 2  # in a row, to count as converged


class Info(NamedTuple):
    """What a round of steps reports."""

    loss: float
    unrest: float
    """How much the fit still moves, as a multiple of what counts as converged."""


class Run(NamedTuple):
    status: Status
    steps: list[int]
    """How many steps had been taken after each round."""
    losses: list[float]


def run[State](
    advance: Callable[[State, int], tuple[State, Info]], state: State, *, round_steps: int, max_steps: int, progress: bool
) -> tuple[State, Run]:
    """Call `advance(state, steps)` until it is calm, `max_steps` are taken, or the user presses Ctrl-C."""
    steps: list[int] = []
    infos: list[Info] = []
    status: Status = "step limit"
    bar = tqdm(
        desc="Compiling",
        bar_format="{desc} [{elapsed}]",
        disable=not progress,
        leave=False,
        mininterval=0.2 if sys.stderr.isatty() or "ipykernel" in sys.modules else 2,
    )
    with bar, _deferred_interrupt() as interrupted:
        for taken in range(0, max_steps, round_steps):
            began = time.perf_counter()
            steps.append(min(taken + round_steps, max_steps))
            state, info = advance(state, steps[-1] - taken)
            infos.append(info)
            if is_calm([info.unrest for info in infos]):
                status = "converged"
                break
            if interrupted.is_set():
                status = "interrupted"
                break
            rounds = min(rounds_left([info.unrest for info in infos]), (max_steps - steps[-1]) / round_steps)
            left = tqdm.format_interval(rounds * (time.perf_counter() - began)) if len(infos) > 3 else "?"
            bar.set_description_str(f"Step {steps[-1]}, loss {info.loss:,.0f}, about {left} left", refresh=False)
            bar.update()
    return state, Run(status, steps, [info.loss for info in infos])


def is_calm(unrest: list[float]) -> bool:
    """Small movement that is growing is a fit leaving a saddle, not one that has arrived."""
    recent = unrest[-CALM_ROUNDS:]
    return len(unrest) > CALM_ROUNDS and max(recent) < 1 and recent[-1] <= max(recent[0], 0.1)


def rounds_left(unrest: list[float]) -> float:
    """Extrapolated from how unrest fell over the last half of the run, as a power of the round."""
    now, earlier = len(unrest), (len(unrest) + 1) // 2
    level, before = min(unrest), min(unrest[:earlier])
    if level <= 1:
        return CALM_ROUNDS
    power = math.log(before / level) / math.log(now / earlier) if level < before < math.inf else 0
    return now * (level ** (1 / max(power, 2)) - 1) + CALM_ROUNDS


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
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
