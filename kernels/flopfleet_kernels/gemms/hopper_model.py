"""A model of how long the Hopper GEMM takes: its counted work, times what each kind costs."""

from typing import NamedTuple

from flopfleet_kernels.gemms.hopper_load import Load


class Costs(NamedTuple):
    """In cycles, or as factors. Fitted by benchmarks/gemm_model.py."""

    launch: float = 2400
    cluster_doubling: float = 64.4
    # For each step, and for each line that it loads:
    mma: float = 0.921
    step: float = 0.448
    received: float = 0.252
    requested: float = 1.03
    from_l2: float = 2.88
    merging: float = 0.421
    straddling: float = 0.31
    overhanging: float = 2.13
    loosely_received: float = 7.07
    # From a request to its stage's release:
    latency: float = 482
    multicast_latency: float = 1340
    loose_latency: float = 1730
    # For each tile, and for each line that it stores:
    tile: float = 765
    stored: float = 6.78
    stored_astride: float = 0.0134
    stored_in_part_sectors: float = 3.62
    stored_loosely: float = 1.94
    exposed_store: float = 0.629
    # For a split K:
    adding: float = 2410
    part: float = 19.9
    partial: float = 3.18
    crowded_partial: float = 9.25
    # For the memory:
    reading: float = 1.13
    writing: float = 1.09
    repacking_launch: float = 2180
    repacking: float = 1.37
    uncached_repacking: float = 0.788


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
