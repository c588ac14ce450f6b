"""The variants of our GEMMs that gemm-verify runs."""

import dataclasses
from typing import NamedTuple

from flopfleet.vocabulary import DType
from flopfleet_kernels.gemms import portable
from flopfleet_kernels.gemms.choice import Gemm, shortlist
from flopfleet_kernels.gemms.hopper import HopperGemm
from flopfleet_kernels.gemms.ladder import STEPS
from flopfleet_kernels.gemms.product import Chip, Product

# Every height and size of cluster, both loaders, and widths of whole and part chunks.
_HOPPER = (
    HopperGemm(128, 256, 2, cluster_m=2),
    HopperGemm(128, 208, 2, cluster_n=2),
    HopperGemm(256, 128, 2, cluster_n=2),
    HopperGemm(192, 144, 3, cluster_m=2, cluster_n=2),
    HopperGemm(64, 16, 1),
    HopperGemm(64, 48, 1),
    HopperGemm(64, 128, 1, cluster_m=4, cluster_n=2, eager=True),
    HopperGemm(128, 72, 2, cluster_n=4),
    HopperGemm(64, 48, 1, producers=3, most_stages=4, tma_loads=False, overlap_stores=False),
    HopperGemm(128, 64, 1, producers=2, most_stages=4, tma_loads=False, overlap_stores=False),
)
_SPLITS = (1, 3, 1024)


class Variant(NamedTuple):
    gemm: Gemm
    product: Product

    def __str__(self) -> str:
        return f"{self.gemm} writing {self.product.output}"


def variants(check: str, product: Product, chip: Chip) -> list[Variant]:
    is_16_bit = product.input_bytes == 2
    wide = [dataclasses.replace(product, output="fp32")] if is_16_bit else []
    match check:
        case "check-tuned":
            return [Variant(gemm, product) for gemm in shortlist(product, chip)[:1]]
        case "check-ladder":
            return [Variant(step.gemm, product) for step in STEPS.values()]
        case "check-wgmma":
            builds = [(gemm, product) for gemm in _HOPPER] + [(_HOPPER[1], each) for each in wide]
            return [
                Variant(gemm._replace(most_splits=splits), each)
                for gemm, each in builds
                for splits in _SPLITS
                if gemm.fits(each)
            ]
        case _:
            narrow = [tile._replace(fp16_sums=True) for tile in portable.TILES]
            return [
                *(Variant(tile, each) for each in (product, *wide) for tile in portable.TILES),
                *(Variant(tile, product) for tile in narrow if product.dtype is DType.FP16),
            ]
