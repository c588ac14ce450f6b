"""A model of how long the Hopper GEMM takes: its work, counted, times what each kind costs."""

import math
from typing import NamedTuple

from flopfleet_kernels.gemms.hopper import HopperGemm
from flopfleet_kernels.gemms.product import LINE_BYTES, Chip, Product, ceil_div, round_up
from flopfleet_kernels.gemms.schedule import Schedule

# Under a GEMM's load. Only the balance between the SMs and the memory depends on it.
CLOCK_HZ = 1.7e9

# Of 16-bit types; 8-bit types take twice the K in the same time.
_SUMS_PER_CYCLE = 32
# A narrower wgmma is paced by reading A from shared memory.
_FULL_RATE_COLUMNS = 64
_SUM_BYTES = 4
# L2 has two halves, and what all SMs read is held in both.
_USEFUL_CACHE = 0.5
# Of the H100 SXM, on which the costs were fitted. L2 is taken to be as fast on every Hopper GPU.
_FITTED_SMS = 132


class Costs(NamedTuple):
    """In cycles, or as factors. Fitted by benchmarks/gemm_model.py."""

    launch: float = 2250
    cluster_launch: float = 131
    mma: float = 0.95
    step: float = 22.8
    line_moved: float = 0.0055
    line_received: float = 0.491
    line_requested: float = 1.07
    line_from_l2: float = 3.56
    merging: float = 0.795
    straddling: float = 0.36
    overhang: float = 2.33
    latency: float = 794
    multicast_latency: float = 974
    loose_line: float = 6.71
    loose_latency: float = 1490
    line_stored: float = 6.51
    loose_line_stored: float = 6.58
    exposed_store: float = 0.377
    tile: float = 624
    memory: float = 1.21
    adding: float = 3010
    part: float = 17.5
    partial_line: float = 21.4
    repacking: float = 2540
    repacked_byte: float = 0.841
    small_repacked_byte: float = 1.26


class Load(NamedTuple):
    """The work of the busiest block. A line is 128 bytes."""

    waves: float
    steps: float
    split_steps: float
    splits: float
    # The share of the chip that competes for L2, in whole waves and in the split one.
    crowding: float
    split_crowding: float
    cluster_doublings: float
    # For each step:
    mma_cycles: float
    lines_received: float
    # Neighbouring SMs' requests for a line merge on their way to L2, unless they are multicast.
    own_lines: float
    multicast_lines: float
    # These lie across two of L2's lines, or hang over the matrix's edge.
    straddling_lines: float
    overhanging_lines: float
    stages_ahead: float
    is_loose: float
    producers: float
    # For each tile:
    lines_stored: float
    stores_loosely: float
    unheld_share: float
    # For the whole product, at the memory's pin rate:
    memory_cycles: float
    is_repacked: float
    repack_cycles: float
    small_repack_cycles: float


def cycles(load: Load, costs: Costs) -> float:
    """Plain arithmetic, so that the fit can pass arrays."""
    is_tma, is_split = 1 - load.is_loose, load.splits > 1
    requested = load.own_lines + load.multicast_lines + load.straddling_lines * costs.straddling
    from_l2 = requested - load.own_lines * (1 - costs.merging)
    latency = is_tma * (costs.latency + costs.multicast_latency * (load.cluster_doublings > 0))

    def step(crowding: float) -> float:
        return load.lines_received * costs.line_moved + _slowest(
            load.mma_cycles * costs.mma + costs.step,
            load.lines_received * (is_tma * costs.line_received + load.is_loose * costs.loose_line),
            requested * costs.line_requested + is_tma * load.overhanging_lines * costs.overhang,
            from_l2 * crowding * costs.line_from_l2,
            latency / load.stages_ahead + load.is_loose * costs.loose_latency / load.producers,
        )

    store = load.lines_stored * (costs.line_stored + load.stores_loosely * costs.loose_line_stored)
    tile = load.steps * step(load.crowding) + costs.tile
    overlapped = _slowest(tile + store * load.unheld_share * costs.exposed_store, store)
    whole = (load.waves > 0) * ((load.waves - 1) * overlapped + tile + store)
    partial = load.lines_stored * (1 + load.split_crowding) * costs.partial_line / 2
    adding = is_split * (costs.adding + load.splits * costs.part + partial)
    multiplying = whole + load.split_steps * step(load.split_crowding)
    repacking = (
        load.is_repacked * costs.repacking
        + load.repack_cycles * costs.repacked_byte
        + load.small_repack_cycles * costs.small_repacked_byte
    )
    launching = costs.launch + load.cluster_doublings * costs.cluster_launch
    return launching + repacking + _slowest(multiplying, load.memory_cycles * costs.memory) + adding


