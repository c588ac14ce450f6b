"""The Hopper GEMM's settings that suit a product, in the order that the model ranks them."""

import math
from collections.abc import Iterator

from flopfleet_kernels.gemms.hopper import HopperGemm
from flopfleet_kernels.gemms.hopper_load import (
    CLOCK_HZ,
    GPC_SMS,
    count_load,
    fewest_cycles,
    uncached_share,
)
from flopfleet_kernels.gemms.hopper_model import Costs, cycles
from flopfleet_kernels.gemms.product import Chip, Product, ceil_div
from flopfleet_kernels.gemms.schedule import Schedule

# As many as cublaslt-best tries.
TRIED = 8

_CONSUMERS = {64: 1, 128: 2, 192: 3, 256: 2}
_WIDTHS = range(16, 257, 8)
_CLUSTERS = ((1, 1), (2, 1), (1, 2), (2, 2), (4, 1), (1, 4), (4, 2), (2, 4), (1, 8))
# As many producers as their pieces leave registers for, and few stages, which leaves them more L1.
_LOOSE = tuple(
    HopperGemm(
        m,
        n,
        consumers=1,
        producers=3 if m + n <= 160 else 2,
        most_stages=4,
        tma_loads=False,
        overlap_stores=False,
    )
    for m, n in ((64, 16), (64, 32), (64, 64), (64, 96), (64, 128), (128, 64))
)
# For each likeness to one already picked, as a share of the time that is not arithmetic.
_HANDICAP = 0.07
# One launch of all the candidates together may take so long.
_RACE_S = 0.05
# Above this, a launch's set-up is too small a part to be worth trying both ways.
_EAGER_BELOW_S = 200e-6


def shortlist(product: Product, chip: Chip) -> list[HopperGemm]:
    ranking = rank(product, chip, Costs())
    seconds = ranking[0][0] / CLOCK_HZ
    best = pick(ranking, min(TRIED, math.ceil(_RACE_S / seconds)), fewest_cycles(product, chip))
    return best + [gemm._replace(eager=True) for gemm in best if seconds < _EAGER_BELOW_S]


def pick(ranking: list[tuple[float, HopperGemm]], count: int, floor: float) -> list[HopperGemm]:
    """The best, but not all of one kind: the model tends to err alike for those that are alike."""
    picked: list[HopperGemm] = []

    def handicapped(entry: tuple[float, HopperGemm]) -> float:
        cost, gemm = entry
        likeness = sum(
            (gemm.cluster == other.cluster)
            + ((gemm.tile_m, gemm.tile_n) == (other.tile_m, other.tile_n))
            + (gemm.most_splits > 1 and other.most_splits > 1) / 2
            for other in picked
        )
        return cost + _HANDICAP * likeness * max(cost - floor, 0)

    for _ in range(min(count, len(ranking))):
        picked.append(min((each for each in ranking if each[1] not in picked), key=handicapped)[1])
    return picked


def rank(product: Product, chip: Chip, costs: Costs) -> list[tuple[float, HopperGemm]]:
    """Each with its predicted cycles."""
    gemms = (each for gemm in _builds(product, chip) for each in _schedules(gemm, product, chip))
    return sorted((cycles(count_load(gemm, product, chip), costs), gemm) for gemm in gemms)


def _builds(product: Product, chip: Chip) -> Iterator[HopperGemm]:
    m, n = product.shape.m, product.shape.n
    for cluster_m, cluster_n in _CLUSTERS:
        for tile_m, consumers in _CONSUMERS.items():
            # No block of a cluster without work, and no warpgroup.
            if not chip.clusters[cluster_m * cluster_n] or tile_m * (cluster_m - 1) >= m:
                continue
            if tile_m - min(_CONSUMERS) >= m:
                continue
            # Of the widths that give equally many columns, only the narrowest.
            fewest_columns = math.inf
            for tile_n in _WIDTHS:
                columns = ceil_div(n, tile_n * cluster_n)
                if columns == fewest_columns or tile_n * (cluster_n - 1) >= n:
                    continue
                gemm = HopperGemm(
                    tile_m, tile_n, consumers, cluster_m=cluster_m, cluster_n=cluster_n
                )
                if gemm.fits(product):
                    fewest_columns = columns
                    yield gemm
    if product.a.is_ragged or product.b.is_ragged:
        yield from (gemm for gemm in _LOOSE if gemm.tile_n < n + min(gemm.tile_n, 64))


def _schedules(gemm: HopperGemm, product: Product, chip: Chip) -> Iterator[HopperGemm]:
    finest = Schedule.of(gemm._replace(most_splits=chip.sm_count), product, chip)
    # The tiles that run together share most when they form a square: those of a GPC in their
    # requests to L2, and those of a wave in what L2 must fetch.
    is_one_wave = finest.rows * finest.columns <= finest.clusters
    is_cached = is_one_wave or not uncached_share(product.a.bytes + product.b.bytes, chip)
    together = GPC_SMS / gemm.cluster if is_cached else finest.clusters
    height = math.sqrt(together * gemm.tile_n * gemm.cluster_n / (gemm.tile_m * gemm.cluster_m))
    if is_cached:
        band = 2 ** max(0, int(math.log2(height)))
    else:
        band = ceil_div(finest.rows, max(1, round(finest.rows / height)))
    for splits in {1, finest.splits, ceil_div(finest.splits, 2), ceil_div(finest.splits, 4)}:
        yield gemm._replace(band=band, most_splits=splits)
