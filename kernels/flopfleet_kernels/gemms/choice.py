"""Which of our GEMMs can run a product on a GPU, and which ones `tuned` tries."""

from collections.abc import Sequence

from flopfleet_kernels.build import Build
from flopfleet_kernels.gemms import hopper, hopper_search, portable
from flopfleet_kernels.gemms.product import TENSOR_DTYPES, Chip, Product
from flopfleet_kernels.gemms.schedule import Schedule
from flopfleet_kernels.gemms.simple import SimpleGemm
from flopfleet_kernels.workload import UnsupportedError

Gemm = SimpleGemm | portable.PortableGemm | hopper.HopperGemm


def shortlist(product: Product, chip: Chip) -> Sequence[Gemm]:
    """What `tuned` tries, most promising first."""
    if product.dtype in TENSOR_DTYPES and not _against_wgmma(product, chip.capability):
        return hopper_search.shortlist(product, chip)
    return portable.shortlist(product, chip.sm_count)


def objection(gemm: Gemm, product: Product, chip: Chip) -> str | None:
    if product.dtype not in TENSOR_DTYPES:
        return f"our own GEMMs take {', '.join(TENSOR_DTYPES)}; use cublaslt for {product.dtype}"
    if chip.capability < portable.FIRST_CAPABILITY:
        return f"our own GEMMs need compute capability {portable.FIRST_CAPABILITY / 10}"
    if not isinstance(gemm, hopper.HopperGemm):
        return None
    if reason := _against_wgmma(product, chip.capability):
        return reason
    return None if chip.clusters[gemm.cluster] else f"these SMs hold no cluster of {gemm.cluster}"


def require_support(gemm: Gemm, product: Product, chip: Chip) -> None:
    if reason := objection(gemm, product, chip):
        raise UnsupportedError(reason)


def build_of(gemm: Gemm, product: Product, capability: int) -> Build:
    if isinstance(gemm, portable.PortableGemm):
        return gemm.build(product, capability)
    return gemm.build(product)


def describe(gemm: Gemm, product: Product, chip: Chip) -> dict[str, int | str]:
    """What runs, which is not always what the settings allow."""
    if isinstance(gemm, SimpleGemm):
        return {}
    is_ragged = product.a.is_ragged or product.b.is_ragged
    config = {"tile_m": gemm.tile_m, "tile_n": gemm.tile_n}
    if isinstance(gemm, portable.PortableGemm):
        config["warp_side"] = gemm.warp_side
    else:
        config |= {
            "cluster_m": gemm.cluster_m,
            "cluster_n": gemm.cluster_n,
            "stages": gemm.stages(product),
            "splits": Schedule.of(gemm, product, chip).splits,
            "band": gemm.band,
            "tma_loads": gemm.tma_loads,
            "tma_stores": gemm.stores_with_tma(product),
            "held_chunks": gemm.held_chunks(product),
            "eager": gemm.eager,
        }
    config["repacked"] = is_ragged and gemm.needs_alignment
    return {name: int(value) for name, value in config.items()}


def _against_wgmma(product: Product, capability: int) -> str | None:
    if capability != hopper.CAPABILITY:
        return f"wgmma needs a Hopper GPU (compute capability {hopper.CAPABILITY / 10})"
    layout = product.layout
    if product.input_bytes == 1 and not (layout.a_is_k_major and layout.b_is_k_major):
        return "wgmma takes 8-bit types only in layout nt"
    return None
