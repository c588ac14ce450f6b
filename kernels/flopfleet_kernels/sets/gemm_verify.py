from flopfleet.results import CHECK
from flopfleet.shapes import parse_shape
from flopfleet.vocabulary import DeviceKind, DType, Layout
from flopfleet_kernels.gemms.product import TENSOR_DTYPES
from flopfleet_kernels.kernel_set import Kernel, KernelSet, Sweep

_SIZES = (
    *("1x1x1", "64x64x24", "64x64x30", "128x64x32", "384x256x64"),
    *("392x264x192", "480x280x224", "480x280x223"),
    # Odd on every side; deep enough to split K; more tiles than any GPU has SMs, with a
    # K shorter and longer than the ring of stages.
    *("257x515x129", "40x80x4000", "2320x2064x144", "2320x2064x1104"),
)
_OURS = "flopfleet_kernels.gpu.conformance:check"


def _sweep(
    name: str, summary: str, dtypes: tuple[DType, ...] = TENSOR_DTYPES, check: str = _OURS
) -> Sweep:
    kernel = Kernel(name, summary, DeviceKind.GPU, CHECK, check)
    return Sweep(kernel, dtypes, tuple(map(parse_shape, _SIZES)), layouts=tuple(Layout))


KERNEL_SET = KernelSet(
    "gemm-verify",
    "Exact checks of every GEMM kernel, for a new card or driver. Nothing is timed",
    (
        _sweep("check-tuned", "tuned, in its model's first choice"),
        _sweep("check-wgmma", "The Hopper GEMM's tiles, clusters, loaders and splits of K"),
        _sweep("check-mma-sync", "The portable GEMM's tiles, accumulators and outputs"),
        _sweep("check-ladder", "The steps of gemm-ladder that the GPU can run", (DType.BF16,)),
        _sweep("check-cublaslt", "cuBLASLt's top eight heuristics", check=f"{_OURS}_cublaslt"),
    ),
)
