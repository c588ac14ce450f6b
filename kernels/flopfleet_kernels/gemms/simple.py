"""The kernels of cuda/gemm_simple.cu."""

from typing import NamedTuple

from flopfleet_kernels.build import Build
from flopfleet_kernels.gemms.product import Product

# Of a block's square of threads.
SIDE = 32


class SimpleGemm(NamedTuple):
    function: str
    # About how many times the tensor cores' time it takes, to refuse sizes that would take minutes.
    slowdown: int

    @property
    def needs_alignment(self) -> bool:
        return False

    def build(self, product: Product) -> Build:
        return Build.of("gemm_simple.cu", SIDE=SIDE, **product.defines())
