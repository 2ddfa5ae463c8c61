"""The sum of each class's half and each query's on the GPU, and its gradient."""

import triton
import triton.language as tl
from triton.language import constexpr, tensor

from pulseprint.identification.networks.kernels.gpu_rows import (
    WIDTH,
    block_of,
    leave_sums,
    load,
    store,
)


@triton.jit
def add(
    classes: tensor,
    queries: tensor,
    out: tensor,
    parts: tensor,
    rows: tensor,
    WAYS: constexpr,
    LENGTH: constexpr,
    BLOCK: constexpr,
) -> None:
    total, squares = tl.zeros((BLOCK, WIDTH), tl.float32), tl.zeros((BLOCK, WIDTH), tl.float32)
    for block in range(tl.program_id(0), tl.cdiv(rows, BLOCK), tl.num_programs(0)):
        row = block_of(block, BLOCK)
        query = row // (WAYS * LENGTH) * LENGTH + row % LENGTH
        both = load(classes, row % (WAYS * LENGTH), row < rows) + load(queries, query, row < rows)
        both = store(out, row, both, row < rows)
        total += both
        squares += both * both
    leave_sums(parts, total, squares)


@triton.jit
def add_back(
    gradient: tensor,
    to_classes: tensor,
    to_queries: tensor,
    QUERIES: constexpr,
    WAYS: constexpr,
    LENGTH: constexpr,
    BLOCK: constexpr,
) -> None:
    """A program for each row of the classes, and then one for each block of the queries' rows."""
    program, total = tl.program_id(0), tl.zeros((BLOCK, WIDTH), tl.float32)
    if program < WAYS * LENGTH:
        for block in range(tl.cdiv(QUERIES, BLOCK)):
            query = block_of(block, BLOCK)
            total += load(gradient, query * WAYS * LENGTH + program, query < QUERIES)
        tl.store(to_classes + program * WIDTH + tl.arange(0, WIDTH), tl.sum(total, 0))
    else:
        row = block_of(program - WAYS * LENGTH, BLOCK)
        first, inside = row // LENGTH * WAYS * LENGTH + row % LENGTH, row < QUERIES * LENGTH
        for way in range(WAYS):
            total += load(gradient, first + way * LENGTH, inside)
        store(to_queries, row, total, inside)
