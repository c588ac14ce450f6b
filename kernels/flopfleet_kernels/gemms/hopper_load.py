"""The work that one configuration of the Hopper GEMM does, counted. A line is 128 bytes."""

import math
from typing import NamedTuple

from flopfleet_kernels.gemms.hopper import HopperGemm
from flopfleet_kernels.gemms.product import LINE_BYTES, Chip, Matrix, Product, ceil_div, round_up
from flopfleet_kernels.gemms.schedule import Schedule

# Under a GEMM's load. Only the balance between the SMs and the memory depends on it.
CLOCK_HZ = 1.7e9
# Consecutive blocks go to the SMs of one GPC.
GPC_SMS = 16

# For one step. 8-bit types take twice the K in the same time.
_SUMS_PER_CYCLE = 32
# A narrower wgmma is paced by reading A from shared memory.
_FULL_RATE_COLUMNS = 64
_SECTOR_BYTES = 32
# L2 has two halves, and what all SMs read is held in both.
_USEFUL_CACHE = 0.5
# Of the H100 SXM, on which the costs were fitted. L2 is taken to be as fast on every Hopper GPU.
_FITTED_SMS = 132


class Lines(NamedTuple):
    """What a block loads for each step."""

    received: float
    # Its own part of them. The rest of its cluster multicasts the others.
    requested: float
    # Other SMs of its GPC ask for these too, and such requests can merge on their way to L2.
    mergeable: float
    # These lie across two of L2's lines.
    straddling: float
    # These hang over the matrix's edge.
    overhanging: float


class Load(NamedTuple):
    """Of the busiest block."""

    waves: float
    steps: float
    split_steps: float
    splits: float
    # The share of the chip that competes for L2, in whole waves and in the split one.
    crowding: float
    split_crowding: float
    cluster_doublings: float
    stages_ahead: float
    is_loose: float
    producers: float
    # For each step, with the fields of Lines:
    mma_cycles: float
    received: float
    requested: float
    mergeable: float
    straddling: float
    overhanging: float
    # For each tile, in lines:
    stored: float
    stored_astride: float
    stored_in_part_sectors: float
    stored_loosely: float
    unheld_share: float
    partial: float
    # For the whole product, in cycles at the memory's pin rate:
    reading: float
    writing: float
    repacking: float
    uncached_repacking: float


def count_load(gemm: HopperGemm, product: Product, chip: Chip) -> Load:
    schedule, shape, c = Schedule.of(gemm, product, chip), product.shape, product.c
    rows, columns = min(gemm.tile_m, shape.m), min(gemm.tile_n, shape.n)
    stored = rows * ceil_div(columns * c.element_bytes, LINE_BYTES)
    c_alignment = _alignment(c.row_bytes, gemm.tile_n * c.element_bytes)
    inputs = product.a.bytes + product.b.bytes
    repacked = sum(m.bytes for m in (product.a, product.b) if m.is_ragged and gemm.tma_loads)
    per_byte = CLOCK_HZ / chip.memory_bytes_per_s
    return Load(
        waves=ceil_div(schedule.whole_tiles, schedule.clusters),
        steps=schedule.steps,
        split_steps=ceil_div(schedule.steps, schedule.splits) if schedule.split_tiles else 0,
        splits=schedule.splits,
        crowding=schedule.clusters * gemm.cluster / _FITTED_SMS,
        split_crowding=schedule.split_tiles * schedule.splits * gemm.cluster / _FITTED_SMS,
        cluster_doublings=math.log2(gemm.cluster),
        stages_ahead=gemm.stages(product) - 1,
        is_loose=not gemm.tma_loads,
        producers=gemm.producers,
        mma_cycles=gemm.tile_m * max(gemm.tile_n, _FULL_RATE_COLUMNS) / _SUMS_PER_CYCLE,
        **_count_lines(gemm, product, schedule)._asdict(),
        stored=stored,
        stored_astride=stored * (1 - c_alignment / LINE_BYTES),
        stored_in_part_sectors=stored * (c_alignment < _SECTOR_BYTES),
        stored_loosely=stored * (not gemm.stores_with_tma(product)),
        unheld_share=1 - gemm.held_chunks(product) / gemm.chunks(product),
        partial=rows * gemm.tile_n * 4 / LINE_BYTES,
        reading=inputs * uncached_share(inputs + c.bytes, chip) * per_byte,
        writing=c.bytes * uncached_share(inputs + c.bytes, chip) * per_byte,
        repacking=repacked * per_byte,
        uncached_repacking=repacked * uncached_share(inputs + repacked, chip) * per_byte,
    )


def fewest_cycles(product: Product, chip: Chip) -> float:
    """With every tensor core busy all the time."""
    shape, steps = product.shape, product.shape.k * product.input_bytes / LINE_BYTES
    return shape.m * shape.n * steps / _SUMS_PER_CYCLE / chip.sm_count


def uncached_share(size: float, chip: Chip) -> float:
    """Of so many bytes, how much L2 has lost when they are next wanted."""
    return min(max(size / max(chip.cache_bytes * _USEFUL_CACHE, 1) - 1, 0), 1)


def _count_lines(gemm: HopperGemm, product: Product, schedule: Schedule) -> Lines:
    def operand(
        matrix: Matrix, is_k_major: bool, side: int, extent: int, sharers: int, neighbours: float
    ) -> Lines:
        pitch = matrix.aligned_pitch if gemm.tma_loads else matrix.row_bytes
        received, alignment = min(side, extent), _alignment(pitch)
        if not is_k_major:
            received = round_up(received, LINE_BYTES // matrix.element_bytes)
            alignment = _alignment(pitch, side * matrix.element_bytes)
        requested = received / sharers
        merges = sharers == 1 and alignment == LINE_BYTES and schedule.whole_tiles > 0
        return Lines(
            received,
            requested,
            mergeable=merges * requested * (1 - 1 / max(neighbours, 1)),
            straddling=requested * (1 - alignment / LINE_BYTES),
            overhanging=requested * (pitch % LINE_BYTES > 0) / ceil_div(pitch, LINE_BYTES),
        )

    shape, layout, near = product.shape, product.layout, GPC_SMS / gemm.cluster
    down = min(gemm.band, schedule.rows, near)
    across = min(near / down, schedule.columns)
    a = operand(product.a, layout.a_is_k_major, gemm.tile_m, shape.m, gemm.cluster_n, across)
    b = operand(product.b, layout.b_is_k_major, gemm.tile_n, shape.n, gemm.cluster_m, down)
    return Lines(*map(sum, zip(a, b, strict=True)))


def _alignment(*strides: int) -> int:
    return math.gcd(LINE_BYTES, *strides)
