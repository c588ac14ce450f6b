"""The settings of cuda/gemm_mma.cu, which runs on every GPU from sm_75 on."""

from typing import NamedTuple

from flopfleet_kernels.build import Build
from flopfleet_kernels.gemms.product import Product, ceil_div

FIRST_CAPABILITY = 75
# The height, in tiles, of the bands in which C is swept.
BAND = 8

_BLOCK_TILES = ((64, 64), (64, 128), (128, 64), (128, 128), (128, 256), (256, 128))
_WARP_SIDES = (32, 64)
# Of each row of A and B in one stage. Two stages of the largest tile then fit in Turing's 64 KiB.
_DEPTH_BYTES = 64
_MOST_STAGES = 4
_FIRST_ASYNC_COPIES = 80
# How many more operations' time a tile takes for each row of A or B that it loads, per unit of K.
_LOAD_COST = 48
_TRIED = 3


class PortableGemm(NamedTuple):
    tile_m: int
    tile_n: int
    warp_side: int
    fp16_sums: bool = False

    @property
    def name(self) -> str:
        return f"mma-{self.tile_m}x{self.tile_n}-{self.warp_side}x{self.warp_side}"

    @property
    def threads(self) -> int:
        return 32 * self.tile_m * self.tile_n // self.warp_side**2

    @property
    def needs_alignment(self) -> bool:
        return True

    def shared_bytes(self, capability: int) -> int:
        return _stages(capability) * (self.tile_m + self.tile_n) * _DEPTH_BYTES

    def build(self, product: Product, capability: int) -> Build:
        defines = product.defines() | {
            **{name.upper(): int(value) for name, value in self._asdict().items()},
            "DEPTH_BYTES": _DEPTH_BYTES,
            "STAGES": _stages(capability),
            "TURING": int(capability < _FIRST_ASYNC_COPIES),
        }
        return Build.of("gemm_mma.cu", **defines)


TILES = tuple(PortableGemm(*tile, side) for tile in _BLOCK_TILES for side in _WARP_SIDES)


def shortlist(product: Product, sm_count: int) -> list[PortableGemm]:
    """The tiles whose busiest SM has the least to multiply and to load."""

    def cost(gemm: PortableGemm) -> int:
        tiles = ceil_div(product.shape.m, gemm.tile_m) * ceil_div(product.shape.n, gemm.tile_n)
        each = gemm.tile_m * gemm.tile_n + _LOAD_COST * (gemm.tile_m + gemm.tile_n)
        return ceil_div(tiles, sm_count) * each

    # Four warps keep an SM's four tensor cores busy; more only load more.
    return sorted((gemm for gemm in TILES if 128 <= gemm.threads <= 256), key=cost)[:_TRIED]


def _stages(capability: int) -> int:
    return _MOST_STAGES if capability >= _FIRST_ASYNC_COPIES else 2
