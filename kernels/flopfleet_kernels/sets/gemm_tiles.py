from flopfleet.shapes import Shape
from flopfleet.vocabulary import DeviceKind, DType, Layout, Mode
from flopfleet_kernels.gemms.portable import TILES
from flopfleet_kernels.kernel_set import Kernel, KernelSet, Sweep

_KERNELS = (
    Kernel(
        tile.name,
        f"mma.sync with {tile.tile_m} x {tile.tile_n} tiles, "
        f"{tile.warp_side} x {tile.warp_side} to a warp",
        DeviceKind.GPU,
        "gemm",
        "flopfleet_kernels.gpu.ours:prepare_tile",
    )
    for tile in TILES
)

KERNEL_SET = KernelSet(
    "gemm-tiles",
    "The portable mma.sync GEMM in every block and warp tile, with B in both orders",
    tuple(
        Sweep(
            kernel,
            (DType.FP16, DType.BF16, DType.INT8),
            (Shape(4096, 4096, 4096),),
            (Mode.BURST,),
            layouts=(Layout.NT, Layout.NN),
        )
        for kernel in _KERNELS
    ),
)
