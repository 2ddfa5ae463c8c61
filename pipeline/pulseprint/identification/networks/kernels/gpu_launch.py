"""Launches that overlap. A step's kernels are so short that starting them is much of its time."""

from functools import cache
from typing import Any

import triton
import triton.language as tl
from triton.language.extra import cuda
from triton.language.target_info import cuda_capability_geq


@cache
def architecture() -> int:
    """The compute capability times ten, or 0. Raises if Triton cannot build its launcher."""
    target = triton.runtime.driver.active.get_current_target()
    return target.arch if target.backend == "cuda" else 0


def launch(kernel: Any, programs: int, *arguments: Any, **options: Any) -> None:
    """From Hopper on, `kernel` may start before the last one ends. It must call `take_turn`."""
    kernel[(programs,)](*arguments, **options, launch_pdl=architecture() >= 90)


@triton.jit
def take_turn() -> None:
    """Wait for the last kernel's results, and let the next one start its own wait."""
    if tl.constexpr(cuda_capability_geq(9)):
        cuda.gdc_wait()
        cuda.gdc_launch_dependents()
