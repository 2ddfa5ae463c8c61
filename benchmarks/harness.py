"""Times two implementations of the same work, side by side."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

ENOUGH_S = 2.0
MOST_ROUNDS = 7


@dataclass(frozen=True)
class Case:
    """One row of the table. `check` gets both answers, ours first, and raises if they disagree."""

    benchmark: str
    size: str
    peer: str
    run_ours: Callable[[], Any]
    run_peer: Callable[[], Any]
    check: Callable[[Any, Any], None]
    hardware: str = ""  # where that is not the CPU


def measure(case: Case) -> tuple[float, float]:
    """Our seconds and the peer's: the best of alternating rounds.

    A side stops repeating once it has used `ENOUGH_S`, so a case that needs warming up, such as
    loading compiled code, does so for both sides before it is yielded.
    """
    runs = (case.run_ours, case.run_peer)
    seconds: tuple[list[float], list[float]] = ([], [])
    answers: list[Any] = [None, None]
    for _ in range(MOST_ROUNDS):
        for side, run in enumerate(runs):
            if sum(seconds[side]) < ENOUGH_S:
                start = time.perf_counter()
                answers[side] = run()
                seconds[side].append(time.perf_counter() - start)
    case.check(*answers)
    return min(seconds[0]), min(seconds[1])
