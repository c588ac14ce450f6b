from flopfleet.shapes import Shape
from flopfleet.vocabulary import Cache, DeviceKind, DType, Mode
from flopfleet_kernels.kernel_set import Kernel, KernelSet, Sweep
from flopfleet_kernels.sets.gemm import CPU_SHAPE, CUBLASLT, GPU_SHAPE, NUMPY, TUNED

GPU_COPY = Kernel(
    "copy",
    "A copy of 1 GiB within the GPU's memory, counting bytes read and written",
    DeviceKind.GPU,
    "copy",
    "flopfleet_kernels.gpu.copy:prepare",
)
CPU_COPY = Kernel(
    "numpy-copy",
    "NumPy's copy of 64 MiB, counting bytes read and written",
    DeviceKind.CPU,
    "copy",
    "flopfleet_kernels.cpu.copy:prepare",
)

_BURST = (Mode.BURST,)

KERNEL_SET = KernelSet(
    "quick",
    "A health check of a few seconds: tensor cores, FMA units, sustained load and memory",
    (
        Sweep(CUBLASLT, (DType.BF16,), (GPU_SHAPE,)),
        Sweep(TUNED, (DType.BF16,), (GPU_SHAPE,), _BURST),
        Sweep(CUBLASLT, (DType.FP16,), (GPU_SHAPE,), _BURST),
        Sweep(CUBLASLT, (DType.FP8,), (GPU_SHAPE,), _BURST),
        Sweep(CUBLASLT, (DType.FP32,), (Shape(4096, 4096, 4096),), _BURST),
        Sweep(
            GPU_COPY, (DType.FP32,), (Shape(16384, 16384, 1),), _BURST, Cache.COLD, fixed_case=True
        ),
        Sweep(NUMPY, (DType.FP32,), (CPU_SHAPE,)),
        Sweep(NUMPY, (DType.FP64,), (CPU_SHAPE,), _BURST),
        Sweep(
            CPU_COPY, (DType.FP32,), (Shape(4096, 4096, 1),), _BURST, Cache.COLD, fixed_case=True
        ),
    ),
)
