"""How the Hopper GEMM's tiles fall to its clusters. cuda/sm90_plan.cuh follows it."""

from typing import NamedTuple, Self

from flopfleet_kernels.gemms.hopper import HopperGemm
from flopfleet_kernels.gemms.product import LINE_BYTES, Chip, Product, ceil_div


class Schedule(NamedTuple):
    # Of clusters' tiles.
    rows: int
    columns: int
    # Through K, one line at a time.
    steps: int
    clusters: int
    split_tiles: int
    splits: int

    @classmethod
    def of(cls, gemm: HopperGemm, product: Product, chip: Chip) -> Self:
        rows = ceil_div(product.shape.m, gemm.tile_m * gemm.cluster_m)
        columns = ceil_div(product.shape.n, gemm.tile_n * gemm.cluster_n)
        steps = ceil_div(product.shape.k * product.input_bytes, LINE_BYTES)
        tiles = rows * columns
        room = chip.clusters[gemm.cluster] if gemm.persistent else tiles
        left_over = tiles % room
        splits = min(gemm.most_splits, steps, room // left_over) if left_over else 1
        clusters = min(tiles * splits, room)
        return cls(rows, columns, steps, clusters, left_over if splits > 1 else 0, splits)

    @property
    def whole_tiles(self) -> int:
        return self.rows * self.columns - self.split_tiles
