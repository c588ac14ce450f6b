"""A model of how long the Hopper GEMM takes: its counted work, times what each kind costs."""

from typing import NamedTuple

from flopfleet_kernels.gemms.hopper_load import Load


class Costs(NamedTuple):
    """In cycles, or as factors. Fitted by benchmarks/gemm_model.py."""

    launch: float = 2440
    cluster_doubling: float = 67.7
    # For each step, and for each line that it loads:
    mma: float = 0.945
    step: float = 0.832
    received: float = 0.192
    requested: float = 1.1
    from_l2: float = 2.88
    merging: float = 0.55
    straddling: float = 0.344
    overhanging: float = 2.09
    loosely_received: float = 7.35
    # From a request to its stage's release:
    latency: float = 552
    multicast_latency: float = 1300
    loose_latency: float = 1920
    # For each tile, and for each line that it stores:
    tile: float = 786
    stored: float = 6.76
    stored_astride: float = 0.0188
    stored_in_part_sectors: float = 3.63
    stored_loosely: float = 2.13
    exposed_store: float = 0.569
    # For a split K:
    adding: float = 2410
    part: float = 18.2
    partial: float = 3.39
    crowded_partial: float = 10.1
    # For the memory:
    reading: float = 1.12
    writing: float = 0.897
    repacking_launch: float = 2370
    repacking: float = 1.29
    uncached_repacking: float = 0.889


def cycles(load: Load, costs: Costs) -> float:
    """Plain arithmetic, so that the fit can pass arrays."""
    storing = (
        load.stored * costs.stored
        + load.stored_astride * costs.stored_astride
        + load.stored_in_part_sectors * costs.stored_in_part_sectors
        + load.stored_loosely * costs.stored_loosely
    )
    tile = costs.tile + load.steps * _step(load, costs, load.crowding)
    overlapped = _slowest(tile + storing * load.unheld_share * costs.exposed_store, storing)
    whole_tiles = (load.waves > 0) * ((load.waves - 1) * overlapped + tile + storing)
    multiplying = whole_tiles + load.split_steps * _step(load, costs, load.split_crowding)
    memory = load.reading * costs.reading + load.writing * costs.writing

    partial = load.partial * (costs.partial + load.split_crowding * costs.crowded_partial)
    adding = (load.splits > 1) * (costs.adding + load.splits * costs.part + partial)
    repacking = (
        (load.repacking > 0) * costs.repacking_launch
        + load.repacking * costs.repacking
        + load.uncached_repacking * costs.uncached_repacking
    )
    launching = costs.launch + load.cluster_doublings * costs.cluster_doubling
    return launching + repacking + _slowest(multiplying, memory) + adding


def _step(load: Load, costs: Costs, crowding: float) -> float:
    is_tma = 1 - load.is_loose
    requests = load.requested + load.straddling * costs.straddling
    latency = costs.latency + (load.cluster_doublings > 0) * costs.multicast_latency
    # Moving a line takes power, and so clock, whatever paces the step.
    return load.received * costs.received + _slowest(
        costs.step + load.mma_cycles * costs.mma,
        is_tma * (requests * costs.requested + load.overhanging * costs.overhanging),
        (requests - load.mergeable * costs.merging) * crowding * costs.from_l2,
        is_tma * latency / load.stages_ahead,
        load.is_loose * load.received * costs.loosely_received,
        load.is_loose * costs.loose_latency / load.producers,
    )


def _slowest(*limits: float) -> float:
    """A little above the largest, since limits that are close get in each other's way."""
    norm: float = sum(limit**6 for limit in limits) ** (1 / 6)
    return norm