def count_load(gemm: HopperGemm, product: Product, chip: Chip) -> Load:
    schedule, shape, layout = Schedule.of(gemm, product, chip), product.shape, product.layout
    a_lines = _lines(gemm.tile_m, shape.m, layout.a_is_k_major, product)
    b_lines = _lines(gemm.tile_n, shape.n, layout.b_is_k_major, product)
    own = multicast = straddling = overhanging = 0.0
    for matrix, lines, sharers in (
        (product.a, a_lines / gemm.cluster_n, gemm.cluster_n),
        (product.b, b_lines / gemm.cluster_m, gemm.cluster_m),
    ):
        own += lines * (sharers == 1)
        multicast += lines * (sharers > 1)
        pitch = matrix.aligned_pitch if gemm.tma_loads else matrix.row_bytes
        straddling += lines * (1 - math.gcd(pitch, LINE_BYTES) / LINE_BYTES)
        overhanging += lines * (pitch % LINE_BYTES > 0) / ceil_div(pitch, LINE_BYTES)
    repacked = sum(m.bytes for m in (product.a, product.b) if m.is_ragged and gemm.tma_loads)
    cycles_per_byte = CLOCK_HZ / chip.memory_bytes_per_s
    spilled = _uncached(repacked + product.a.bytes + product.b.bytes, chip)
    stored_bytes = min(gemm.tile_m, shape.m) * min(gemm.tile_n, shape.n) * product.c.element_bytes
    return Load(
        waves=ceil_div(schedule.whole_tiles, schedule.clusters),
        steps=schedule.steps,
        split_steps=ceil_div(schedule.steps, schedule.splits) if schedule.split_tiles else 0,
        splits=schedule.splits,
        crowding=schedule.clusters * gemm.cluster / _FITTED_SMS,
        split_crowding=schedule.split_tiles * schedule.splits * gemm.cluster / _FITTED_SMS,
        cluster_doublings=math.log2(gemm.cluster),
        mma_cycles=gemm.tile_m * max(gemm.tile_n, _FULL_RATE_COLUMNS) / _SUMS_PER_CYCLE,
        lines_received=a_lines + b_lines,
        own_lines=own,
        multicast_lines=multicast,
        straddling_lines=straddling,
        overhanging_lines=overhanging,
        stages_ahead=gemm.stages(product) - 1,
        is_loose=not gemm.tma_loads,
        producers=gemm.producers,
        lines_stored=stored_bytes / LINE_BYTES,
        stores_loosely=not gemm.stores_with_tma(product),
        unheld_share=1 - gemm.held_chunks(product) / gemm.chunks(product),
        memory_cycles=_memory_bytes(product, chip) * cycles_per_byte,
        is_repacked=repacked > 0,
        repack_cycles=repacked * spilled * cycles_per_byte,
        small_repack_cycles=repacked * cycles_per_byte,
    )


def fits_in_cache(product: Product, chip: Chip) -> bool:
    return product.a.bytes + product.b.bytes <= chip.cache_bytes * _USEFUL_CACHE


def _slowest(*limits: float) -> float:
    """A little above the largest, since limits that are close get in each other's way."""
    norm: float = sum(limit**6 for limit in limits) ** (1 / 6)
    return norm


def _lines(side: int, extent: int, is_k_major: bool, product: Product) -> int:
    inside = min(side, extent)
    return inside if is_k_major else round_up(inside, LINE_BYTES // product.input_bytes)


def _uncached(size: float, chip: Chip) -> float:
    """The share of so many bytes that L2 has lost by the next launch."""
    return min(max(size / (chip.cache_bytes * _USEFUL_CACHE) - 1, 0), 1)


def _memory_bytes(product: Product, chip: Chip) -> float:
    size = product.a.bytes + product.b.bytes + product.c.bytes
    return size * _uncached(size, chip)
